"""Labelled sections: slabs of simulated scans, seen along the member. Lengths are metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from ...errors import InputError
from ...formats.datasets import Sample, renumber
from ...geometry.filters import voxel_sample
from ...geometry.section_masks import section_mask
from ...geometry.sections import circle, rectangle, turn
from ...geometry.slabs import WINDOW, class_profile, draw_points
from .recipe import DEFAULT, ScanRecipe, SlabRecipe, SteelRecipe

_THICKNESS = 0.1
_LEAST_POINTS = 40  # A profile with fewer is hidden, and gets no label.
_MOST_DRAWS = 500
_GAP = 0.03  # Between two profiles in one image.


@dataclass(frozen=True)
class Slab:
    """points: (n, 3), with z along the member.

    rings, classes, seen: each profile's (k, 2) outline, class, and share of outline with points.
    """

    points: np.ndarray
    rings: list[np.ndarray]
    classes: list[int]
    seen: list[float]


def section_samples(
    rng: np.random.Generator,
    count: int,
    classes: Sequence[str],
    size: int,
    backgrounds: Sequence[np.ndarray] = (),
    recipe: SteelRecipe = DEFAULT,
) -> list[Sample]:
    """Return images of random slabs, each in one of the (n, 2) `backgrounds` if there are any."""
    return [draw(random_slab(rng, classes, backgrounds, recipe=recipe), size) for _ in range(count)]


def draw(slab: Slab, size: int) -> Sample:
    ids = np.zeros((size, size), np.uint16)
    for number, ring in enumerate(slab.rings, 1):
        ids[section_mask(ring, size)] = number
    mask, present = renumber(ids)
    image, classes = draw_points(slab.points[:, :2], size), [slab.classes[n - 1] for n in present]
    return Sample(image, mask, classes, mm_per_px=1000 * WINDOW / size)


def random_slab(
    rng: np.random.Generator,
    classes: Sequence[str],
    backgrounds: Sequence[np.ndarray] = (),
    noise: float | None = None,
    views: int | None = None,
    recipe: SteelRecipe = DEFAULT,
) -> Slab:
    """Return a slab with connections, clutter and the five augmentations.

    noise, views: the range noise and the number of stations, which are otherwise random.
    A slab is drawn again if too little of a profile shows for anyone to name it.
    """
    for _ in range(_MOST_DRAWS):
        slab = _any_slab(rng, classes, backgrounds, noise, views, recipe)
        if min(slab.seen, default=1) >= recipe.scan.least_seen:
            return slab
    raise InputError("the recipe's scans show less of a profile than its scan.least_seen")


def _any_slab(
    rng: np.random.Generator,
    classes: Sequence[str],
    backgrounds: Sequence[np.ndarray],
    noise: float | None,
    views: int | None,
    recipe: SteelRecipe,
) -> Slab:
    scan, slab = recipe.scan, recipe.slab
    noise = scan.noise_mm.draw(rng) / 1000 if noise is None else noise
    views = views or round(scan.stations[int(rng.random() * len(scan.stations))])
    rings, indices = _insert_profiles(rng, classes, slab)
    density = scan.density.draw(rng)
    solids = rings + ([] if len(backgrounds) else _clutter(rng, rings, slab))
    if len(solids) > 1 and rng.random() < slab.missing_chance:
        solids = solids[1:]
    # A slab of a long member is seen obliquely, and from different sides by different stations.
    first = rng.uniform(0.3, np.pi / 2 - 0.3) + np.pi / 2 * rng.integers(4)
    headings = first + np.append(0, rng.uniform(0.6, 2 * np.pi - 0.6, views - 1))
    looks = [
        _look(rng, solids, heading, density * rng.uniform(0.4, 1), noise, scan)
        for heading in headings
    ]
    xy = np.vstack(looks)
    shown = [
        n
        for n, ring in enumerate(rings)
        if len(xy) - len(_outside(xy, [ring], 0.002)) >= _LEAST_POINTS
    ]
    xy = np.vstack([xy, _connection(rng, rings[0], density, slab)])
    points = np.column_stack([xy, rng.uniform(0, _THICKNESS, len(xy))])
    if rng.random() < scan.dropout_chance:
        points = _directional_dropout(rng, points, rings[0], scan)
    if rng.random() < scan.voxel_chance and len(points):
        points = points[voxel_sample(points, scan.voxel_mm.draw(rng) / 1000)]
    seen = [_share_seen(points[:, :2], rings[n]) for n in shown]
    if len(backgrounds):
        behind = _outside(backgrounds[rng.integers(len(backgrounds))], rings, 0.005)
        points = np.vstack([points, np.pad(behind, [(0, 0), (0, 1)])])
    return Slab(points, [rings[n] for n in shown], [indices[n] for n in shown], seen)


def _share_seen(xy: np.ndarray, ring: np.ndarray) -> float:
    """Return the share of an outline's stretches, of 15 mm, that have a point on their own side."""
    outline = shapely.LinearRing(ring)
    near = xy[((xy > ring.min(axis=0) - 0.005) & (xy < ring.max(axis=0) + 0.005)).all(axis=1)]
    spots = shapely.points(near[:: len(near) // 600 + 1])
    places = shapely.line_locate_point(outline, spots[shapely.dwithin(outline, spots, 0.002)])
    return len(np.unique(places // 0.015)) * 0.015 / outline.length


def _insert_profiles(
    rng: np.random.Generator, classes: Sequence[str], recipe: SlabRecipe
) -> tuple[list[np.ndarray], list[int]]:
    """Return one profile near the middle, and sometimes others round it."""
    rings, indices = [], []
    for attempt in range(1 + 3 * (rng.random() < recipe.others_chance)):
        index = int(rng.integers(len(classes)))
        section, turned = class_profile(classes[index])
        assert section is not None
        ring = turn(
            section.rings[0],
            np.pi / 2 * (turned + 2 * rng.integers(2)) + rng.normal(0, recipe.roll_rad),
        )
        room = np.maximum(WINDOW / 2 - 0.01 - ring.max(axis=0), 0)
        spread = recipe.offset_mm / 1000
        ring += rng.uniform(-room, room) if attempt else rng.normal(0, spread, 2).clip(-room, room)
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


def _clutter(
    rng: np.random.Generator, rings: list[np.ndarray], recipe: SlabRecipe
) -> list[np.ndarray]:
    """Return outlines of tubes, timbers, and a wall or deck that may touch the member."""
    low, high = rings[0].min(axis=0), rings[0].max(axis=0)
    shapes = []
    for _ in range(rng.poisson(recipe.clutter)):
        box = turn(rectangle(*rng.uniform(0.02, 0.25, 2)), rng.choice([0, rng.uniform(0, 3)]))
        shape = (
            circle(rng.choice([0.048, rng.uniform(0.02, 0.3)]), 14) if rng.random() < 0.6 else box
        )
        shapes.append(shape + rng.normal(0, 0.22, 2))
    if rng.random() < recipe.wall_chance:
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
    rng: np.random.Generator,
    solids: list[np.ndarray],
    heading: float,
    density: float,
    noise: float,
    recipe: ScanRecipe,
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
        rng.choice(jumps, rng.poisson(recipe.ghosts.draw(rng) * (depth < 9).sum()))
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
    return np.vstack([turn(xy, heading), rng.uniform(-0.5, 0.5, (rng.poisson(recipe.strays), 2))])


def _connection(
    rng: np.random.Generator, ring: np.ndarray, density: float, recipe: SlabRecipe
) -> np.ndarray:
    """Return (n, 2) points of a plate across the member, or of another member that joins it."""
    low, high, kind = ring.min(axis=0), ring.max(axis=0), rng.random()
    if kind < recipe.plate_chance:
        spare = rng.uniform(-0.01, 0.08, 2)
        count = int(np.prod(high - low + 2 * spare) * density * rng.uniform(1, 6))
        return rng.uniform(low - spare, high + spare, (count, 2))
    if kind < recipe.plate_chance + recipe.joint_chance:
        axis, side = rng.integers(2), rng.choice([-1, 1])
        count = int(density * rng.uniform(0.3, 1.2))
        width = rng.uniform(0.06, 0.3)
        edges = rng.choice([-0.5, 0, 0.5], count) * width + rng.normal(0, 0.002, count)
        across = np.where(rng.random(count) < 0.6, edges, rng.uniform(-width / 2, width / 2, count))
        away = side * ((high - low)[axis] / 2 + rng.uniform(0.005, 0.6, count))
        return np.roll(np.column_stack([away, across]), axis, axis=1) + (low + high) / 2
    return np.empty((0, 2))


def _directional_dropout(
    rng: np.random.Generator, points: np.ndarray, ring: np.ndarray, recipe: ScanRecipe
) -> np.ndarray:
    """Thin out the points on one side, as something in the way does."""
    direction = turn(np.array([1.0, 0]), rng.uniform(0, 2 * np.pi))
    reach = ring @ direction
    beyond = points[:, :2] @ direction > reach.min() + rng.uniform(0.5, 0.9) * np.ptp(reach)
    return points[~beyond | (rng.random(len(points)) < recipe.dropout_kept.draw(rng))]
