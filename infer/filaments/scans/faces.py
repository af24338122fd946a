"""A wall's face, laid flat and drawn from outside."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....geometry.camera import Camera, look_along
from ....geometry.colouring import relief, surface_depth
from ....geometry.placement import facing
from ....geometry.projection import View, project

WIDEST_BEAD_M = 0.07
THINNEST_WALL_M = 0.008  # Points this close behind a face are its grooves, not another face.
_OWN_M = 0.011  # From a sheet, within which its own face lies.
_LONE_REACH_M = 0.03
_TRIAL_POINTS = 50_000


@dataclass(frozen=True)
class Face:
    """view: of `points`, (n, 3) in a sheet's flat coordinates, through a level camera.

    depth: (h, w) smoothed metres to the surface, NaN where there is none.
    relief: (h, w) metres that it stands out.
    """

    view: View
    points: np.ndarray
    depth: np.ndarray
    relief: np.ndarray


@dataclass(frozen=True)
class Layout:
    """What lies to the right and to the left of a sheet.

    reach: the least and greatest distance to the left that still belong to its own face.
    backed: from -1 to 1, how surely another face lies to the left and none to the right.
    """

    reach: tuple[float, float]
    backed: float

    @classmethod
    def of(cls, aside: np.ndarray) -> "Layout":
        """aside: (n,) metres to the left of the sheet, of all the points near it."""
        own = max(np.count_nonzero(np.abs(aside) < _OWN_M), 1)
        right, left = (side[(side > _OWN_M) & (side < WIDEST_BEAD_M)] for side in (-aside, aside))
        near, far = (
            0.6 * float(np.median(side)) if len(side) > 0.15 * own else _LONE_REACH_M
            for side in (right, left)
        )
        return cls((-near, far), float(np.clip((len(left) - len(right)) / own, -1, 1)))

    def holds(self, flat: np.ndarray) -> np.ndarray:
        return (flat[:, 1] > self.reach[0]) & (flat[:, 1] < self.reach[1])


def draw_face(points: np.ndarray, side: int, spacing: float, gsd: float) -> Face:
    """Draw (n, 3) flat points from the sheet's right (`side` 1) or its left (-1)."""
    view = project(points, facing(points, look_along((0, side, 0)), gsd, "orthographic"), spacing)
    depth = surface_depth(view, points)
    return Face(view, points, depth, relief(view, depth, columnwise=True))


def outside_evidence(points: np.ndarray, spacing: float) -> float:
    """Return a number that is positive if the right of (n, 3) flat points is their outside.

    From behind, a wall's crests look like seams, and every filament would be half a layer off.
    From outside, grooves are narrower than beads, and the wall's rim falls away.
    """
    offset = np.abs(points[:, 0] - np.median(points[::16, 0]))
    strip = points[offset <= np.quantile(offset[::16], min(_TRIAL_POINTS / len(points), 1))]
    face = draw_face(strip, 1, spacing, spacing)
    known = np.isfinite(face.depth)
    rim = known & ~cv2.erode(known.view(np.uint8), np.ones((5, 1), np.uint8)).view(bool)
    usual = 1.5 * np.median(np.abs(face.relief[known])) + 1e-9
    height = (face.relief / usual).clip(-3, 3)
    spread = height[known] - height[known].mean()
    skew = (spread**3).mean() / ((spread**2).mean() + 1e-3) ** 1.5
    return float(-skew - 0.3 * np.clip(height[rim].mean(), -1, 1))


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
