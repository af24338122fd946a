"""Labelled sections: slabs of simulated scans, seen along the member. Lengths are metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...formats.datasets import Sample, renumber
from ...geometry.filters import voxel_sample
from ...geometry.section_masks import section_mask
from ...geometry.sections import circle, rectangle, turn
from ...geometry.slabs import WINDOW, class_profile, draw_points

_THICKNESS = 0.1
_LEAST_POINTS = 40  # A profile with fewer is hidden, and gets no label.
_GAP = 0.03  # Between two profiles in one image.


@dataclass(frozen=True)
class Slab:
    """points: (n, 3), with z along the member. rings: the (k, 2) outline of each profile."""

    points: np.ndarray
    rings: list[np.ndarray]
    classes: list[int]


def section_samples(
    rng: np.random.Generator,
    count: int,
    classes: Sequence[str],
    size: int,
    backgrounds: Sequence[np.ndarray] = (),
) -> list[Sample]:
    """Return images of random slabs, each composited into one of the (n, 2) `backgrounds` if any."""
    return [draw(random_slab(rng, classes, backgrounds), size) for _ in range(count)]


def draw(slab: Slab, size: int) -> Sample:
    ids = np.zeros((size, size), np.uint16)
    for number, ring in enumerate(slab.rings, 1):
        ids[section_mask(ring, size)] = number
    mask, present = renumber(ids)
    return Sample(
        draw_points(slab.points[:, :2], size), mask, [slab.classes[n - 1] for n in present]
    )


def random_slab(
    rng: np.random.Generator,
    classes: Sequence[str],
    backgrounds: Sequence[np.ndarray] = (),
    noise: float | None = None,
    views: int | None = None,
) -> Slab:
    """Return a slab with connections, clutter and the five augmentations.

    noise, views: the range noise and the number of stations, which are otherwise random.
    """
    noise = rng.uniform(0.0005, 0.003) if noise is None else noise
    views = int(rng.choice([1, 2, 3, 4], p=[0.15, 0.35, 0.3, 0.2])) if views is None else views
    rings, indices = _insert_profiles(rng, classes)
    density = np.exp(rng.uniform(np.log(700), np.log(5000)))  # Points a metre of outline.
    solids = rings + ([] if len(backgrounds) else _clutter(rng, rings))
    if len(solids) > 1 and rng.random() < 0.04:  # The member has not been erected.
        solids = solids[1:]
    # A slab of a long member is seen obliquely, and from different sides by different stations.
    first = rng.uniform(0.3, np.pi / 2 - 0.3) + np.pi / 2 * rng.integers(4)
    headings = first + np.append(0, rng.uniform(0.6, 2 * np.pi - 0.6, views - 1))
    seen = [
        _look(rng, solids, heading, density * rng.uniform(0.4, 1), noise) for heading in headings
    ]
    xy = np.vstack(seen)
    shown = [
        n
        for n, ring in enumerate(rings)
        if len(xy) - len(_outside(xy, [ring], 0.002)) >= _LEAST_POINTS
    ]
    xy = np.vstack([xy, _connection(rng, rings[0], density)])
    points = np.column_stack([xy, rng.uniform(0, _THICKNESS, len(xy))])
    if rng.random() < 0.3:
        points = _directional_dropout(rng, points, rings[0])
    if rng.random() < 0.4 and len(points):
        points = points[voxel_sample(points, rng.uniform(0.003, 0.012))]
    if len(backgrounds):
        behind = _outside(backgrounds[rng.integers(len(backgrounds))], rings, 0.005)
        points = np.vstack([points, np.pad(behind, [(0, 0), (0, 1)])])
    return Slab(points, [rings[n] for n in shown], [indices[n] for n in shown])


def _insert_profiles(
    rng: np.random.Generator, classes: Sequence[str]
) -> tuple[list[np.ndarray], list[int]]:
    """Return one profile near the middle, and sometimes others round it."""
    rings, indices = [], []
    for attempt in range(1 + 3 * (rng.random() < 0.3)):
        index = int(rng.integers(len(classes)))
        section, turned = class_profile(classes[index])
        assert section is not None
        ring = turn(
            section.rings[0], np.pi / 2 * (turned + 2 * rng.integers(2)) + rng.normal(0, 0.025)
        )
        room = np.maximum(WINDOW / 2 - 0.01 - ring.max(axis=0), 0)
        ring += rng.uniform(-room, room) if attempt else rng.normal(0, 0.03, 2).clip(-room, room)
        if not any(_overlap(ring, other, _GAP) for other in rings):
            rings.append(ring)
            indices.append(index)
    return rings, indices


def _overlap(one: np.ndarray, other: np.ndarray, gap: float) -> bool:
    apart = np.maximum(one.min(axis=0) - other.max(axis=0), other.min(axis=0) - one.max(axis=0))
    return bool(apart.max() < gap)


def _outside(xy: np.ndarray, rings: list[np.ndarray], gap: float) -> np.ndarray:
    for ring in rings:
        xy = xy[((xy < ring.min(axis=0) - gap) | (xy > ring.max(axis=0) + gap)).any(axis=1)]
    return xy


def _clutter(rng: np.random.Generator, rings: list[np.ndarray]) -> list[np.ndarray]:
    """Return outlines of tubes, timbers, and a wall or deck that may touch the member."""
    low, high = rings[0].min(axis=0), rings[0].max(axis=0)
    shapes = []
    for _ in range(rng.poisson(1.2)):
        box = turn(rectangle(*rng.uniform(0.02, 0.25, 2)), rng.choice([0, rng.uniform(0, 3)]))
        shape = (
            circle(rng.choice([0.048, rng.uniform(0.02, 0.3)]), 14) if rng.random() < 0.6 else box
        )
        shapes.append(shape + rng.normal(0, 0.22, 2))
    if rng.random() < 0.3:
        axis, side = rng.integers(2), rng.choice([-1, 1])
        size, middle = (
            np.roll([0.1, rng.uniform(0.3, 2)], axis),
            (low + high) / 2 + rng.normal(0, 0.1, 2),
        )
        middle[axis] = (high if side > 0 else low)[axis] + side * (
            0.0502 + rng.choice([0, rng.uniform(0, 0.2)])
        )
        shapes.append(rectangle(*size) + middle)
    return [shape for shape in shapes if not any(_overlap(shape, ring, 0) for ring in rings)]


def _look(
    rng: np.random.Generator, solids: list[np.ndarray], heading: float, density: float, noise: float
) -> np.ndarray:
    """Return the (n, 2) points that parallel rays find, with range noise and ghost points."""
    starts = turn(np.vstack(solids), -heading).astype(np.float32)
    ends = turn(np.vstack([np.roll(ring, -1, axis=0) for ring in solids]), -heading).astype(
        np.float32
    )
    facing = ends[:, 1] < starts[:, 1] - 1e-6
    starts, ends = starts[facing], ends[facing]
    across = np.sort(rng.uniform(-0.72, 0.72, int(1.44 * density))).astype(np.float32)
    share = (across - starts[:, 1:]) / (ends[:, 1:] - starts[:, 1:])
    ranges = starts[:, :1] + share * (ends[:, :1] - starts[:, :1])
    depth = np.where((share >= 0) & (share <= 1), ranges, 9).min(axis=0)
    # Ghost points trail behind edges, where the beam also caught what lies beyond.
    jumps = np.flatnonzero(np.abs(np.diff(depth)) > 0.03)
    edges = (
        rng.choice(jumps, rng.poisson(rng.uniform(0, 0.04) * (depth < 9).sum()))
        if len(jumps)
        else jumps
    )
    near, far = (
        np.minimum(depth[edges], depth[edges + 1]),
        np.maximum(depth[edges], depth[edges + 1]),
    )
    trails = near + rng.random(len(edges)) ** 2 * np.minimum(far - near, 0.6)
    xy = np.column_stack([np.append(depth, trails), np.append(across, across[edges])])
    xy = xy[xy[:, 0] < 8]
    xy += rng.normal(0, (noise, 0.3 * noise), xy.shape) + rng.normal(0, 0.0004, 2)
    return np.vstack([turn(xy, heading), rng.uniform(-0.5, 0.5, (rng.poisson(5), 2))])


def _connection(rng: np.random.Generator, ring: np.ndarray, density: float) -> np.ndarray:
    """Return (n, 2) points of a plate across the member, or of another member that joins it."""
    low, high, kind = ring.min(axis=0), ring.max(axis=0), rng.random()
    if kind < 0.12:
        spare = rng.uniform(-0.01, 0.08, 2)
        count = int(np.prod(high - low + 2 * spare) * density * rng.uniform(1, 6))
        return rng.uniform(low - spare, high + spare, (count, 2))
    if kind < 0.3:
        axis, side = rng.integers(2), rng.choice([-1, 1])
        count = int(density * rng.uniform(0.3, 1.2))
        width = rng.uniform(0.06, 0.3)
        edges = rng.choice([-0.5, 0, 0.5], count) * width + rng.normal(0, 0.002, count)
        across = np.where(rng.random(count) < 0.6, edges, rng.uniform(-width / 2, width / 2, count))
        away = side * ((high - low)[axis] / 2 + rng.uniform(0.005, 0.6, count))
        return np.roll(np.column_stack([away, across]), axis, axis=1) + (low + high) / 2
    return np.empty((0, 2))


def _directional_dropout(
    rng: np.random.Generator, points: np.ndarray, ring: np.ndarray
) -> np.ndarray:
    """Thin out the points on one side, as something in the way does."""
    direction = turn(np.array([1.0, 0]), rng.uniform(0, 2 * np.pi))
    reach = ring @ direction
    beyond = points[:, :2] @ direction > reach.min() + rng.uniform(0.5, 0.9) * np.ptp(reach)
    return points[~beyond | (rng.random(len(points)) < rng.uniform(0.1, 0.5))]
