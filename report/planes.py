"""Pictures of class masks and of maps of one value."""

import cv2
import numpy as np

from ..geometry.phases import PASTE, phase_colours

_WIDEST_PX, _NARROWEST_PX = 1600, 640
_STRIP_ROWS = 1024


def reduced(image: np.ndarray, widest: int = _WIDEST_PX) -> np.ndarray:
    """Return an (h, w, 3) uint8 image at a size for reading. A scan is never copied whole."""
    longest = max(image.shape[:2])
    zoom = min(max(longest, _NARROWEST_PX), widest) / longest
    height, width = (max(round(side * zoom), 1) for side in image.shape[:2])
    strips = [image[top : top + _STRIP_ROWS] for top in range(0, len(image), _STRIP_ROWS)]
    narrow = [_resized(np.ascontiguousarray(strip), width, len(strip)) for strip in strips]
    return _resized(np.vstack(narrow), width, height)


def phase_overlay(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a picture with classes of any size tinted and outlined on it. Paste stays as it is."""
    labels = cv2.resize(labels, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    colours = phase_colours(labels)
    outline = labels != cv2.erode(labels, np.ones((3, 3), np.uint8))
    tinted = cv2.copyTo(
        colours, outline.view(np.uint8), cv2.addWeighted(picture, 0.7, colours, 0.3, 0)
    )
    return cv2.copyTo(picture, (labels == PASTE).view(np.uint8), tinted)


def coloured(plane: np.ndarray, shape: tuple[int, ...], colour_map: int) -> np.ndarray:
    """Return (h, w) uint8 values as RGB of `shape`, in one of OpenCV's colour maps."""
    bgr = cv2.applyColorMap(_resized(plane, shape[1], shape[0]), colour_map)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
