"""What the section model reads and predicts, shared by training and inference."""

import cv2
import numpy as np

PIXEL = 0.004  # Metres.
# For each pixel: is it of a rolled profile; does that lie turned; and its coded depth and width.
CHANNELS = ["member", "turned", "depth", "width"]
_SMALLEST, _LARGEST = 0.025, 1.5


def encode_size(metres: np.ndarray) -> np.ndarray:
    return np.log(metres / _SMALLEST) / np.log(_LARGEST / _SMALLEST)


def decode_size(code: np.ndarray) -> np.ndarray:
    return _SMALLEST * (_LARGEST / _SMALLEST) ** code


def to_working_scale(image: np.ndarray, window: float) -> np.ndarray:
    """Return a square section image, `window` metres across, with pixels of `PIXEL`."""
    side = round(window / PIXEL)
    lit = cv2.resize(
        (image[..., 0] > 127).astype(np.float32), (side, side), interpolation=cv2.INTER_AREA
    )
    least = 0.4 * min(1, (side / len(image)) ** 2)  # Most of one point.
    return np.repeat((lit > least)[..., None] * np.uint8(255), 3, axis=2)
