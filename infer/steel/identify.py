"""Naming the profile of one member's points, with no design to go by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...geometry.cloud import spread_sample
from ...geometry.filters import voxel_sample
from ...geometry.members import frame_along
from ...geometry.sections import STANDARDS, Section, turn
from .evidence import accounts_for, on_outline
from .fit import refine
from .pose import Fit, Line
from .profiles import even_sample, in_every_turn, lead, nearest_in_size, rank, shortlist
from .sighting import Sighting

LEAST_POINTS = 150
_NONE_FOLLOWS = "no profile of the table follows its points"
_ABROAD = (
    2.0  # The British and American tables are dense, so one of theirs more often fits by chance.
)
_TO_NAME = 2.5  # Natural logarithm of the odds over the next shape.


@dataclass(frozen=True)
class Identity:
    """ranked: scores and fits, best first. doubt: why the best is not certain, or None."""

    ranked: list[tuple[float, Fit]]
    doubt: str | None
    length: float


def identify_member(points: np.ndarray, sections: Sequence[Section]) -> Identity:
    """Rank `sections` against (n, 3) points in metres."""
    points = np.random.default_rng(0).permutation(spread_sample(points, 30_000))
    local = _align(points - np.median(points, axis=0))
    low, high = np.percentile(local, (0.5, 99.5), axis=0)
    length, across = float(high[2] - low[2]), float((high - low)[:2].max())
    if not 0.03 < across < 1.3:
        return Identity([], f"it is {across:,.2f} m across, so not one member in metres", length)
    local = local[(local[:, 2] > low[2]) & (local[:, 2] < high[2])] - np.append(
        (low + high)[:2] / 2, low[2]
    )
    sighting = Sighting(local[:, :2], local[:, 2] / length, Line(length=length), across / 2 + 0.05)
    choices = in_every_turn(sections)
    inside = (np.abs(sighting.xy) < sighting.window).all(axis=1)
    xy = even_sample(sighting.xy[inside], (sighting.along[inside] * 12).astype(int))
    ranked = rank(xy, shortlist(xy, choices, 8, 0.08) or choices[:1], 0.08)
    fit = sighting.follow([ranked[0][1].faces])
    for _ in range(2):
        if fit is None or len(xy := sighting.stacked(fit)) < LEAST_POINTS / 5:
            return Identity([], _NONE_FOLLOWS, length)
        ranked = rank(xy, [fit.faces, *shortlist(xy, choices, 6, 0.04)], 0.04)
        fit = sighting.retrace(fit, ranked[0][1])
        fit = fit and (slabs := sighting.slabs(fit, 100)) and refine(fit, slabs, [0] * 4, True)
    if not fit:
        return Identity([], _NONE_FOLLOWS, length)
    xy = sighting.stacked(fit, 3000)
    best = ranked[0][1].faces
    lying = [
        faces for faces in choices if (faces.quarters - best.quarters) % faces.section.turns == 0
    ]
    ranked = rank(
        xy, [fit.faces for _, fit in ranked[:4]] + nearest_in_size(best.size, lying, 12), 0.03
    )
    odds = (
        (score - _ABROAD * (fit.faces.section.series not in STANDARDS[0]), fit)
        for score, fit in ranked
    )
    ranked = sorted(odds, key=lambda entry: -entry[0])
    return Identity(ranked, _doubt(ranked, xy), length)


def _align(points: np.ndarray) -> np.ndarray:
    """Return the points with z along the member and its faces square to x and y.

    The axis is the direction that the surface's normals avoid; the points' own principal axis is
    degrees off when the ends are skew or one side is hidden.
    """
    even = points[voxel_sample(points, 0.008)]
    _, near = KDTree(even).query(spread_sample(even, 3000), min(20, len(even)))
    patches = even[np.reshape(near, (-1, min(20, len(even))))]
    patches = patches - patches.mean(axis=1, keepdims=True)
    spreads, directions = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
    normals = directions[:, :, 0]
    flatness = 1 / (1 + (8 * spreads[:, 0] / (spreads[:, 1] + 1e-12)) ** 2)
    core = even[np.linalg.norm(even, axis=1) <= np.percentile(np.linalg.norm(even, axis=1), 97)]
    extents, principal = np.linalg.eigh(np.cov(core.T))
    axis = principal[:, 2]
    if extents[2] < 6 * extents[1]:  # A stub, whose longest extent may lie across it.
        axis = np.linalg.eigh((normals.T * flatness) @ normals)[1][:, 0]
    for scale in (0.3, 0.15, 0.1, 0.1):
        weights = flatness / (1 + (normals @ axis / scale) ** 4)
        moments = (normals.T * weights) @ normals / weights.sum()
        axis = np.linalg.eigh(moments + 0.002 * (np.eye(3) - np.outer(axis, axis)))[1][:, 0]
    frame = frame_along(axis)
    phases = np.exp(4j * np.arctan2(normals @ frame[1], normals @ frame[0]))
    frame[:2] = turn(np.eye(2), float(np.angle(phases @ flatness)) / 4) @ frame[:2]
    return points @ frame.T


def _miss_of_circle(xy: np.ndarray) -> float:
    """Return how far (n, 2) points typically are from the circle that fits most of them."""
    rows, weights, gaps = np.column_stack([2 * xy, np.ones(len(xy))]), np.ones(len(xy)), xy[:, 0]
    for _ in range(4):
        x, y, rest = np.linalg.lstsq(rows * weights[:, None], (xy**2).sum(axis=1) * weights, None)[
            0
        ]
        gaps = np.abs(np.hypot(*(xy - (x, y)).T) - np.sqrt(max(rest + x * x + y * y, 0)))
        weights = 1 / (1 + (gaps / (3 * np.median(gaps) + 1e-6)) ** 2)
    return float(np.percentile(gaps, 80)) / 1.28  # As a standard deviation.


def _doubt(ranked: list[tuple[float, Fit]], stacked: np.ndarray) -> str | None:
    fit = ranked[0][1]
    xy = fit.straighten(stacked, np.zeros(len(stacked)))
    upright = turn(xy, -fit.faces.quarters * np.pi / 2)
    width, depth = fit.faces.section.size
    if _miss_of_circle(xy) < 1.3 * fit.noise:
        return "it is round or flat"
    if fit.noise > 0.005 or not fit.is_within_rolling or not accounts_for(fit, xy, 0.75, 0.8):
        return "it is no profile of the table, or too little of its section was scanned"
    # Three sides of a box or an arc of a pipe touch an outline too, but have nothing inside it.
    inward = fit.faces.reaches < -0.1 * min(width, depth)
    on_web = (np.abs(upright[:, 1]) < 0.35 * depth) & on_outline(fit, xy)
    has_inside = on_web.mean() > 0.04 and (
        fit.faces.section.is_i or fit.counts[0, inward].sum() > 0.04 * len(xy)
    )
    if not has_inside:
        return "it is no profile of the table, or its web was not scanned"
    return None if lead(ranked) > _TO_NAME else "the first candidates fit about equally well"
