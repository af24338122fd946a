"""An outline's pose along a member: its centre line, roll and size. Lengths are metres."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ...geometry.sections import turn
from .faces import Faces

# Standard deviations of the rolled width and depth (EN 10034 allows −2/+4 mm). They matter when
# one side was seen, and so widen the uncertainty just then.
ROLLING = np.array([0.0014, 0.0011])
# When profiles are compared, all faces may stand out alike (paint, or a bias in range), and each
# on its own (thickness, or misregistration).
_COAT, _OWN_OFFSET = 0.001, 0.00035
WAVES = np.arange(2, 6)
STRAIGHT_TERMS = 4  # Offset, lean, bow, and the bow's shape.


@dataclass(frozen=True)
class Line:
    """The shapes that a centre line may take: rigid, or bowed, and kinked at `knots` (fractions).

    length: metres, which says how much lean and bow are likely.
    supple: whether it may also wind from the start, as a damaged member does.
    """

    rigid: bool = False
    knots: tuple[float, ...] = ()
    length: float = 10.0
    supple: bool = False

    def terms(self, along: np.ndarray) -> np.ndarray:
        """Return (..., t) shape functions at fractions of the length."""
        if self.rigid:
            return np.ones_like(along)[..., None]
        sine, parabola = np.sin(np.pi * along), 4 * along * (1 - along)
        shapes = [np.ones_like(along), along - 0.5, (sine + parabola) / 2, sine - parabola]
        shapes += [np.sin(np.pi * wave * along) for wave in WAVES.tolist()]
        stops = [0, *self.knots, 1]
        for low, knot, high in zip(stops, stops[1:], stops[2:], strict=False):
            shapes.append(np.interp(along, (low, knot, high), (0, 1, 0)).astype(along.dtype))
        for low, high in zip(stops, stops[1:] if self.knots else (), strict=False):
            shapes.append(np.sin(np.pi * ((along - low) / (high - low)).clip(0, 1)))
        return np.stack(shapes, axis=-1)


@dataclass(frozen=True)
class Fit:
    """An outline's pose along a member.

    pose: (3, t) weights of the line's terms for x, y and roll.
    growth: (2,) of width and depth, over the nominal outline.
    play: by which the rounded corners miss their points, as a share of their bulge.
    offsets: (e,) of each face along its normal; only a rigid fit has them.
    noise: of the points about their faces.
    bins: (k, e, BINS) points of each slab along each face. views: (k, v) the mixture behind them.
    likelihood: the mean logarithm of the points' density.
    scatter, drift: (3t, 3t) covariances of the pose: from noise and rolling, and for each square
    metre of variance in errors that shift whole stretches of a face, as misregistration does.
    unevenness: the size of such errors that the residuals show, and of those that are constant.
    centres: (k, 3) each slab's fraction of the length, and its own x and y; NaN where unknown.
    """

    faces: Faces
    line: Line
    pose: np.ndarray
    growth: np.ndarray = field(default_factory=lambda: np.zeros(2))
    noise: float = 0.003
    play: float = 0.6
    offsets: np.ndarray | None = None
    bins: np.ndarray | None = None
    views: np.ndarray | None = None
    likelihood: float = -np.inf
    scatter: np.ndarray | None = None
    drift: np.ndarray | None = None
    unevenness: tuple[float, float] = (0.0, 0.0)
    centres: np.ndarray | None = None

    @property
    def counts(self) -> np.ndarray:
        """(k, e) points of each slab on each face."""
        assert self.bins is not None
        return self.bins.sum(axis=2)

    @property
    def rolling(self) -> np.ndarray:
        """(2,) standard deviations of the growth."""
        return ROLLING[::-1] if self.faces.quarters % 2 else ROLLING

    @property
    def oddness(self) -> float:
        """How unlikely its growth and offsets are, as a natural logarithm."""
        offsets = np.zeros(1) if self.offsets is None else self.offsets
        faces = offsets @ offset_prior(len(offsets)) @ offsets
        return float(np.square(self.growth / self.rolling).sum() + faces) / 2

    @property
    def is_within_rolling(self) -> bool:
        """Whether a mill's tolerances explain the outline's growth."""
        return bool(np.abs(self.growth).max() < 0.007)

    @property
    def winding(self) -> float:
        """How far the line departs from a simple bow, or from bows between its knots."""
        return float(np.linalg.norm(self.pose[:2, STRAIGHT_TERMS:][:, : len(WAVES)]))

    def sides_seen(self, wall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each slab's points on the walls' faces that look along a (2,) `wall`, and back."""
        thickness = np.linalg.norm(wall)
        facing = self.faces.normals @ (wall / thickness) * (self.faces.lengths > 3 * thickness)
        return self.counts @ (facing > 0.99), self.counts @ (facing < -0.99)

    def at(self, along: np.ndarray) -> np.ndarray:
        """Return (n, 3) x, y and roll at fractions of the length."""
        return self.line.terms(along) @ self.pose.T

    def straighten(self, xy: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Return (n, 2) points in the fitted section's own axes."""
        steps = np.linspace(0, 1, 1025)
        pose = self.at(steps).astype(np.float32)[np.rint(along.clip(0, 1) * 1024).astype(int)]
        return turn(xy - pose[:, :2], -pose[:, 2])

    def shifted(self, shift: np.ndarray, roll: float = 0.0) -> "Fit":
        """Return the pose moved along the section's own axes, with what was learnt forgotten."""
        pose = self.pose.copy()
        pose[:, 0] += np.append(turn(shift, pose[2, 0]), roll)
        return Fit(self.faces, self.line, pose, noise=self.noise)


@cache
def offset_prior(count: int) -> np.ndarray:
    """Return the inverse covariance of so many faces' offsets."""
    return np.linalg.inv(_COAT**2 + _OWN_OFFSET**2 * np.eye(count))
