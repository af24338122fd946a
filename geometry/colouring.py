"""The picture that a view makes of a cloud."""

import cv2
import numpy as np

from ..errors import InputError
from .cloud import Cloud, spread_sample
from .projection import View

COLOURINGS = ("rgb", "intensity", "plane", "relief")
_RELIEF_SPAN_M = 0.012  # Shapes much wider than this are the wall's, not its beads'.


def colour_view(view: View, cloud: Cloud, colouring: str) -> np.ndarray:
    """Return (h, w, 3) uint8 RGB, black where there is no surface. The cloud is in metres."""
    if colouring not in COLOURINGS:
        raise InputError(f'--colour must be one of {", ".join(COLOURINGS)}, not "{colouring}"')
    if colouring == "rgb":
        if cloud.colours is None:
            raise InputError("has no colour; use --colour relief")
        return view.to_image(cloud.colours)
    known = view.index >= 0
    if not known.any():
        return np.zeros((*view.index.shape, 3), np.uint8)
    if colouring == "intensity":
        if cloud.intensity is None:
            raise InputError("has no intensity; use --colour relief")
        values = view.to_image(cloud.intensity)
        return grey_image(values - np.median(values[known]), known)
    if colouring == "plane":
        return grey_image(plane_distance(view, cloud.points), known)
    return grey_image(relief(view, surface_depth(view, cloud.points)), known)


def surface_depth(view: View, points: np.ndarray) -> np.ndarray:
    """Return (h, w) float32 depths averaged over the visible points, which evens out noise."""
    seen = view.pixel >= 0
    pixels, camera = view.pixel[seen], view.camera
    depth = (points @ camera.rotation[2] - camera.position @ camera.rotation[2])[seen]
    total, count = (
        cv2.GaussianBlur(sums.astype(np.float32).reshape(view.depth.shape), (0, 0), 0.6)
        for sums in (np.bincount(pixels, w, view.depth.size) for w in (depth, None))
    )
    # The view's own depth counts for a little, and so fills the gaps between points.
    return (total + 0.02 * view.depth) / (count + np.float32(0.02))


def relief(view: View, depth: np.ndarray, columnwise: bool = False) -> np.ndarray:
    """Return (h, w) metres that each pixel stands out from its surroundings; 0 where empty.

    columnwise: compare mainly with what lies above and below, so that bends in plan do not show.
    """
    known = np.isfinite(depth)
    middle = np.median(depth[known][::4])
    rows = max(_RELIEF_SPAN_M / float(view.camera.gsd(middle)), 2.0)
    span = 2 * round(rows / 6 if columnwise else rows) + 1, 2 * round(rows) + 1
    height = np.where(known, middle - depth, np.float32(0))
    detail = height - _local_mean(height, known, span)
    # Once more without the steps to a bed or a background, which would drag the mean along.
    steady = known & (np.abs(detail) <= 4 * np.median(np.abs(detail[known][::4])))
    return (height - _local_mean(height, steady + 1e-4 * known, span)) * known


def plane_distance(view: View, points: np.ndarray) -> np.ndarray:
    """Return (h, w) metres in front of the plane that fits most of the visible points."""
    shown = view.to_image(points)
    sample = spread_sample(shown[view.index >= 0], 20_000)
    centre, normal = fit_plane(sample)
    normal = normal * -np.sign(normal @ view.camera.rotation[2] or 1)
    return (shown - centre) @ normal * (view.index >= 0)


def fit_plane(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a point on, and the unit normal of, the plane through most of (n, 3) points."""
    near = points
    for _ in range(5):
        centre = near.mean(axis=0)
        normal = np.linalg.eigh((near - centre).T @ (near - centre))[1][:, 0]
        distance = np.abs((points - centre) @ normal)
        near = points[distance <= 2.5 * np.median(distance)]
    return centre, normal  # pyright: ignore[reportPossiblyUnboundVariable]


def _local_mean(values: np.ndarray, weights: np.ndarray, span: tuple[int, int]) -> np.ndarray:
    def blur(image: np.ndarray) -> np.ndarray:
        for _ in range(3):  # Three boxes make a Gaussian, at a cost that does not grow with span.
            image = cv2.blur(image, span, borderType=cv2.BORDER_CONSTANT)
        return image

    weights = weights.astype(np.float32)
    return blur(values * weights) / np.maximum(blur(weights), 1e-9)


def grey_image(signed: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Draw (h, w) values about zero as greys about the middle, and black where not `known`."""
    spread = 3 * np.median(np.abs(signed[known][::4])) + 1e-9
    grey = ((145 + 110 * np.tanh(signed / spread)) * known).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
