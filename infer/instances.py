"""What any model finds in an image, in the form that datasets have."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..formats.datasets import renumber


@dataclass(frozen=True)
class Instances:
    """ids: (h, w) uint16 from 1 to n with none left out. scores, classes: (n,) of each."""

    ids: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> "Instances":
        """Return them without those that have no pixel."""
        ids, present = renumber(ids)
        return cls(
            ids, np.asarray(scores, float)[present - 1], np.asarray(classes, int)[present - 1]
        )

    def resized(self, shape: tuple[int, ...]) -> "Instances":
        if self.ids.shape == shape[:2]:
            return self
        ids = cv2.resize(self.ids, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Instances.of(ids, self.scores, self.classes)


def zoomed(image: np.ndarray, zoom: float) -> np.ndarray:
    """Return an (h, w, 3) uint8 image at another scale, averaged if smaller."""
    size = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def usual_height(ids: np.ndarray) -> float:
    """Return the median length of the vertical runs through instances, by area; NaN if none."""
    columns = np.pad(ids[:, :: ids.shape[1] // 32 + 1].T, [(0, 0), (1, 1)]).ravel()
    starts = np.flatnonzero(columns[1:] != columns[:-1]) + 1
    lengths = np.diff(starts)[columns[starts[:-1]] > 0]
    return float(np.median(np.repeat(lengths, lengths))) if len(lengths) else np.nan


def agreeing(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return (n, 2) ids less one of the instances whose IoU in two like arrays is over half."""
    rows, columns = int(one.max(initial=0)) + 1, int(other.max(initial=0)) + 1
    pairs = one.ravel().astype(np.int64) * columns + other.ravel()
    shared = np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.argwhere(2 * shared[1:, 1:] > union[1:, 1:])


def shrink_dots(image: np.ndarray, side: int) -> np.ndarray:
    """Return a section's image at `side` px, with one white pixel for each dot as before."""
    at = (np.argwhere(image[..., 0] > 127) + 0.5) * side / image.shape[:2]
    dots = np.zeros((side, side, 3), np.uint8)
    dots[*at.astype(int).T] = 255
    return dots


class PointLabels:
    """Gathers the labels of a cloud's points from several views."""

    def __init__(self, count: int) -> None:
        self._ids = np.zeros(count, np.int32)
        self._classes = [-1]  # Of each id.

    def add(self, rows: np.ndarray, found: Instances) -> None:
        """Add one view's `found.ids` (k,) for the points `rows` (k,).

        An instance takes the id of an earlier one that has the same points where both are seen.
        """
        former = self._ids[rows]
        both = (former > 0) & (found.ids > 0)
        earlier, compact = np.unique(former[both], return_inverse=True)
        table = np.append(0, len(self._classes) + np.arange(len(found.scores)))
        for old, new in agreeing(compact + 1, found.ids[both]):
            table[new + 1] = earlier[old]
        self._classes += found.classes.tolist()
        self._ids[rows] = np.where(former > 0, former, table[found.ids])

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """Return (n,) int32 ids from 1 without gaps, 0 for none, and classes, -1 for none."""
        used = np.bincount(self._ids, minlength=1) > 0
        used[0] = False
        return np.cumsum(used, dtype=np.int32)[self._ids], np.array(self._classes, np.int32)[
            self._ids
        ]
