"""Sliding windows, blended into one map."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

WINDOW = 512
OVERLAP = 64


def window_starts(length: int, window: int = WINDOW, overlap: int = OVERLAP) -> list[int]:
    """Return the fewest evenly spaced starts that cover `length` with at least `overlap`."""
    count = max(1, math.ceil((length - overlap) / (window - overlap)))
    return np.linspace(0, max(length - window, 0), count).round().astype(int).tolist()


def blend_windows(
    predict: Callable[[np.ndarray], np.ndarray],
    image: np.ndarray,
    window: int = WINDOW,
    overlap: int = OVERLAP,
) -> np.ndarray:
    """Return (channels, h, w) float32 for an (h, w, 3) image.

    `predict` does the same for one window. Windows fade out towards their edges, where the
    model has the least context.
    """
    height, width = image.shape[:2]
    if max(height, width) <= window:
        return predict(image)
    rows, columns = (_snug(side, window, overlap) for side in (height, width))
    fade = np.outer(_ramp(rows, overlap), _ramp(columns, overlap))
    total, weight = None, np.zeros((height, width), np.float32)
    starts = window_starts(height, rows, overlap), window_starts(width, columns, overlap)
    for y, x in product(*starts):
        area = np.s_[y : y + rows, x : x + columns]
        maps = predict(image[area])
        if total is None:
            total = np.zeros((len(maps), height, width), np.float32)
        total[:, *area] += maps * fade
        weight[area] += fade
    assert total is not None
    total /= weight
    return total


def _snug(length: int, window: int, overlap: int) -> int:
    """Return the least side with which as few windows cover `length`, so that little is redone."""
    count = len(window_starts(length, window, overlap))
    return min(math.ceil(((length - overlap) / count + overlap) / 32) * 32, window, length)


def _ramp(length: int, overlap: int) -> np.ndarray:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 1
    return np.minimum(from_edge / overlap, 1).astype(np.float32) ** 2
