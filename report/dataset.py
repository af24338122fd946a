"""A dataset at a glance: its contact sheet and the statistics of its classes."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..formats.class_masks import read_classes
from ..formats.datasets import SPLITS, Dataset, SampleFiles, has_class_masks, open_dataset
from ..formats.images import read_photo, write_image
from ..formats.micrographs import read_micrograph
from ..geometry.palette import instance_colours
from ..geometry.phases import PHASES, phase_colours
from .tables import write_csv

_TILE_PX, _GAP_PX = 224, 4
_SHEET_SAMPLES = 24
_CHUNK = 1024  # Masks that are queued for reading at a time.


def write_overview(folder: Path, also: Path | None = None) -> None:
    """Write `contact-sheet.jpg` and `classes.csv` into a dataset.

    also: a folder with further samples of the same set.
    """
    dataset = open_dataset(folder, labelled=False)
    samples = {files.place: (split, files) for split, files in dataset.samples()}
    if also:
        samples = {f.place: (split, f) for split, f in open_dataset(also).samples()} | samples
    ordered = [samples[place] for place in sorted(samples)]
    shown = np.unique(np.linspace(0, len(ordered) - 1, _SHEET_SAMPLES).astype(int))
    rows = [labelled_tiles(dataset, ordered[index][1]) for index in shown]
    write_image(folder / "contact-sheet.jpg", sheet(rows))
    header = ["split", "class", "images", "instances", "pixels_percent"]
    write_csv(folder / "classes.csv", header, _statistics(dataset, ordered))


def tile(
    image: np.ndarray, labels: np.ndarray | None = None, classes: bool = False, title: str = ""
) -> np.ndarray:
    """Return a small square picture of an image, tinted by its instances or `classes`."""
    zoom = _TILE_PX / max(image.shape[:2])
    size = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if (image[::7, ::7] == 0).mean() > 0.9:  # Averaging would fade the dots of a section.
        picture = cv2.convertScaleAbs(picture, alpha=max(zoom**-2 / 2, 1))
    if labels is not None:
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        colours = phase_colours(labels) if classes else instance_colours(labels)
        picture = np.where(labels[..., None] > 0, picture // 2 + colours // 2, picture)
    square = np.full((_TILE_PX, _TILE_PX, 3), 32, np.uint8)
    square[: size[1], : size[0]] = picture
    words = title[-30:].encode("ascii", "replace").decode()
    for colour, weight in (((0, 0, 0), 3), ((255, 255, 255), 1)):
        cv2.putText(
            square, words, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.4, colour, weight, cv2.LINE_AA
        )
    return square


def sheet(groups: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Return groups of tiles, each side by side, in rows of about six tiles."""
    width = max(map(len, groups))
    across = min(max(6 // width, 1), len(groups))
    step_x, step_y = width * _TILE_PX + _GAP_PX, _TILE_PX + _GAP_PX
    canvas = np.full((-(-len(groups) // across) * step_y, across * step_x, 3), 255, np.uint8)
    for index, group in enumerate(groups):
        y, x = index // across * step_y, index % across * step_x
        canvas[y : y + _TILE_PX, x : x + len(group) * _TILE_PX] = np.hstack(group)
    return canvas


def read_image(task: str | None, path: Path) -> np.ndarray:
    """Return an image as the task's inspection reads it."""
    return (read_micrograph if has_class_masks(task) else read_photo)(path)


def labelled_tiles(dataset: Dataset, files: SampleFiles) -> list[np.ndarray]:
    """Return the tiles of an image and, if it has any, of its labels."""
    image, classes = read_image(dataset.task, files.image), has_class_masks(dataset.task)
    plain = tile(image, title=files.place.with_suffix("").as_posix())
    if not files.mask.exists():
        return [plain]
    if classes:
        return [plain, tile(image, read_classes(files.mask), classes)]
    ids, found = files.instances(len(dataset.classes))
    names = dict.fromkeys(dataset.classes[i] for i in found) if len(dataset.classes) > 1 else ()
    return [plain, tile(image, ids, title=" ".join(list(names)[:3]))]


def _statistics(dataset: Dataset, samples: list[tuple[str, SampleFiles]]) -> list[list[object]]:
    totals: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(3, np.int64))
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(samples), _CHUNK):
            splits, files = zip(*samples[start : start + _CHUNK], strict=True)
            for split, counts in zip(
                splits, pool.map(partial(_count, dataset), files), strict=True
            ):
                for name, (instances, pixels) in counts.items():
                    totals[split, name] += (1, instances, pixels)
    rows = []
    for split in SPLITS:
        area = totals[split, "(all)"][2]
        for name in ("(all)", *dataset.classes) if totals[split, "(all)"][0] else ():
            images, instances, pixels = totals[split, name].tolist()
            counted = None if has_class_masks(dataset.task) else instances
            rows.append(
                [split, name, images, counted, round(100 * pixels / area, 3) if area else None]
            )
    return rows


def _count(dataset: Dataset, files: SampleFiles) -> dict[str, tuple[int, int]]:
    """Return the instances and pixels of each class in an image, and of the whole."""
    if not files.mask.exists():
        return {"(all)": (0, 0)}
    if has_class_masks(dataset.task):
        labels = read_classes(files.mask)
        areas = {name: int(np.count_nonzero(labels == value)) for name, value in PHASES.items()}
        return {"(all)": (0, labels.size)} | {name: (0, n) for name, n in areas.items() if n}
    ids, classes = files.instances(len(dataset.classes))
    sizes = np.bincount(ids.ravel())[1:]
    return {"(all)": (len(classes), ids.size)} | {
        name: (int((classes == index).sum()), int(sizes[classes == index].sum()))
        for index, name in enumerate(dataset.classes)
        if index in classes
    }
