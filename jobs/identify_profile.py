"""`asbuilt identify`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.clouds import read_cloud
from ..formats.results import Json, plain
from ..geometry.sections import SERIES, known_series, profiles_of, same_shape
from ..infer.steel.identify import LEAST_POINTS, identify_member

_CANDIDATES = 5


def identify(
    cloud: Path | str, *, units: str | None = None, series: Sequence[str] | None = None
) -> Json:
    """Name the profile of one member's cloud.

    series: those to choose from, such as ["HEA", "HEB"]; by default the whole table.

    Returns `profile` (None when unsure, with the `reason`), `same_as` (its names in other series)
    and the ranked `candidates`.
    """
    sections = profiles_of(known_series(series) if series else SERIES)
    points = read_cloud(Path(cloud), units).in_metres().points
    if len(points) < LEAST_POINTS:
        raise InputError(f"{cloud}: has {len(points)} points, and a profile needs {LEAST_POINTS}")
    identity = identify_member(points, sections)
    best = {fit.faces.section: (score, fit) for score, fit in reversed(identity.ranked)}
    ranked = sorted(best.values(), key=lambda entry: -entry[0])[:_CANDIDATES]
    candidates = [
        {
            "profile": fit.faces.section.name,
            "score": round(score - ranked[0][0], 1),
            "rms_mm": round(1000 * fit.noise, 2),
            "size_error_mm": np.roll(1000 * fit.growth, fit.faces.quarters).round(1),
        }
        for score, fit in ranked
    ]
    names = (
        []
        if identity.doubt
        else [s.name for s in sections if same_shape(s, ranked[0][1].faces.section)]
    )
    names.sort(key=lambda name: name != candidates[0]["profile"])
    return plain(
        {
            "file": cloud,
            "profile": names[0] if names else None,
            "same_as": names[1:],
            "reason": identity.doubt,
            "length_mm": round(1000 * identity.length),
            "candidates": candidates,
        }
    )
