"""Fitting an outline, swept along a smooth centre line, to the points of all slabs at once.

Each point belongs to one of the faces or to clutter, and expectation-maximisation learns from
where they were seen. So noise that reaches through a thin web does not pull the fit, as it does when
points go to their nearest face. Lengths are metres.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ...geometry.sections import turn
from .faces import Faces
from .views import BINS, learn_views, view_patterns

# Standard deviations of the rolled width and depth (EN 10034 allows −2/+4 mm). They matter when
# one side was seen, and so widen the uncertainty just then.
ROLLING = np.array([0.0014, 0.0011])
_FLATNESS = 0.0002  # Of one face within one slab.
_FACE_ERROR, _TIP_ERROR = 0.0002, 0.0015  # Of a whole face: thickness and paint, or edge effects.
# When profiles are compared, all faces may stand out alike (paint, or a bias in range), and each
# on its own (thickness, or misregistration). Real scans show a millimetre of both.
_COAT, _OWN_OFFSET = 0.001, 0.00035
# Neighbouring points share their errors, so no section counts as more independent points than this.
EVIDENCE = 200
_BARE_EDGE = 0.006
_FREE = 0.08  # Share of the points that need not fit any view, as other things cast shadows too.
_WAVES = np.arange(2, 6)
_STRAIGHT_TERMS = 4  # Offset, lean, bow, and the bow's shape.
_LEAST_NOISE, _MOST_NOISE = 0.0004, 0.008
_UNEVEN = 0.0013  # Finer detail tells of the scan and the mill, and not of the profile.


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
        faces = offsets @ _offset_prior(len(offsets)) @ offsets
        return float(np.square(self.growth / self.rolling).sum() + faces) / 2

    @property
    def is_within_rolling(self) -> bool:
        """Whether a mill's tolerances explain the outline's growth."""
        return bool(np.abs(self.growth).max() < 0.007)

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
    """Return the fit after one round for each of `blurs`, the least noise assumed in that round.

    Blurred rounds cannot tell a wall's sides apart, so they learn nothing of the views.
    """
    known, least = fit.bins, _UNEVEN if fit.line.rigid else _LEAST_NOISE
    terms = fit.line.terms(slabs.along).transpose(0, 2, 1)
    noise = np.full(len(fit.faces.lengths), fit.noise)
    waviness = np.zeros(2)
    for number, blur in enumerate(blurs, 1):
        fit, blocks = _assign(fit, slabs, terms, np.maximum(noise, blur))
        if blur:
            fit = replace(fit, bins=known)
        flat = blocks.count * fit.faces.is_flat
        seen, squares = flat.sum(axis=0), (flat * blocks.square).sum(axis=0)
        overall = np.clip(np.sqrt((squares.sum() + 1e-5) / (seen.sum() + 1)), least, _MOST_NOISE)
        # Range noise lies along the ray, so a face seen at a glancing angle shows less of it.
        noise = np.sqrt((squares + 30 * overall**2) / (seen + 30)).clip(
            0.5 * overall, 1.3 * overall
        )
        bent = blocks.count * ~fit.faces.is_flat
        excess = (bent * (blocks.square - overall**2)).sum()
        play = np.sqrt(max(excess, 0) / ((bent * fit.faces.bulges**2).sum() + 1e-12))
        fit = replace(fit, noise=float(overall), play=float(np.clip(play, 0.15, 1)))
        purity = blocks.count.sum(axis=1) / np.maximum(slabs.used.sum(axis=1), 1)
        trust = flat * (np.minimum(purity / 0.8, 1) ** 3)[:, None]  # Connections count less.
        if fit.line.rigid:
            trust *= min(1, EVIDENCE / slabs.used.sum())
        # Until the last rounds the line is stiff, lest a stretch settle on a wall's wrong side.
        slack = _FLATNESS if errors or fit.line.rigid else max(blur / 2, 0.0015)
        waviness = np.full(2, 0.003) if errors and number == 1 else waviness * errors
        is_last = errors and number == len(blurs)
        fit, waviness = _solve(fit, blocks, trust, noise, slack, waviness, is_last)
    return fit


def _assign(fit: Fit, slabs: Slabs, terms: np.ndarray, noise: np.ndarray) -> tuple[Fit, _Blocks]:
    """Share each point among the faces, and sum the shares up."""
    faces, single = fit.faces, np.float32
    pose = fit.pose.astype(single) @ terms
    cos, sin = np.cos(pose[:, 2]), np.sin(pose[:, 2])
    x, y = slabs.xy[:, 0] - pose[:, 0], slabs.xy[:, 1] - pose[:, 1]
    points = np.stack([cos * x + sin * y, cos * y - sin * x, np.ones_like(x)], axis=1)
    middles = faces.middles + faces.spreading * fit.growth
    if fit.offsets is not None:
        middles += fit.offsets[:, None] * faces.normals
    lengths = faces.lengths * (1 + np.abs(faces.tangents) @ (fit.growth / faces.size))
    spread = np.hypot(noise, fit.play * faces.bulges)[:, None]

    def measure(directions: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return (np.c_[directions, -(directions * middles).sum(axis=1)] / scale).astype(
            single
        ) @ points

    # The ends of a face fade like the normal distribution's tail, for which half a bell will do.
    fade = 1.3 * noise.max()
    across, beyond = measure(faces.normals, spread), measure(faces.tangents, np.array(fade))
    place = beyond * (BINS * fade / lengths[:, None]).astype(single) + single(BINS / 2)
    if len(bent := np.flatnonzero(faces.bulges)):
        drop = (faces.bulges[bent, None] / spread[bent]).astype(single)
        across[:, bent] += drop * np.square(place[:, bent] * single(2 / BINS) - 1)
    cell = np.clip(place, 0, BINS - 0.01, out=place).astype(np.intp)
    cell += BINS * np.arange(cell[..., 0].size).reshape(*cell.shape[:2], 1)
    np.abs(beyond, out=beyond)
    beyond -= (lengths[:, None] / 2 / fade - 1.2).astype(single)
    shares = np.square(np.maximum(beyond, 0, out=beyond), out=beyond)
    shares += np.square(across)
    np.minimum(shares, 60, out=shares)  # Smaller densities are slow to multiply.
    shares *= single(-0.5)
    np.exp(shares, out=shares)
    weights, clutter, views = _expected_shares(fit, slabs)
    shares *= (weights * (BINS / (2.5066 * spread * lengths[:, None]))).astype(single).take(cell)
    density = shares.sum(axis=1) + (clutter / slabs.area)[:, None].astype(single)
    shares *= (slabs.used / density)[:, None]
    bins = np.bincount(cell.ravel(), shares.ravel(), weights.size).reshape(weights.shape)
    likelihood = float((np.log(density) * slabs.used).sum() / max(slabs.used.sum(), 1))
    if fit.line.rigid:
        likelihood += _bare_edges(faces, shares[0], place[0] / BINS)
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
    return replace(fit, bins=bins, views=views, likelihood=likelihood), blocks


def _bare_edges(faces: Faces, shares: np.ndarray, places: np.ndarray) -> float:
    """Return what the likelihood gains if wide faces need no points close to their edges.

    Scanners' filters strip edges bare, which would otherwise favour too small a profile.
    shares, places: (e, m) of each point in each face, and its fraction of the face's length.
    """
    from_middle = np.where(shares > 0.5, places - 0.5, 0)
    gaps = 0.5 - np.abs([from_middle.min(axis=1), from_middle.max(axis=1)])
    bare = np.minimum(gaps, _BARE_EDGE / faces.lengths).sum(axis=0).clip(0, 0.3)
    return float(-np.log1p(-bare) * (faces.is_flat & ~faces.is_narrow) @ shares.mean(axis=1))


def _expected_shares(fit: Fit, slabs: Slabs) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the (k, e, BINS) shares of each slab's points, the (k,) rest, and the views."""
    totals = slabs.used.sum(axis=1)
    even = np.tile(fit.faces.lengths[:, None] / fit.faces.lengths.sum() / BINS, BINS)
    if fit.bins is None:
        return np.tile(0.8 * even, (len(totals), 1, 1)), np.full(len(totals), 0.2), None
    overall = fit.bins.sum(axis=0) + even
    local = np.tile(40 * overall / overall.sum(), (len(totals), 1, 1))
    clutter = np.full(len(totals), 0.2)
    if len(fit.bins) == len(totals):
        near = np.exp(-0.5 * (np.subtract.outer(*[np.arange(len(totals))] * 2) / 2) ** 2)
        local += (near @ fit.bins.reshape(len(near), -1)).reshape(local.shape)
        clutter = (1 - (fit.bins.sum(axis=(1, 2)) + 4.5) / (totals + 5)).clip(0.02, 0.98)
    local /= local.sum(axis=(1, 2), keepdims=True)
    patterns = view_patterns(fit.faces.section)
    views = learn_views(patterns, local.reshape(len(local), -1).astype(np.float32), fit.views)
    shares = (1 - _FREE) * (views @ patterns).reshape(local.shape)
    shares += _FREE * local.mean(axis=2, keepdims=True) + 0.002 * even
    return shares * (1 - clutter)[:, None, None], clutter, views


