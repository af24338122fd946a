"""Slabs of a real scan, for synthetic sections to be composited into."""

from collections.abc import Sequence

import numpy as np

from ...geometry.cloud import spread_sample
from ...geometry.filters import voxel_sample
from ...geometry.members import Member, frame_along
from ...geometry.slabs import WINDOW

_COUNT, _MOST_POINTS = 150, 2000
_HALF_THICKNESS = 0.05


def cut_backgrounds(
    points: np.ndarray, members: Sequence[Member], rng: np.random.Generator
) -> list[np.ndarray]:
    """Return (m, 2) slabs of (n, 3) points in metres: across `members` if any, else anywhere."""
    points = spread_sample(points, 10_000_000)
    points = points[np.argsort(points[:, 0])]
    eastings = points[:, 0].copy()
    places = points[voxel_sample(points, 0.5)]  # So that the floor under a station is not favoured.
    slabs = []
    for _ in range(_COUNT):
        if members:
            member = members[rng.integers(len(members))]
            middle, frame = member.line(rng.random(1))[0], member.frame
        else:
            middle = places[rng.integers(len(places))] + rng.normal(0, 0.15, 3)
            frame = frame_along(
                np.eye(3)[2] if rng.random() < 0.5 else rng.normal(size=3) * (1, 1, 0)
            )
        near = points[slice(*np.searchsorted(eastings, middle[0] + np.array([-0.75, 0.75])))]
        local = (near - middle) @ frame.T
        inside = (np.abs(local) < (WINDOW / 2, WINDOW / 2, _HALF_THICKNESS)).all(axis=1)
        near, local = near[inside], local[inside]
        keep = np.ones(len(near), bool)
        for other in members:  # Real members would be steel without a label.
            if other.distance(middle[None])[0] < WINDOW:
                keep &= other.distance(near) > 0.04
        slabs.append(spread_sample(local[keep, :2], _MOST_POINTS).astype(np.float32))
    return slabs
