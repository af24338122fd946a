"""A wall's face, laid flat and drawn from outside."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....geometry.camera import Camera, look_along
from ....geometry.colouring import grey_image, relief, surface_depth
from ....geometry.placement import facing
from ....geometry.projection import View, project

WIDEST_BEAD_M = 0.07
THINNEST_WALL_M = 0.008  # Points this close behind a face are its grooves, not another face.
_OWN_M = 0.011  # From a sheet, within which its own face lies.
_LONE_REACH_M = 0.03
_TRIAL_POINTS = 80_000
_STRIP_SPACINGS = 40
_CONTRAST_SPAN_M = 0.03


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


def face_image(face: Face) -> np.ndarray:
    """Return the face's relief as (h, w, 3) uint8."""
    return grey_image(face.relief * _gain(face), np.isfinite(face.depth))


def outside_evidence(points: np.ndarray, spacing: float) -> float:
    """Return a number that is positive if the right of (n, 3) flat points is their outside.

    From behind, a wall's crests look like seams, and every filament would be half a layer off.
    From outside, grooves are narrower than beads, and the wall's rim falls away.
    """
    # Strips from all along the face, moved together.
    strips, period = min(_TRIAL_POINTS / len(points), 1), _STRIP_SPACINGS * spacing
    index, offset = np.divmod(points[:, 0] - points[:, 0].min(), period / strips)
    few = np.column_stack([index * period + offset, points[:, 1:]])[offset < period]
    face = draw_face(few, 1, spacing, spacing)
    known = np.isfinite(face.depth)
    inside = cv2.erode(known.view(np.uint8), np.ones((5, 1), np.uint8)).view(bool)
    if inside.sum() < 50:
        return 0.0
    # The points' own offsets show grooves that are too narrow for the picture.
    gain, (pixels, behind) = _gain(face), behind_surface(face.view.camera, face.depth, few)
    out = (values_at(face.relief, pixels) - behind) * values_at(gain, pixels)
    out = out[values_at(inside, pixels) & (np.abs(behind) < THINNEST_WALL_M)]
    spread = (out / (1.5 * np.median(np.abs(out)) + 1e-9)).clip(-3, 3)
    height = cv2.blur(face.relief * gain, (7, 1))
    spread -= spread.mean()
    skew = (spread**3).mean() / ((spread**2).mean() + 1e-3) ** 1.5
    convex = np.sign(height - cv2.blur(height, (1, 5)))[inside].mean()
    falls = -np.sign(height[known & ~inside]).mean()
    return float(np.clip(-skew, -1, 1) + 2 * convex + 0.3 * falls)


def _gain(face: Face) -> np.ndarray:
    """Return (h, w) factors that make the relief as strong on smooth parts as on bold ones."""
    known = np.isfinite(face.depth)
    window = (2 * round(_CONTRAST_SPAN_M * face.view.camera.scale) + 1,) * 2
    usual = np.median(np.abs(face.relief[known][::4])) + np.float32(1e-9)
    logs = np.asarray(np.log(np.abs(face.relief) / usual + 0.1) * known, np.float32)
    local = cv2.blur(logs, window) / (cv2.blur(known.astype(np.float32), window) + np.float32(1e-6))
    return np.exp(-local.clip(-1.5, 2))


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
