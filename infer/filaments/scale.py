"""Millimetres in a photo: from the size of a pixel, two marked points or an ArUco marker."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...errors import InputError
from ...geometry.homography import scaling, transform
from .rectify import Rectified

_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11")
_LEAST_MARKER_PX = 30
_CORNER_NOISE_PX = 0.25


@dataclass(frozen=True)
class Scale:
    """At most one way to know a photo's scale.

    gsd: millimetres that a pixel covers at the photo's middle.
    points: x and y of two pixels on the wall, and the millimetres between them.
    marker: millimetres along the black square of an ArUco marker that lies flat on the wall.
    """

    gsd: float | None = None
    points: Sequence[float] | None = None
    marker: float | None = None

    def __bool__(self) -> bool:
        return any(way is not None for way in vars(self).values())

    def to_millimetres(self, photo: np.ndarray, view: Rectified) -> np.ndarray | None:
        """Return the 3×3 map from the rectified image to millimetres on the wall, if known."""
        if self.marker is not None:
            return _from_corners(transform(view.matrix, _marker_corners(photo)), self.marker)
        if self.points is not None:
            return _from_points(np.array(self.points, float), photo.shape, view)
        return None if self.gsd is None else scaling(self.gsd)


def _from_points(values: np.ndarray, size: tuple[int, ...], view: Rectified) -> np.ndarray:
    points = values[:4].reshape(2, 2)
    if not ((points >= 0) & (points <= size[1::-1])).all():
        raise InputError(f"--scale-points lie outside the photo of {size[1]} × {size[0]} px")
    along, across = np.abs(np.diff(transform(view.matrix, points), axis=0)[0])
    if view.has_perspective and along > 0.15 * across:
        raise InputError(
            "is in strong perspective, where only a length across the layers gives their scale; "
            "mark two points one above the other, or use --marker"
        )
    return scaling(values[4] / np.hypot(along, across))


def _from_corners(corners: np.ndarray, side: float) -> np.ndarray:
    square = side * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    # A perspective that the corners cannot tell from noise would grow across the frame.
    if np.linalg.norm(np.array([1, -1, 1, -1]) @ corners) < 4 * _CORNER_NOISE_PX:
        affine = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), square, rcond=None)[0]
        return np.vstack([affine.T, (0, 0, 1)])
    return cv2.getPerspectiveTransform(corners.astype(np.float32), square.astype(np.float32))


def _marker_corners(photo: np.ndarray) -> np.ndarray:
    """Return the (4, 2) corners of the largest marker."""
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    found = []
    for name in _DICTIONARIES:
        dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))
        found += cv2.aruco.ArucoDetector(dictionary).detectMarkers(grey)[0]
    largest = max(found, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < _LEAST_MARKER_PX**2:
        raise InputError(f"shows no ArUco marker of {_LEAST_MARKER_PX} px or more")
    corners = np.reshape(largest, (4, 2)).astype(float)
    sides = [_edge(grey, *pair) for pair in zip(corners, np.roll(corners, -1, axis=0), strict=True)]
    crossings = np.cross(np.roll(sides, 1, axis=0), sides)
    return crossings[:, :2] / crossings[:, 2:] + 0.5


def _edge(grey: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Return (3,) the line of a marker's side. Its whole length places it better than corners."""
    length = float(np.linalg.norm(stop - start))
    normal = (stop - start)[::-1] * (1, -1) / length
    stations = start + np.linspace(0.1, 0.9, 60)[:, None] * (stop - start)
    offsets = np.linspace(-1, 1, 41) * np.clip(length / 20, 2.5, 8)
    places = (stations[:, None] + offsets[:, None] * normal).astype(np.float32)
    steps = np.diff(cv2.remap(grey, places, None, cv2.INTER_LINEAR).astype(float), axis=1) ** 2  # pyright: ignore
    shift = steps @ ((offsets[1:] + offsets[:-1]) / 2) / (steps.sum(axis=1) + 1e-9)
    points = (stations + shift[:, None] * normal).astype(np.float32)
    dx, dy, x, y = cv2.fitLine(points, cv2.DIST_HUBER, 0, 0.001, 0.001).ravel().astype(float)
    return np.cross((x, y, 1), (x + dx, y + dy, 1))
