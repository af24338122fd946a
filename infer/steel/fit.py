"""Fitting an outline, swept along a smooth centre line, to the points of all slabs at once.

Each point belongs to one of the faces or to clutter, and expectation-maximisation learns which
faces were seen. So noise that reaches through a thin web does not pull the fit, as it does when
points go to their nearest face. Lengths are metres.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...geometry.sections import turn
from .faces import Faces

# Standard deviations of the rolled width and depth (EN 10034 allows −2/+4 mm), and of a coat on
# all faces. They matter when one side was seen, and so widen the uncertainty just then.
ROLLING = np.array([0.0013, 0.0013, 0.0003])
_FLATNESS = 0.0002  # Of one face within one slab.
_WAVES = np.arange(2, 6)
_STRAIGHT_TERMS = 4  # Offset, lean, bow, and the bow's shape.
_LEAST_NOISE, _MOST_NOISE = 0.0004, 0.008


@dataclass(frozen=True)
class Slabs:
    """Up to m points from each of k slabs. `used` (k, m) is 0 where a slab has fewer.

    xy: (k, 2, m) float32. along: (k, m) fractions of the length. area: that clutter could cover.
    """

    xy: np.ndarray
    along: np.ndarray
    used: np.ndarray
    area: float

    @classmethod
    def of(cls, xy: np.ndarray, along: np.ndarray, count: int, most: int, area: float) -> "Slabs":
        """Deal (n, 2) points, which come in random order, into `count` slabs."""
        slab = np.minimum((along * count).astype(np.int16), count - 1)
        order = np.argsort(slab, kind="stable")
        sizes = np.bincount(slab, minlength=count)
        places = np.arange(max(1, min(most, sizes.max())))
        rows = order[np.minimum((np.cumsum(sizes) - sizes)[:, None] + places, len(order) - 1)]
        points = np.ascontiguousarray(xy[rows].transpose(0, 2, 1), np.float32)
        used = (places < sizes[:, None]).astype(np.float32)
        return cls(points, along[rows].astype(np.float32), used, area)


@dataclass(frozen=True)
class Line:
    """The shapes that a centre line may take: rigid, or bent and kinked at `knots` (fractions)."""

    rigid: bool = False
    knots: tuple[float, ...] = ()

    def terms(self, along: np.ndarray) -> np.ndarray:
        """Return (..., t) shape functions at fractions of the length."""
        if self.rigid:
            return np.ones_like(along)[..., None]
        sine, parabola = np.sin(np.pi * along), 4 * along * (1 - along)
        shapes = [np.ones_like(along), along - 0.5, (sine + parabola) / 2, sine - parabola]
        shapes += [np.sin(np.pi * wave * along) for wave in _WAVES.tolist()]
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
    growth: (3,) of width, depth and coat, over the nominal outline.
    noise: of the points about their faces.
    counts: (k, e) points of each slab on each face.
    likelihood: the mean logarithm of the points' density.
    scatter, drift: (3t, 3t) covariances of the pose: from noise and rolling, and for each square
    metre of variance in errors that shift whole stretches of a face, as misregistration does.
    unevenness: the size of such errors that the residuals show, and of those that are constant.
    centres: (k, 3) each slab's fraction of the length, and its own x and y; NaN where unknown.
    """

    faces: Faces
    line: Line
    pose: np.ndarray
    growth: np.ndarray = field(default_factory=lambda: np.zeros(3))
    noise: float = 0.003
    counts: np.ndarray | None = None
    likelihood: float = -np.inf
    scatter: np.ndarray | None = None
    drift: np.ndarray | None = None
    unevenness: tuple[float, float] = (0.0, 0.0)
    centres: np.ndarray | None = None

    @property
    def is_within_rolling(self) -> bool:
        """Whether a mill's tolerances explain the outline's growth."""
        return bool(np.abs(self.growth[:2] + 2 * self.growth[2]).max() < 0.007)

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


@dataclass(frozen=True)
class _Blocks:
    """The points of each face in each slab, summed: all arrays start (k, e)."""

    count: np.ndarray
    residual: np.ndarray
    square: np.ndarray
    position: np.ndarray
    along: np.ndarray
    slope: np.ndarray
    lever: np.ndarray


def refine(fit: Fit, slabs: Slabs, blurs: list[float], errors: bool = False) -> Fit:
    """Return the fit after one round for each of `blurs`, the least noise assumed in that round."""
    terms = fit.line.terms(slabs.along).transpose(0, 2, 1)
    noise = np.full(len(fit.faces.lengths), fit.noise)
    waviness = np.full(2, 0.003)
    for number, blur in enumerate(blurs, 1):
        blocks, likelihood = _assign(fit, slabs, terms, np.maximum(noise, blur))
        flat = blocks.count * (fit.faces.blur == 0)
        seen, squares = flat.sum(axis=0), (flat * blocks.square).sum(axis=0)
        overall = np.clip(
            np.sqrt((squares.sum() + 1e-5) / (seen.sum() + 1)), _LEAST_NOISE, _MOST_NOISE
        )
        # Range noise lies along the ray, so a face seen at a glancing angle shows less of it.
        noise = np.sqrt((squares + 30 * overall**2) / (seen + 30)).clip(
            0.5 * overall, 1.3 * overall
        )
        fit = replace(fit, noise=float(overall), counts=blocks.count, likelihood=likelihood)
        purity = blocks.count.sum(axis=1) / np.maximum(slabs.used.sum(axis=1), 1)
        trust = (
            flat * (np.minimum(purity / 0.8, 1) ** 3)[:, None]
        )  # Slabs at connections count less.
        fit, waviness = _solve(fit, blocks, trust, noise, waviness, errors and number == len(blurs))
    return fit


