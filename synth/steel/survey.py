"""A simulated survey of a frame: the scan, and the truth that an inspection should find."""

import numpy as np

from ...formats.results import Json
from ...geometry.cloud import Cloud
from ...geometry.members import Design
from ..scanner import Scanner, scan
from .erection import Faults, erect, plant, true_values
from .site import place_stations, site_clutter

_TENTHS = 10


def survey(
    design: Design, scanner: Scanner, stations: int, faults: Faults, rng: np.random.Generator
) -> tuple[Cloud, np.ndarray, list[Json]]:
    """Return the scan in model coordinates, each point's member id, and the truth of each member.

    A member is `visible` when at least eight tenths of its length got ten points each, and it got
    300 in all.
    """
    local, origin = design.local()
    planted = plant(local, faults, rng)
    parts = erect(local, planted, rng) + site_clutter(local, rng)
    cloud, labels = scan(parts, place_stations(local, parts, stations, rng), scanner, rng)
    on_steel = np.flatnonzero(labels)
    on_steel = on_steel[np.argsort(labels[on_steel], kind="stable")]
    groups = np.split(on_steel, np.searchsorted(labels[on_steel], np.arange(2, len(planted) + 1)))
    truth = []
    for member, pose, rows in zip(local.members, planted, groups, strict=True):
        along = member.to_local(cloud.points[rows])[:, 2]
        tenths = (np.histogram(along, _TENTHS, (0, member.length))[0] >= 10).sum()
        truth.append(
            {
                "id": len(truth) + 1,
                "guid": member.guid,
                "mark": member.mark,
                "role": member.role,
                "fault": pose.fault,
                "design_profile": member.section.name,
                "profile": pose.section.name,
                "points": len(rows),
                "visible": bool(tenths >= 8 and len(rows) >= 300),
                "values_mm": {} if pose.fault == "missing" else true_values(member, pose),
            }
        )
    cloud.points[...] += origin
    cloud.stations[...] += origin
    return cloud, labels, truth
