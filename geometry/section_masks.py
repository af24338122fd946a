"""The mask of a section in its image."""

import cv2
import numpy as np
import shapely

from .slabs import MARGIN, WINDOW, to_pixels


def section_mask(ring: np.ndarray, size: int, window: float = WINDOW) -> np.ndarray:
    """Return (size, size) bool: a (k, 2) outline in metres with its margin, seen or not."""
    # OpenCV's fill takes in the pixels that the edge touches, which adds half a pixel.
    grown = shapely.Polygon(ring).buffer(max(MARGIN - window / size / 2, 0), join_style="mitre")
    corners = to_pixels(shapely.get_coordinates(grown), size, window) - 0.5
    mask = np.zeros((size, size), np.uint8)
    cv2.fillPoly(mask, [np.rint(corners * 16).astype(np.int32)], (1,), shift=4)
    return mask > 0
