"""YOLO's polygon labels as CVAT, Roboflow and Ultralytics lay them out, and oriented boxes."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from .annotations import (
    Annotated,
    Annotations,
    Labels,
    Shape,
    fill_polygon,
    images_below,
    split_in,
    stack_masks,
    visible_files,
)
from .datasets import MANIFEST, instance_boxes, read_manifest

_NAME_LISTS = ("classes.txt", "obj.names")
_MOST_CLASSES = 10_000


def read_yolo(root: Path) -> Annotations | None:
    """Return the folder's annotations, or None if no image has a label file.

    An image without one shows nothing, as in Ultralytics.
    """
    images = images_below(root)
    images = [path for path in images if "images" in _folders(path, root)] or images
    texts = {str(p).lower(): p for p in visible_files(root) if p.suffix.lower() == ".txt"}
    files = [next(filter(None, map(texts.get, _label_places(p, root))), None) for p in images]
    if not any(files):
        return None
    manifest = read_manifest(next(iter(visible_files(root, "*.y*ml")), root / MANIFEST))
    names = manifest["names"]
    for path in (path for name in _NAME_LISTS for path in visible_files(root, name)):
        names = names or [line.strip() for line in _lines(path) if line.strip()]
    if not names:
        top = max((c for path in files if path for c, _ in _rows(path, _MOST_CLASSES)), default=0)
        names = [f"class-{index}" for index in range(top + 1)]
    found = [
        Annotated(image, split_in(image, root), partial(_labels, path, len(names)))
        for image, path in zip(images, files, strict=True)
    ]
    return Annotations(found, names, manifest["asbuilt"].get("task"))


def oriented_boxes(ids: np.ndarray) -> list[np.ndarray]:
    """Return (4, 2) corners in pixels of the least rectangle round each id from 1 up.

    Ultralytics drops an image that has a corner outside it, so such a rectangle is shortened.
    """
    boxes, limit = [], np.array(ids.shape[::-1])
    for instance, (rows, columns) in enumerate(instance_boxes(ids), 1):
        hull = cv2.convexHull(cv2.findNonZero((ids[rows, columns] == instance).view(np.uint8)))
        outline = (hull.reshape(-1, 1, 2) + np.array([[0, 0], [1, 0], [0, 1], [1, 1]])).reshape(
            -1, 2
        )
        corners = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
        boxes.append(_within(corners.astype(float) + np.array([columns.start, rows.start]), limit))
    return boxes


def _within(corners: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Slide corners along the rectangle's length into the image, which keeps its direction."""
    sides = corners[1:3] - corners[:2]
    along = sides[np.linalg.norm(sides, axis=1).argmax()]
    inward = -np.sign((corners - corners.mean(axis=0)) @ along)[:, None] * along
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.nan_to_num((corners.clip(0, limit) - corners) / inward)
    shares = np.where((shares > 0) & (shares < 0.1), shares, 0).max(axis=1, keepdims=True)
    return (corners + shares * inward).clip(0, limit)


def _folders(path: Path, root: Path) -> list[str]:
    return [part.lower() for part in path.relative_to(root).parts[:-1]]


def _label_places(image: Path, root: Path) -> list[str]:
    """Return in lower case where an image's labels may lie: in labels/, or beside it."""
    folders = ["labels" if part == "images" else part for part in _folders(image, root)]
    places = root.joinpath(*folders, image.name), image
    return [str(place.with_suffix(".txt")).lower() for place in places]


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", errors="replace").splitlines()


def _rows(path: Path, class_count: int) -> list[tuple[int, np.ndarray]]:
    """Return each line's class and its (n, 2) corners in shares of the image."""
    rows = []
    for number, line in enumerate(_lines(path), 1):
        where = f"{path}: line {number}"
        try:
            values = np.array(line.split(), float)
        except ValueError as error:
            raise InputError(f"{where} must be numbers with spaces between them") from error
        if not len(values):
            continue
        if len(values) in (5, 6):
            raise InputError(f"{where} is a box; export the labels for segmentation")
        corners = values[1 : len(values) - 1 + len(values) % 2]  # A prediction ends with its score.
        if len(corners) < 6 or not (np.abs(corners - 0.5) < 1.5).all():
            raise InputError(f"{where} must be a class and at least three corners from 0 to 1")
        if not (values[0].is_integer() and 0 <= values[0] < class_count):
            raise InputError(f"{where} has the class {values[0]:g}, which has no name")
        rows.append((int(values[0]), corners.reshape(-1, 2)))
    return rows


def _labels(path: Path | None, class_count: int, shape: Shape) -> Labels:
    rows = _rows(path, class_count) if path else []
    masks = (fill_polygon(corners * shape[::-1], shape) for _, corners in rows)
    return stack_masks(masks, [index for index, _ in rows], shape)
