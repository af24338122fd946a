"""COCO's instance annotations. We write run-length masks, which keep holes and pieces."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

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
from .datasets import instance_boxes, split_named
from .results import Json, version

_FAULTS = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    IndexError,
    OverflowError,
    RecursionError,
)


def coco_document(
    entries: Iterable[tuple[str, np.ndarray, Sequence[int] | np.ndarray]],
    class_names: Sequence[str],
    task: str | None = None,
) -> Json:
    """Return the document for each image's file name, (h, w) ids and their classes."""
    images, annotations = [], []
    for number, (name, ids, classes) in enumerate(entries, 1):
        images.append({"id": number, "file_name": name, "height": len(ids), "width": ids.shape[1]})
        annotations += coco_annotations(number, ids, classes)
    return {
        "info": {"description": "Written by Asbuilt", "version": version(), "task": task},
        "licenses": [],
        "categories": [{"id": n, "name": name} for n, name in enumerate(class_names, 1)],
        "images": images,
        "annotations": [{"id": n} | fields for n, fields in enumerate(annotations, 1)],
    }


def coco_annotations(
    image: int, ids: np.ndarray, classes: Sequence[int] | np.ndarray
) -> list[Json]:
    """Return an annotation without its id for each instance of one image."""
    by_column, annotations = np.asfortranarray(ids), []
    for instance, (own, (y, x)) in enumerate(zip(classes, instance_boxes(ids), strict=True), 1):
        runs = run_lengths.encode((by_column == instance).view(np.uint8))
        annotations.append(
            {
                "image_id": image,
                "category_id": int(own) + 1,
                "segmentation": {"size": list(ids.shape), "counts": runs["counts"].decode()},  # pyright: ignore
                "area": int(run_lengths.area(runs)),
                "bbox": [x.start, y.start, x.stop - x.start, y.stop - y.start],
                "iscrowd": 0,
            }
        )
    return annotations


def read_coco(root: Path, only: Path | None = None) -> Annotations | None:
    """Return the annotations of a folder's COCO files, or of `only` one; None if it has none."""
    paths = [only] if only else visible_files(root, "*.[jJ][sS][oO][nN]")
    paths = [path for path in paths if b'"annotations"' in path.read_bytes()]
    # COCO's own download has captions and key points beside the instances.
    paths = [path for path in paths if path.name.lower().startswith("instances")] or paths
    if not paths:
        return None
    by_name: dict[str, list[Path]] = defaultdict(list)
    for image in images_below(root):
        by_name[image.name.casefold()].append(image)
    found: dict[Path, Annotated] = {}
    names, task = [], None
    for path in paths:
        try:
            document = json.loads(path.read_bytes())
            task = task or (document.get("info") or {}).get("task")
            images = _read_document(path, root, document, names, by_name)
        except InputError:
            raise
        except _FAULTS as error:
            raise InputError(f"{path}: not a COCO file with images and categories") from error
        for annotated in images:
            if found.setdefault(annotated.image, annotated) is not annotated:
                raise InputError(f"{path}: lists {annotated.image.name} again; name one COCO file")
    return Annotations(list(found.values()), names, task if isinstance(task, str) else None)


def _read_document(
    path: Path, root: Path, document: Json, names: list[str], by_name: dict[str, list[Path]]
) -> list[Annotated]:
    """Return one file's images. Its classes are added to `names`."""
    used = {annotation["category_id"] for annotation in document["annotations"]}
    # Roboflow lists the project itself as a first category.
    categories = {
        category["id"]: str(category["name"])
        for category in sorted(document["categories"], key=lambda category: category["id"])
        if category["id"] in used or category.get("supercategory") != "none"
    }
    names += [name for name in dict.fromkeys(categories.values()) if name not in names]
    own: dict[Any, list[tuple[int, Any]]] = {image["id"]: [] for image in document["images"]}
    for annotation in document["annotations"]:
        if not annotation.get("segmentation"):
            raise InputError(f"{path}: has boxes without outlines; export it for segmentation")
        index = names.index(categories[annotation["category_id"]])
        own[annotation["image_id"]].append((index, annotation["segmentation"]))
    words = re.split(r"[\W_]", path.stem)
    split = split_in(path, root) or next(filter(None, map(split_named, words)), None)
    return [
        Annotated(
            file := _find_image(path, root, image["file_name"], split, by_name),
            split or split_in(file, root),
            partial(_labels, path, image, own[image["id"]]),
        )
        for image in document["images"]
    ]


def _find_image(
    document: Path, root: Path, name: str, split: str | None, by_name: dict[str, list[Path]]
) -> Path:
    """Return the image below `root` whose path ends most like `name`, in the split if possible."""
    parts = [part.casefold() for part in PureWindowsPath(name).parts]

    def likeness(image: Path) -> tuple[Any, ...]:
        own = [part.casefold() for part in image.relative_to(root).parts]
        same = sum(own[-count:] == parts[-count:] for count in range(1, len(parts) + 1))
        return (
            same,
            image.parent == document.parent,
            split_in(image, root) == split,
            "images" in own,
        )

    ranked = sorted(by_name.get(parts[-1], ()), key=likeness, reverse=True)
    if not ranked:
        raise InputError(f"{document}: its image {name} is not in {root}")
    if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
        raise InputError(f"{document}: its image {name} could be {ranked[0]} or {ranked[1]}")
    return ranked[0]


def _labels(path: Path, image: Json, annotations: list[tuple[int, Any]], shape: Shape) -> Labels:
    name = image["file_name"]
    if (image.get("height", shape[0]), image.get("width", shape[1])) != shape:
        raise InputError(f"{path}: gives {name} another size than its {shape[1]} × {shape[0]} px")
    try:
        masks = (_mask(outline, shape) for _, outline in annotations)
        return stack_masks(masks, [index for index, _ in annotations], shape)
    except _FAULTS as error:
        raise InputError(f"{path}: has a damaged outline or mask for {name}") from error


def _mask(outline: Any, shape: Shape) -> np.ndarray:
    if isinstance(outline, list):
        rings = outline if isinstance(outline[0], list) else [outline]
        corners = [np.asarray_chkfinite(ring, float).reshape(-1, 2) for ring in rings]
        return reduce(np.logical_or, (fill_polygon(ring, shape) for ring in corners))
    counts = outline["counts"]
    counts = np.array(_unpack(counts) if isinstance(counts, str) else counts, np.int64)
    if tuple(outline["size"]) != shape or sum(counts.tolist()) != shape[0] * shape[1]:
        raise ValueError("the runs do not fill the image")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape[::-1]).T


def _unpack(text: str) -> list[int]:
    """Return the run lengths in COCO's text, which its own decoder takes on trust.

    Each character holds five bits of a signed number, and a sixth if more follow. From the
    fourth on, a number is the difference from the last run but one.
    """
    counts: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32 or shift > 60:
            value -= (bits & 16) << (shift - 4)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