def _assign(fit: Fit, slabs: Slabs, terms: np.ndarray, noise: np.ndarray) -> tuple[_Blocks, float]:
    """Share each point among the faces, and sum the shares up."""
    faces, single = fit.faces, np.float32
    pose = fit.pose.astype(single) @ terms
    cos, sin = np.cos(pose[:, 2]), np.sin(pose[:, 2])
    x, y = slabs.xy[:, 0] - pose[:, 0], slabs.xy[:, 1] - pose[:, 1]
    points = np.stack([cos * x + sin * y, cos * y - sin * x, np.ones_like(x)], axis=1)
    middles = faces.middles * (1 + fit.growth[:2] / faces.size) + fit.growth[2] * faces.normals
    lengths = faces.lengths * (1 + np.abs(faces.tangents) @ (fit.growth[:2] / faces.size))
    spread = np.hypot(noise, faces.blur)[:, None]

    def measure(directions: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return (np.c_[directions, -(directions * middles).sum(axis=1)] / scale).astype(
            single
        ) @ points

    # The ends of a face fade like the normal distribution's tail, for which half a bell will do.
    fade = 1.3 * noise[:, None]
    across, beyond = measure(faces.normals, spread), np.abs(measure(faces.tangents, fade))
    beyond -= (lengths[:, None] / 2 / fade - 1.2).astype(single)
    shares = np.square(np.maximum(beyond, 0, out=beyond), out=beyond)
    shares += np.square(across)
    np.minimum(shares, 60, out=shares)  # Smaller densities are slow to multiply.
    shares *= single(-0.5)
    np.exp(shares, out=shares)
    weights, clutter = _face_weights(fit, slabs)
    shares *= (weights / (2.5066 * spread[:, 0] * lengths))[..., None].astype(single)
    density = shares.sum(axis=1) + (clutter / slabs.area)[:, None].astype(single)
    shares *= (slabs.used / density)[:, None]
    x, y = points[:, 0], points[:, 1]
    sums = shares @ np.stack([x, y, points[:, 2], slabs.along, x * x, x * y, y * y], axis=2)
    shares *= across
    count = sums[..., 2].astype(float) + 1e-9
    means = sums / count[..., None]
    moments = shares @ points.transpose(0, 2, 1) / count[..., None] * spread
    square = np.einsum("kem,kem->ke", shares, across) / count * spread[:, 0] ** 2
    tx, ty = faces.tangents.T
    place = means[..., 0] * tx + means[..., 1] * ty
    lever = np.maximum(
        means[..., 4] * tx**2 + 2 * means[..., 5] * tx * ty + means[..., 6] * ty**2 - place**2, 1e-8
    )
    slope = (moments[..., 0] * tx + moments[..., 1] * ty - moments[..., 2] * place) / lever
    blocks = _Blocks(count, moments[..., 2], square, means[..., :2], means[..., 3], slope, lever)
    return blocks, float((np.log(density) * slabs.used).sum() / max(slabs.used.sum(), 1))


def _face_weights(fit: Fit, slabs: Slabs) -> tuple[np.ndarray, np.ndarray]:
    """Return the (k, e) share of each slab's points expected on each face, and the (k,) rest."""
    even = fit.faces.lengths / fit.faces.lengths.sum()
    totals = slabs.used.sum(axis=1)
    if fit.counts is None:
        return np.tile(0.8 * even, (len(totals), 1)), np.full(len(totals), 0.2)
    overall = fit.counts.sum(axis=0) + even
    near = np.exp(-0.5 * (np.subtract.outer(*[np.arange(len(totals))] * 2) / 1.5) ** 2)
    local = near @ fit.counts + 40 * overall / overall.sum()
    clutter = (1 - (fit.counts.sum(axis=1) + 4.5) / (totals + 5)).clip(0.02, 0.98)
    return local / local.sum(axis=1, keepdims=True) * (1 - clutter)[:, None], clutter


def _solve(
    fit: Fit,
    blocks: _Blocks,
    trust: np.ndarray,
    noise: np.ndarray,
    waviness: np.ndarray,
    errors: bool,
) -> tuple[Fit, np.ndarray]:
    """Move the pose onto the blocks. Also return how wavy the line seems in x and y."""
    faces, count = fit.faces, fit.pose.shape[1]
    slab, face = np.nonzero(trust > 0.05)
    normals, position = faces.normals[face], blocks.position[slab, face]
    residual, along, points = (
        blocks.residual[slab, face],
        blocks.along[slab, face],
        trust[slab, face],
    )
    terms = fit.line.terms(along)
    arm = position[:, 0] * normals[:, 1] - position[:, 1] * normals[:, 0]
    motion = np.column_stack([turn(normals, fit.pose[2, 0]), arm])
    rows = (motion[:, :, None] * terms[:, None]).reshape(len(face), 3 * count)
    rows = np.column_stack([rows, normals * faces.middles[face] / faces.size, np.ones(len(face))])
    variance = noise[face] ** 2 / points + _FLATNESS**2
    current = np.append(fit.pose, fit.growth)
    prior = np.append(_prior(fit, waviness), ROLLING) ** -2.0
    fixed, pull = np.diag(prior), -prior * current
    # The tilt of each face within its block also tells the roll.
    rolls = slice(2 * count, 3 * count)
    tilt_weight = terms.T / (variance / blocks.lever[slab, face] + 0.004**2)
    fixed[rolls, rolls] += tilt_weight @ terms
    pull[rolls] -= tilt_weight @ blocks.slope[slab, face]
    weight, left = 1 / variance, residual
    covariance, step = fixed, current
    for _ in range(1 if fit.line.rigid else 3):
        covariance = np.linalg.inv((rows.T * weight) @ rows + fixed)
        step = covariance @ ((rows.T * weight) @ residual + pull)
        left = residual - rows @ step
        typical = max(1.0, 2.2 * np.median(left**2 / variance)) if len(face) else 1.0
        weight = np.minimum(1, 6 / (3 + left**2 / variance / typical)) / variance
    pose, growth = np.split(current + step, [3 * count])
    fit = replace(fit, pose=pose.reshape(3, count), growth=growth.clip(-0.012, 0.012))
    if not fit.line.rigid:
        waves = slice(_STRAIGHT_TERMS, count)
        known = (
            (1 - np.diag(covariance) * prior)[: 2 * count].reshape(2, count)[:, waves].sum(axis=1)
        )
        sizes = np.square(fit.pose[:2, waves] / _wave_sizes(count)).sum(axis=1)
        waviness = np.sqrt(sizes / np.maximum(known, 0.3))
    if errors:
        gain = (covariance @ (rows.T * weight))[: 3 * count]
        alike = np.exp(-0.5 * (np.subtract.outer(along, along) / 0.25) ** 2)
        alike *= np.equal.outer(face, face)
        unevenness = _unevenness(left, variance, face)
        fit = replace(
            fit, scatter=covariance[:-3, :-3], drift=gain @ alike @ gain.T, unevenness=unevenness
        )
        fit = replace(fit, centres=_centres(fit, slab, along, motion[:, :2], left, 1 / variance))
    return fit, waviness


def _wave_sizes(count: int) -> np.ndarray:
    return np.append(4.0 / _WAVES**2, np.ones(count - _STRAIGHT_TERMS - len(_WAVES)))


def _prior(fit: Fit, waviness: np.ndarray) -> np.ndarray:
    """Return (3, t) standard deviations. Waves are allowed as far as the data have shown them."""
    spread = np.full(fit.pose.shape, 1e-6)
    spread[:2, :3] = 0.05
    if not fit.faces.section.is_round:
        spread[2, :2] = 0.1
    if not fit.line.rigid:
        bow = np.abs(fit.pose[:2, 2])
        spread[:2, 3] = 0.5 * bow + 1e-4
        least = 0.00015 + 0.015 * bow
        spread[:2, _STRAIGHT_TERMS:] = np.outer(
            np.maximum(waviness, least), _wave_sizes(len(spread.T))
        )
    return spread


def _unevenness(left: np.ndarray, variance: np.ndarray, face: np.ndarray) -> tuple[float, float]:
    """Return how far residuals exceed their noise: along each face, and from face to face."""
    if not len(face):
        return 0.0, 0.0
    weight = 1 / variance
    means = (np.bincount(face, weight * left) / np.maximum(np.bincount(face, weight), 1e-9))[face]
    excess = np.minimum((left - means) ** 2, 0.002**2) - (variance - _FLATNESS**2)
    within = np.average(excess, weights=weight**2)
    return float(np.sqrt(max(within, 0))), float(np.sqrt(np.average(means**2, weights=weight)))


def _centres(
    fit: Fit,
    slab: np.ndarray,
    along: np.ndarray,
    normals: np.ndarray,
    left: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """Return where each slab alone would put the section's middle, from its blocks' residuals."""
    in_slab = np.equal.outer(np.unique(slab), slab) * weight
    places = in_slab @ along / in_slab.sum(axis=1)
    information = in_slab @ normals**2 + 1e-9
    shifts = in_slab @ (normals * left[:, None]) / information
    return np.column_stack(
        [places, np.where(information > 0.0015**-2, fit.at(places)[:, :2] + shifts, np.nan)]
    )
