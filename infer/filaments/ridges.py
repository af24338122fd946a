"""The crests of a seam map, as runs of points from left to right."""

import cv2
import numpy as np

_FAINTEST = 0.2
_STEEPEST = 1.8  # Rows for each column.


def ridge_points(seam: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column, the row between pixels, and the probability of each crest.

    A crest is the highest value within `reach` rows. They are sorted by column, then row.
    """
    smooth = cv2.blur(seam, (3, 1))
    highest = cv2.dilate(smooth, np.ones((2 * reach + 1, 1), np.uint8))
    crest = (smooth == highest) & (smooth > _FAINTEST)
    crest[1:] &= smooth[1:] != smooth[:-1]
    crest[[0, -1]] = False
    x, row = np.nonzero(crest.T)
    above, here, below = (np.log(smooth[row + step, x] + 1e-6) for step in (-1, 0, 1))
    offset = (above - below) / (2 * (above - 2 * here + below) - 1e-9)
    return x, row + 0.5 + offset.clip(-0.5, 0.5), smooth[row, x]


def ridge_runs(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each run of crests that are mutually nearest, column to column."""
    if not len(x):
        return []
    stride = 2 * float(y.max()) + 10
    key = x * stride + y
    ahead, behind = _nearest(key, key + stride), _nearest(key, key - stride)
    linked = (behind[ahead] == np.arange(len(x))) & (np.abs(key[ahead] - key - stride) < _STEEPEST)
    return chains(ahead, linked)


def chains(following: np.ndarray, linked: np.ndarray) -> list[np.ndarray]:
    """Return the indices, in order, of each chain in which i leads to `following[i]` if linked."""
    last = np.where(linked, following, np.arange(len(linked)))
    while not np.array_equal(further := last[last], last):  # Each pass doubles the reach.
        last = further
    order = np.argsort(last, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(last[order])) + 1) if len(order) else []


def _nearest(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, wanted)
