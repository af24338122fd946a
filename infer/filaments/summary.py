"""From filaments to the figures of a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...formats.results import Json
from .heights import Filament, Status
from .photos import Picture

_PROFILE_STEP = 6  # Samples of a filament for each row of its profile: a quarter of a pitch.


@dataclass(frozen=True)
class Profile:
    """A filament's heights in one view, in millimetres, or in pixels for a photo without a scale.

    position: (n, 2) pixels or (n, 3) in the cloud's own coordinates. The others are (n,).
    """

    filament: int
    view: int
    position: np.ndarray
    along: np.ndarray
    height: np.ndarray
    inscribed: np.ndarray


@dataclass(frozen=True)
class Findings:
    """What one input showed: its entry in result.json, and the pictures and profiles behind it."""

    record: Json
    pictures: list[Picture]
    profiles: list[Profile]


def summarise(
    views: Sequence[Sequence[Filament]],
    ids: Sequence[Sequence[int] | np.ndarray],
    to_mm: float | None,
    unit: float | None,
) -> tuple[list[Json], list[Profile]]:
    """Return the record of each layer, lowest first, and the profiles.

    ids: for each view, the layer of each of its filaments.
    to_mm: millimetres in the filaments' unit of length, if known.
    unit: metres in a cloud's own unit, or None for a photo.
    """
    layers: dict[int, list[Filament]] = {}
    profiles = []
    for view, (filaments, numbers) in enumerate(zip(views, ids, strict=True), 1):
        for filament, number in zip(filaments, map(int, numbers), strict=True):
            layers.setdefault(number, []).append(filament)
            if filament.status == Status.MEASURED:
                lengths = np.array([filament.along, filament.height, filament.inscribed])
                position = filament.centre[::_PROFILE_STEP] / (unit or 1)
                sampled = lengths[:, ::_PROFILE_STEP] * (to_mm or 1)
                profiles.append(Profile(number, view, position, *sampled))
    records = [{"id": n} | _layer(layers[n], to_mm, unit) for n in sorted(layers)]
    return records, profiles


def _layer(parts: list[Filament], to_mm: float | None, unit: float | None) -> Json:
    statuses = [part.status for part in sorted(parts, key=lambda part: -len(part.along))]
    status = next((s for s in (Status.NOZZLE, Status.MEASURED) if s in statuses), statuses[0])
    height = np.concatenate([part.height for part in parts])
    known = np.isfinite(height) & (status == Status.MEASURED)
    figures = dict.fromkeys(("height", "height_low", "height_high", "inscribed_height"), np.nan)
    if known.any():
        inscribed = np.concatenate([part.inscribed for part in parts])[known]
        values = *np.quantile(height[known], [0.5, 0.05, 0.95]), np.median(inscribed)
        figures = dict(zip(figures, map(float, values), strict=True))
    scales = {"mm": to_mm or np.nan} | ({"px": 1.0} if unit is None else {})
    longest = max(parts, key=lambda part: len(part.along))
    return {
        "status": status.value,
        **{f"{k}_{u}": round(v * f, 3) for u, f in scales.items() for k, v in figures.items()},
        "measured_share": round(float(known.mean()), 3),
        "position": (longest.centre[len(longest.centre) // 2] / (unit or 1)).round(5),
    }
