"""Working on scans that have more pixels than their labels have detail."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry.phases import AGGREGATE, AIR

SHRINKS = (1, 2, 4, 8)
_LEAST_KEPT = 0.97  # Of each class's area, and of the length of its outlines.


def shrink_image(image: np.ndarray, shrink: int) -> np.ndarray:
    """Return the means of blocks of `shrink` px. The last blocks are filled up from the edge."""
    if shrink == 1:
        return image
    rows, columns = (-side % shrink for side in image.shape[:2])
    padded = cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)


def enlarge(
    plane: np.ndarray, shrink: int, part: tuple[slice, slice], shape: tuple[int, ...]
) -> np.ndarray:
    """Return the `shape` px that a `part` of a shrunk plane was made from."""
    if shrink > 1:
        plane = cv2.resize(plane, None, fx=shrink, fy=shrink)
    return plane[part[0].start * shrink :, part[1].start * shrink :][: shape[0], : shape[1]]


def harmless_shrink(masks: Sequence[np.ndarray]) -> int:
    """Return the largest factor by which class masks can be shrunk and still be drawn back."""
    for shrink in SHRINKS[1:]:
        for value in (AGGREGATE, AIR):
            counts = np.sum([_round_trip(mask == value, shrink) for mask in masks], axis=0)
            both, either, kept, outlines = counts
            if both < _LEAST_KEPT * either or kept < _LEAST_KEPT * outlines:
                return shrink // 2
    return SHRINKS[-1]


def _round_trip(before: np.ndarray, shrink: int) -> list[int]:
    """Return the areas in both and in either, and the outlines' length after and before."""
    small = shrink_image(before * np.uint8(255), shrink)
    after = enlarge(small, shrink, np.s_[0:, 0:], before.shape) > 127
    edges = (mask[1:] != mask[:-1] for mask in (after, before))
    return [int(np.count_nonzero(m)) for m in (before & after, before | after, *edges)]
