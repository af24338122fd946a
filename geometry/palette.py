"""The colour of each instance id, the same in reports and in Blender."""

import numpy as np

_UNLABELLED = (128, 128, 128)
# Neighbouring ids differ in both hue and lightness.
_CYCLE = [
    (230, 70, 60), (60, 150, 240), (250, 200, 40), (150, 80, 210), (70, 200, 110),
    (240, 110, 190), (30, 200, 210), (245, 140, 40), (80, 90, 220), (180, 220, 70),
]  # fmt: skip


def instance_colours(ids: np.ndarray) -> np.ndarray:
    """Return (..., 3) uint8 sRGB for integer ids; 0 is grey."""
    top = int(ids.max(initial=0))
    table = np.vstack([_UNLABELLED, np.resize(_CYCLE, (top, 3))]).astype(np.uint8)
    return table.take(ids, axis=0)
