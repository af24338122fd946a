"""Maps between planes, as 3×3 matrices on pixel positions where pixel i spans i to i + 1."""

import cv2
import numpy as np


def shifting(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def scaling(factor: float) -> np.ndarray:
    return np.diag([factor, factor, 1.0])


def levelling(angle: float) -> np.ndarray:
    """Return the turn about the origin that makes a line at `angle` radians run along x."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return where (n, 2) points go."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[:, :2] / moved[:, 2:]


def stretch(
    matrix: np.ndarray, points: np.ndarray, slope: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n,) factors on the length and on the width of strips through (n, 2) points."""
    tangent = np.column_stack([np.ones(len(points)), slope]) / np.hypot(1, slope)[:, None]
    ahead, behind = (transform(matrix, points + step * tangent) for step in (0.5, -0.5))
    length = np.linalg.norm(ahead - behind, axis=1)
    area = np.abs(np.linalg.det(matrix) / (points @ matrix[2, :2] + matrix[2, 2]) ** 3)
    return length, area / length


def warp_image(
    image: np.ndarray, matrix: np.ndarray, size: tuple[int, ...], labels: bool = False
) -> np.ndarray:
    """Return the (h, w) of `size` to which the image goes. Labels are padded with 0."""
    centred = shifting(-0.5, -0.5) @ matrix @ shifting(0.5, 0.5)  # OpenCV counts from centres.
    flags = cv2.INTER_NEAREST if labels else cv2.INTER_LINEAR
    border = cv2.BORDER_CONSTANT if labels else cv2.BORDER_REPLICATE
    return cv2.warpPerspective(image, centred, (size[1], size[0]), flags=flags, borderMode=border)
