"""Labels as other tools store them: what their readers return, and how they are drawn."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from .datasets import MAX_INSTANCES, renumber, split_named
from .images import IMAGE_SUFFIXES

Labels = tuple[np.ndarray, np.ndarray]  # (h, w) uint16 ids without gaps, and (k,) their classes.
Shape = tuple[int, ...]  # Rows and columns.


@dataclass(frozen=True)
class Annotated:
    """An image. `read` returns its labels, given its rows and columns."""

    image: Path
    split: str | None
    read: Callable[[Shape], Labels]


@dataclass(frozen=True)
class Annotations:
    """The labelled images of a folder. `task` is known if the folder came from Asbuilt."""

    images: list[Annotated]
    classes: list[str]
    task: str | None = None


def visible_files(root: Path, pattern: str = "*") -> list[Path]:
    """Return the files below `root`, without the hidden ones and those that macOS adds to a zip."""
    return [
        path
        for path in sorted(root.rglob(pattern))
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)
        and path.is_file()
    ]


def images_below(root: Path) -> list[Path]:
    return [path for path in visible_files(root) if path.suffix.lower() in IMAGE_SUFFIXES]


def split_in(path: Path, root: Path) -> str | None:
    """Return the split that one of a file's folders names."""
    return next(filter(None, map(split_named, path.relative_to(root).parts[:-1])), None)


def fill_polygon(corners: np.ndarray, shape: Shape) -> np.ndarray:
    """Return (h, w) bool: the pixels whose middles lie inside (n, 2) corners x, y.

    OpenCV's fill takes in the pixels that the edge touches, and so adds a row and a column.
    """
    start, end = corners, np.roll(corners, -1, axis=0)
    first, stop = (
        np.ceil(pick(start[:, 1], end[:, 1]) - 0.5).clip(0, shape[0]).astype(int)
        for pick in (np.minimum, np.maximum)
    )
    counts = stop - first
    edge = np.repeat(np.arange(len(corners)), counts)
    rows = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - stop, counts)
    # From the upper end, so that the two sides of a cut cross at the very same x.
    rising = (start[edge, 1] > end[edge, 1])[:, None]
    top, bottom = np.where(rising, end[edge], start[edge]), np.where(rising, start[edge], end[edge])
    x = top[:, 0] + (rows + 0.5 - top[:, 1]) / (bottom[:, 1] - top[:, 1]) * (bottom - top)[:, 0]
    inside = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(inside, (rows, np.ceil(x - 0.5).clip(0, shape[1]).astype(int)), True)
    band = inside[first.min() : stop.max()]
    np.logical_xor.accumulate(band, axis=1, out=band)
    return inside[:, :-1]


def stack_masks(masks: Iterable[np.ndarray], classes: Sequence[int], shape: Shape) -> Labels:
    """Return the labels of (h, w) bool masks. Where they overlap, the smaller one lies on top."""
    if len(classes) > MAX_INSTANCES:
        raise InputError(f"an image has more than {MAX_INSTANCES:,} instances")
    ids, areas = np.zeros(shape, np.uint16), np.full(len(classes) + 1, np.inf)
    for number, mask in enumerate(masks, 1):
        at = np.flatnonzero(mask)
        areas[number] = len(at)
        ids.ravel()[at[areas[ids.ravel()[at]] >= len(at)]] = number
    ids, present = renumber(ids)
    return ids, np.asarray(classes, int)[present - 1]