def _solve(
    fit: Fit,
    blocks: _Blocks,
    trust: np.ndarray,
    noise: np.ndarray,
    slack: float,
    waviness: np.ndarray,
    errors: bool,
) -> tuple[Fit, np.ndarray]:
    """Move the pose onto the blocks. Also return how wavy the line seems in x and y."""
    faces, count = fit.faces, fit.pose.shape[1]
    slab, face = np.nonzero(trust > 0.02)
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
    rows = np.column_stack([rows, normals * faces.spreading[face]])
    narrow = faces.is_narrow[face]
    # A tip's error is the same in all slabs, so more slabs must not make it count for more.
    variance = noise[face] ** 2 / points + np.where(narrow, len(trust) * _TIP_ERROR**2, slack**2)
    variance += slack**2 * (blocks.count[slab, face] / points - 1) * (not fit.line.rigid)
    current = np.append(fit.pose, fit.growth)
    prior = np.append(_prior(fit, waviness), fit.rolling) ** -2.0
    fixed = np.diag(prior)
    if fit.offsets is not None:
        extra = len(fit.offsets)
        rows = np.column_stack([rows, np.eye(extra)[face]])
        current = np.append(current, fit.offsets)
        fixed = np.zeros((len(current),) * 2)
        fixed[:-extra, :-extra], fixed[-extra:, -extra:] = np.diag(prior), _offset_prior(extra)
    pull = -fixed @ current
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
    pose, growth, offsets = np.split(current + step, [3 * count, 3 * count + 2])
    fit = replace(
        fit,
        pose=pose.reshape(3, count),
        growth=growth.clip(-0.012, 0.012),
        offsets=offsets if len(offsets) else None,
    )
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
        wobble = np.where(narrow, _TIP_ERROR, _FACE_ERROR)
        scatter = covariance[:-2, :-2] + gain @ (alike * wobble**2) @ gain.T
        unevenness = _unevenness(left[~narrow], variance[~narrow], face[~narrow])
        fit = replace(fit, scatter=scatter, drift=gain @ alike @ gain.T, unevenness=unevenness)
        fit = replace(fit, centres=_centres(fit, slab, along, motion[:, :2], left, 1 / variance))
    return fit, waviness


@cache
def _offset_prior(count: int) -> np.ndarray:
    """Return the inverse covariance of so many faces' offsets."""
    return np.linalg.inv(_COAT**2 + _OWN_OFFSET**2 * np.eye(count))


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
