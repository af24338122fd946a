"""Sharing the points of slabs among an outline's faces and clutter. Lengths are metres."""

from dataclasses import dataclass, replace

import numpy as np

from .faces import Faces
from .pose import Fit
from .views import BINS, learn_views, view_patterns

_BARE_EDGE = 0.006
_FREE = 0.08  # Share of the points that need not fit any view, as other things cast shadows too.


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
class Blocks:
    """The points of each face in each slab, summed: all arrays start (k, e)."""

    count: np.ndarray
    residual: np.ndarray
    square: np.ndarray
    position: np.ndarray
    along: np.ndarray
    slope: np.ndarray
    lever: np.ndarray


def assign(fit: Fit, slabs: Slabs, terms: np.ndarray, noise: np.ndarray) -> tuple[Fit, Blocks]:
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
    blocks = Blocks(count, moments[..., 2], square, means[..., :2], means[..., 3], slope, lever)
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
