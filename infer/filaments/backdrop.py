"""Telling a wall's top from what lies out of focus behind it.

The model sees a close-up much reduced, and so without the fine grain that only the wall has.
"""

import cv2
import numpy as np

from .maps import Maps

_LEAST_REDUCTION = 3.0
_BLANK = 0.3  # Of the wall's usual grain.


def clear_backdrop(maps: Maps, image: np.ndarray) -> None:
    """Take blank areas that hang from the background above out of the body, in place."""
    body = maps.body > 0.5
    if maps.zoom[1] > 1 / _LEAST_REDUCTION or body[0].all() or not body.any():
        return
    height, width = body.shape
    grey = cv2.resize(image[..., 1], (3 * width, 3 * height), interpolation=cv2.INTER_AREA)
    detail = cv2.absdiff(grey.astype(np.float32), cv2.blur(grey.astype(np.float32), (3, 3)))
    grain = cv2.blur(cv2.resize(detail, (width, height), interpolation=cv2.INTER_AREA), (5, 1))
    blank = grain < _BLANK * np.median(grain[body])
    open_above = np.logical_and.accumulate(blank | (maps.body < 0.9), axis=0) & ~body[0]
    wrong = (open_above & blank & body).view(np.uint8)
    wide = np.ones((max(round(0.15 * maps.pitch), 2), round(maps.pitch)), np.uint8)
    columns = cv2.morphologyEx(wrong, cv2.MORPH_OPEN, wide).any(axis=0)
    if not columns.any():
        return
    # The wall begins where the grain does, and that line is its top edge.
    sharp = ~blank & body
    top = cv2.blur(sharp.argmax(axis=0)[None].astype(np.float32), (5, 1))[0] + 0.5
    columns = cv2.dilate(columns[None].view(np.uint8), np.ones((1, 9), np.uint8))[0] > 0
    columns &= sharp.any(axis=0)
    below = np.arange(height)[:, None] + 0.5 - top[columns]
    maps.body[:, columns] *= below > 0
    line = 0.8 * np.exp(-0.5 * (below / 1.2) ** 2)
    maps.seam[:, columns] = np.where(below < 3, line, maps.seam[:, columns])
