"""Undoing a photo's roll and perspective, so that its layers are level and evenly high."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.homography import levelling, shifting, transform, warp_image
from .bands import Band, Edge
from .maps import Maps

_LEVEL_ENOUGH = np.radians(12)
_LEAST_LAYERS = 6  # With fewer, uneven layers pass for perspective.
_STRONG_RATIO = 1.25  # Of the layers' apparent height from one side of the wall to the other.
_IMPLAUSIBLE_RATIO = 1.6  # From its bottom to its top. A slump can explain less.
_CERTAIN = 8.0  # Standard errors: uneven layers seldom line up so well by chance.
_MOST_ENLARGEMENT = 3.0


@dataclass(frozen=True)
class Rectified:
    """A photo as it is traced.

    matrix: 3×3 from the photo's pixels to the image's. It keeps lengths at the photo's middle.
    valid: (h, w) uint8, 0 in the padding; None where the image is the photo itself.
    """

    image: np.ndarray
    matrix: np.ndarray
    valid: np.ndarray | None = None

    @property
    def has_perspective(self) -> bool:
        return bool(self.matrix[2, :2].any())

    def to_photo(self, labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """Return the image's (h, w) labels in a photo of `size`."""
        if self.valid is None:
            return labels
        return warp_image(labels, np.linalg.inv(self.matrix), size, labels=True)


def rectify(photo: np.ndarray, about_middle: np.ndarray) -> Rectified:
    """Warp an (h, w, 3) photo by a 3×3 matrix whose origin is the photo's middle."""
    if np.array_equal(about_middle, np.eye(3)):
        return Rectified(photo, about_middle)
    height, width = photo.shape[:2]
    matrix = about_middle @ shifting(-width / 2, -height / 2)
    grid = np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1).T * (width, height)
    near = grid @ matrix[2, :2] + matrix[2, 2] > 1 / _MOST_ENLARGEMENT
    corners = transform(matrix, grid[near])
    matrix = shifting(*-corners.min(axis=0)) @ matrix
    size = tuple(np.ptp(corners, axis=0).round().astype(int)[::-1].tolist())
    valid = warp_image(np.ones((height, width), np.uint8), matrix, size, labels=True)
    return Rectified(warp_image(photo, matrix, size), matrix, valid)


def likely_rolls(photo: np.ndarray) -> list[float]:
    """Return angles in radians at which layers may run, likeliest first. Level is among them."""
    step = max(max(photo.shape) // 640, 1)
    grey = cv2.pyrDown(photo[::step, ::step, 1].astype(np.float32))
    votes = np.zeros(60)
    while min(grey.shape) >= 16:
        dx, dy = (cv2.Scharr(grey, -1, *order) for order in ((1, 0), (0, 1)))
        cos, sin = (cv2.blur(v, (7, 7)) for v in (dy * dy - dx * dx, -2 * dx * dy))
        strength, doubled = cv2.cartToPolar(cos, sin)
        bins = (doubled * (len(votes) / (2 * np.pi)) + 0.5).astype(int) % len(votes)
        # The root keeps a few hard edges from outvoting many soft seams.
        level = np.bincount(bins.ravel(), np.sqrt(strength).ravel(), len(votes))
        votes += level / (level.sum() + 1e-9)
        grey = cv2.pyrDown(grey)
    votes = votes + np.roll(votes, 1) + np.roll(votes, -1)
    peaks = np.flatnonzero((votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1)))
    peaks = peaks[votes[peaks] > 1.4 * np.median(votes)]
    angles = (peaks[np.argsort(-votes[peaks])][:2] / len(votes) + 0.5) % 1 * np.pi - np.pi / 2
    return list(dict.fromkeys([*np.where(np.abs(angles) < _LEVEL_ENOUGH, 0, angles).tolist(), 0.0]))


def find_perspective(
    bands: list[Band], maps: Maps, view: Rectified, size: tuple[int, ...]
) -> np.ndarray | None:
    """Return the matrix for `rectify` that makes the layers parallel and even, if they are far off.

    size: the photo's rows and columns.
    """
    middle = transform(view.matrix, np.array([[size[1] / 2, size[0] / 2]]))[0]
    lines = [line for band in bands if (line := _line(band, maps, middle)) is not None]
    if len(lines) < _LEAST_LAYERS:
        return None
    ends, thickness = np.array([e for e, _ in lines]), np.array([t for _, t in lines])
    matrix = _parallel(ends)
    centres = ends.mean(axis=1)
    ratio = _STRONG_RATIO if matrix[2, :2].any() else _IMPLAUSIBLE_RATIO
    half = np.column_stack([0 * thickness, thickness / 2])
    top, bottom = (transform(matrix, centres + sign * half)[:, 1] for sign in (-1, 1))
    matrix = _even((top + bottom) / 2, bottom - top, ratio) @ matrix
    if not matrix[2, :2].any():
        return None
    return matrix @ shifting(*-middle) @ view.matrix @ shifting(size[1] / 2, size[0] / 2)


def _line(band: Band, maps: Maps, origin: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return the (2, 2) ends of the line through a band, and its rows from seam to seam."""
    seen = band.take((band.edges == Edge.SEAM).all(axis=0))
    if len(seen.x) < 4 * maps.pitch:
        return None
    x = seen.x[[0, -1]]
    centre = seen.x.mean()
    slope = (seen.x - centre) @ seen.middle / np.square(seen.x - centre).sum()
    ends = np.column_stack([x, seen.middle.mean() + slope * (x - centre)])
    return ends / maps.zoom - origin, float(seen.thickness.mean() / maps.zoom[1])


def _parallel(ends: np.ndarray) -> np.ndarray:
    """Return the matrix that levels (n, 2, 2) lines and, if they converge, makes them parallel."""
    run = ends[:, 1] - ends[:, 0]
    slope = run[:, 1] / run[:, 0]
    crossing = ends[:, 0, 1] - slope * ends[:, 0, 0]
    # The slopes of lines through one point are linear in where they cross x = 0.
    rate, middle_slope, fit = _fit_line(crossing, slope, run[:, 0])
    matrix = levelling(np.arctan(middle_slope))
    nearness = 1 + rate * ends[..., 0]
    if fit > _CERTAIN and nearness.min() > 0 and nearness.max() / nearness.min() > _STRONG_RATIO:
        matrix[2] = rate / np.hypot(1, middle_slope) * matrix[0] + (0, 0, 1)
    return matrix


def _even(level: np.ndarray, height: np.ndarray, ratio: float) -> np.ndarray:
    """Return the matrix that evens out (n,) layers, if they shrink steadily up or down the wall."""
    rate, middle, fit = _fit_line(level, np.sqrt(np.abs(height)), np.ones(len(level)))
    root = middle + rate * level
    matrix = np.eye(3)
    if fit > _CERTAIN and min(root.min(), middle) > 0 and (root.max() / root.min()) ** 2 > ratio:
        matrix[2, 1] = rate / middle
    return matrix


def _fit_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Return the slope, the value at 0, and the slope in its standard errors.

    The worst tenth of the points is left out, such as a thick first layer.
    """
    miss = np.abs(y - np.polyval(np.polyfit(x, y, 1, w=weights), x)) * weights
    kept = miss <= np.quantile(miss, 0.9)
    slope, value = np.polyfit(x[kept], y[kept], 1, w=weights[kept])
    left = np.cov(y[kept] - slope * x[kept], aweights=weights[kept] ** 2)
    spread = np.cov(x[kept], aweights=weights[kept] ** 2)
    return slope, value, float(abs(slope) * np.sqrt(spread * (kept.sum() - 2) / (left + 1e-12)))
