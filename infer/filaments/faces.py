"""The faces of a patch of wall, each drawn from outside."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.camera import Camera, look_along
from ...geometry.cloud import Cloud
from ...geometry.colouring import relief, surface_depth
from ...geometry.placement import facing
from ...geometry.projection import View, project

_THINNEST_WALL_M = 0.008  # Points this close behind a face are its grooves, not another face.
_MOST_FACES = 4
_LEAST_POINTS = 1500
_SKEW_WINDOW_M = 0.07
_TRIAL_POINTS = 60_000


@dataclass(frozen=True)
class Face:
    """One surface of a patch.

    view: of `points`, the patch's (n, 3) points that no earlier face showed.
    rows: (n,) their rows in the patch.
    depth: (h, w) smoothed metres to the surface, NaN where there is none.
    relief: (h, w) metres that it stands out.
    outside: (h, w) bool, false where there is no surface, or only the inside of one.
    """

    view: View
    points: np.ndarray
    rows: np.ndarray
    depth: np.ndarray
    relief: np.ndarray
    outside: np.ndarray


def peel_faces(patch: Cloud, normal: np.ndarray, spacing: float, gsd: float) -> Iterator[Face]:
    """Yield a patch's faces from the outermost in, until hardly any of its points are left."""
    rows, points = np.arange(len(patch)), patch.points
    for _ in range(_MOST_FACES):
        if len(rows) < max(_LEAST_POINTS, 0.04 * len(patch)):
            return
        forward = normal * _outside_sign(patch.select(rows), normal, spacing)
        view, depth, height = _draw(points, forward, spacing, gsd)
        known = np.isfinite(depth)
        outside = known & (_skew(height, known, gsd) < 0.45)
        if outside.sum() * gsd**2 < 0.3 * _LEAST_POINTS * spacing**2:
            return  # Only a top face or an end is left, and it is seen edge on.
        yield Face(view, points, rows, depth, height, outside)
        _, behind = behind_surface(view.camera, np.where(outside, depth, np.nan), points)
        left = ~(behind < _THINNEST_WALL_M)
        if left.mean() > 0.97:
            return
        rows, points = rows[left], points[left]


def behind_surface(
    camera: Camera, depth: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2) pixel positions of points, and their (n,) metres behind `depth`."""
    pixels, own = camera.project(points)
    return pixels, own - values_at(depth, pixels)


def values_at(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return an (h, w) image's values at (n, 2) positions; outside it, those at its border."""
    x, y = pixels.T.astype(np.intp)
    return image.take(y.clip(0, len(image) - 1) * image.shape[1] + x.clip(0, image.shape[1] - 1))


def _draw(
    points: np.ndarray, forward: np.ndarray, spacing: float, gsd: float
) -> tuple[View, np.ndarray, np.ndarray]:
    view = project(points, facing(points, look_along(forward), gsd, "orthographic"), spacing)
    depth = surface_depth(view, points)
    return view, depth, relief(view, depth)


def _outside_sign(cloud: Cloud, normal: np.ndarray, spacing: float) -> int:
    """Return 1 if looking along `normal` shows the surface from outside, and otherwise -1.

    From behind, a wall's crests look like seams, and every filament would be half a layer off.
    From outside, grooves are narrower than beads, and the wall's rim falls away.
    """
    along = cloud.points @ np.cross(normal, (0, 0, 1))
    offset = np.abs(along - np.median(along[::16]))
    strip = cloud.select(offset <= np.quantile(offset[::16], min(_TRIAL_POINTS / len(cloud), 1)))
    scores = {}
    for sign in (1, -1):
        _, depth, height = _draw(strip.points, sign * normal, spacing, spacing)
        known = np.isfinite(depth)
        rim = known & ~cv2.erode(known.view(np.uint8), np.ones((5, 1), np.uint8)).view(bool)
        falls = np.clip(-height[rim].mean() / (height[known].std() + 1e-9), -1, 1)
        scores[sign] = 0.2 * falls - np.median(_skew(height, known, spacing)[known])
    if len(strip.stations):
        own = strip.stations if strip.station_index is None else strip.stations[strip.station_index]
        scores[1] += np.sign((strip.points.mean(axis=0) - own) @ normal).mean()
    return 1 if scores[1] >= scores[-1] else -1


def _skew(height: np.ndarray, known: np.ndarray, gsd: float) -> np.ndarray:
    """Return (h, w) the skewness of the relief around each pixel: negative for narrow grooves."""
    step = max(int(_SKEW_WINDOW_M / gsd / 32), 1)
    few, weight = height[::step, ::step], known[::step, ::step].astype(np.float32)
    scaled = (few / (1.5 * np.median(np.abs(height[known][::4])) + 1e-9)).clip(-3, 3)
    window = (max(round(_SKEW_WINDOW_M / gsd / step), 9),) * 2
    count, *sums = (cv2.blur(weight * scaled**power, window) for power in range(4))
    mean, square, cube = (total / (count + 1e-6) for total in sums)
    skew = (cube - 3 * mean * square + 2 * mean**3) / (np.abs(square - mean**2) + 1e-3) ** 1.5
    return cv2.resize(skew.astype(np.float32), height.shape[::-1])
