"""Folders of images and masks: of instances, of classes, or of painted grooves."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from ..errors import InputError
from .annotations import (
    Annotated,
    Annotations,
    Labels,
    Shape,
    images_below,
    split_in,
    visible_files,
)
from .datasets import MAX_INSTANCES, renumber
from .images import read_mask, read_photo

IMAGE_FOLDERS = {"images", "image", "img", "imgs", "photos", "jpegimages"}
_MASK_FOLDERS = ("masks", "mask", "labels", "annotations", "segmentationclass", "grooves")
_LABEL_MAP = "labelmap.txt"


def read_mask_folders(root: Path, classes: Sequence[str] = ()) -> Annotations | None:
    """Return the folder's annotations, or None if no image has a mask.

    A mask's values or colours are instances, and in a mask of black and white each white area is
    one. With `classes`, or CVAT's label map, they are classes whose areas are the instances.
    """
    pairs = mask_files(root)
    if not pairs:
        return None
    colours = {}
    for path in visible_files(root, _LABEL_MAP)[:1]:
        colours = _label_map(path)
    names = list(classes or colours)
    found = []
    for image, mask in pairs.items():
        if "grooves" in (part.lower() for part in mask.relative_to(root).parts):
            read, names = partial(_between_grooves, mask), names or ["filament"]
        elif colours or classes:
            read = partial(_areas_of_classes, mask, list(colours.values()), len(names))
        else:
            read = partial(_instances, mask)
        found.append(Annotated(image, split_in(image, root), read))
    return Annotations(found, names)


def mask_files(root: Path) -> dict[Path, Path]:
    """Return each image's mask: the file at the same place in a folder such as masks/."""
    files = {
        path.relative_to(root).with_suffix("").as_posix().lower(): path
        for path in images_below(root)
    }
    pairs, lacking = {}, []
    for path in images_below(root):
        *folders, name = path.relative_to(root).with_suffix("").as_posix().lower().split("/")
        if IMAGE_FOLDERS.isdisjoint(folders):
            continue
        places = (
            "/".join([*(kind if part in IMAGE_FOLDERS else part for part in folders), name + end])
            for kind in _MASK_FOLDERS
            for end in ("", "_mask", "-mask")
        )
        if mask := next(filter(None, map(files.get, places)), None):
            pairs[path] = mask
        else:
            lacking.append(path)
    if pairs and lacking:
        raise InputError(f"{lacking[0]}: has no mask of the same name")
    return pairs


def instances_of_classes(labels: np.ndarray, class_count: int) -> Labels:
    """Return the connected areas of (h, w) labels from 1 to `class_count`, as classes from 0."""
    ids, classes = np.zeros(labels.shape, np.int32), []
    for index in range(class_count):
        count, areas = cv2.connectedComponents((labels == index + 1).view(np.uint8))
        ids += (areas + len(classes)) * (areas > 0)
        classes += [index] * (count - 1)
    if len(classes) > MAX_INSTANCES:
        raise InputError(f"a mask has more than {MAX_INSTANCES:,} separate areas")
    return ids.astype(np.uint16), np.array(classes, int)


def _values(path: Path, shape: Shape, as_colours: bool = False) -> np.ndarray:
    """Return (h, w) a mask's numbers, or its colours as 0xRRGGBB."""
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{path}: JPEG blurs a mask's values; save it as PNG")
    rgb = read_photo(path).astype(np.int32)
    if rgb.shape[:2] != shape:
        raise InputError(f"{path}: is not the size of its image")
    if not as_colours:
        try:
            return read_mask(path)
        except InputError:  # It has several channels.
            if (rgb[..., 1:] == rgb[..., :1]).all():
                return rgb[..., 0]
    return rgb @ (1 << 16, 1 << 8, 1)


def _ranked(path: Path, values: np.ndarray) -> np.ndarray:
    """Return (h, w) uint16 ids without gaps, in the order of the values."""
    distinct = np.union1d(values, [0])
    if len(distinct) > MAX_INSTANCES:
        raise InputError(f"{path}: has more than {MAX_INSTANCES:,} colours, so it is no mask")
    return np.searchsorted(distinct, values).astype(np.uint16)


def _instances(path: Path, shape: Shape) -> Labels:
    values = _values(path, shape)
    ids = _ranked(path, values)
    if ids.max() == 1 and values.max() in (1, 255, 65535):
        return instances_of_classes(ids, 1)
    return ids, np.zeros(ids.max(), int)


def _areas_of_classes(path: Path, colours: list[int], count: int, shape: Shape) -> Labels:
    values = _values(path, shape, bool(colours))
    labels = np.zeros(shape, np.int32)
    for index, value in enumerate(colours or range(1, count + 1), 1):
        labels[values == value] = index
    if count == 1 and not colours:
        labels[values == 255] = 1
    if ((labels == 0) & (values > 0)).any():
        raise InputError(f"{path}: has a value or colour that is none of the {count} classes")
    objects = Path(*("SegmentationObject" if p == "SegmentationClass" else p for p in path.parts))
    if objects == path or not objects.exists():
        return instances_of_classes(labels, count)
    pairs = _ranked(objects, _values(objects, shape, True)).astype(np.int64) * count + labels
    ids = _ranked(objects, pairs * (labels > 0))
    classes = np.zeros(int(ids.max()) + 1, int)
    classes[ids] = labels - 1
    return ids, classes[1:]


def _between_grooves(path: Path, shape: Shape) -> Labels:
    """Return the filaments that white grooves part, each reaching to the grooves' middles."""
    grooves = _values(path, shape) > 0
    pieces = cv2.connectedComponents(grooves.view(np.uint8))[1]
    for number, (_, columns) in enumerate(ndimage.find_objects(pieces), 1):
        if columns.stop - columns.start > shape[1] / 2:  # A brush often stops short of the frame.
            grooves[pieces[:, columns.start] == number, : columns.start] = True
            grooves[pieces[:, columns.stop - 1] == number, columns.stop :] = True
    areas = cv2.connectedComponents((~grooves).view(np.uint8), connectivity=4)[1].astype(int)
    areas[np.bincount(areas.ravel())[areas] < 0.002 * areas.size] = 0  # Specks inside a groove.
    nearest = ndimage.distance_transform_edt(
        areas == 0, return_distances=False, return_indices=True
    )
    ids, present = renumber(areas[tuple(nearest)])  # pyright: ignore
    return ids, np.zeros(len(present), int)


def _label_map(path: Path) -> dict[str, int]:
    """Return each label's colour as 0xRRGGBB, without the black of the background."""
    colours = {}
    try:
        for line in path.read_text("utf-8-sig").splitlines():
            if line.strip() and not line.startswith("#"):
                name, colour = line.split(":")[:2]
                colours[name] = int.from_bytes(bytes(map(int, colour.split(","))))
    except ValueError as error:
        raise InputError(f"{path}: not a label map with lines like crack:255,0,0::") from error
    return {name: colour for name, colour in colours.items() if colour}
