"""The report and the tables of a filament inspection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from ..formats.results import Json
from ..geometry.palette import instance_colours
from ..infer.filaments.heights import Status
from ..infer.filaments.summary import FIGURES, Picture, Profile, Summary
from .charts import Series, chart
from .html import data_uri, write_report
from .pictures import overlay
from .tables import write_csv

_REASONS = {
    Status.MEASURED: "",
    Status.CUT: "cut by the frame or the edge of the scan",
    Status.NOZZLE: "still leaving the nozzle",
    Status.TOP_FACE: "its top face is in view",
    Status.UNCLEAR: "too little of its seams shows",
    Status.COARSE: "the points are too far apart",
}
_PLANNED = ("layer", "planned_height_mm", "deviation_mm", "accumulated_error_mm", "verdict")
_CHART_POINTS = 150  # On each line.
_CHART_LINES = 60
_ROW_PX = 1200
_GREY = "#6b7280"


@dataclass(frozen=True)
class Section:
    """One input's part of the report. Its pictures are compressed, so many fit in memory."""

    record: Json
    quantity: str
    unit: str
    views: list[tuple[str, Markup | None]]  # Each one's overlay, and the chart of its profiles.
    close_ups: list[str]
    heights: Markup | None
    errors: Markup | None
    profiles: list[Profile]


def prepare_section(record: Json, summary: Summary, quantity: str) -> Section:
    """quantity: "height" or "width"."""
    unit = "px" if record["gsd_mm"] is None else "mm"
    key, axis = f"{quantity}_{unit}", f"{quantity.title()} ({unit})"
    span = 0.3 * (record[f"median_{key}"] or 0)
    views = []
    for view, picture in enumerate(summary.pictures, 1):
        profiles = [profile for profile in summary.profiles if profile.view == view]
        lines = [_line(profile) for profile in profiles[:: len(profiles) // _CHART_LINES + 1]]
        plot = chart(lines, f"Along the picture ({unit})", axis, (1060, 220), span)
        views.append((data_uri(_folded(picture)), plot if lines else None))
    filaments = record["filaments"]
    marks = [mark for f in filaments if f[key] is not None for mark in _marks(f, quantity, unit)]
    planned = [_series(filaments, "planned_height_mm", _GREY, "dashed")] if record["plan"] else []
    heights = chart(planned + marks, "Filament", axis, y_span=span, whole_x=True) if marks else None
    close_ups = [data_uri(picture) for picture in summary.close_ups]
    return Section(
        record, quantity, unit, views, close_ups, heights, _errors(record), summary.profiles
    )


def write_filament_report(folder: Path, result: Json, sections: Sequence[Section]) -> None:
    """Write report.html, filaments.csv, profiles.csv and defects.csv."""
    write_report(folder, "filaments.html", result, sections=sections, reasons=_REASONS, colour=_hex)
    quantity, records = sections[0].quantity, [section.record for section in sections]
    figures = [f"{name.format(quantity)}_{unit}" for unit in ("mm", "px") for name in FIGURES]
    fields = ["id", "status", *figures, "measured_share", "broken"]
    fields += _PLANNED if quantity == "height" else ()
    rows = ([r["file"], *map(f.get, fields), r["labels"]] for r in records for f in r["filaments"])
    write_csv(folder / "filaments.csv", ["file", *fields, "labels"], rows)

    header = ["file", "id", "view", *"xyz", "along", quantity, f"inscribed_{quantity}", "unit"]
    rows = (row for section in sections for row in _profile_rows(section))
    write_csv(folder / "profiles.csv", [*header, "labels"], rows)

    fields = ["kind", "filament", "extent_mm", "extent_px"]
    rows = (
        [r["file"], *map(defect.get, fields), *[*defect["position"], None][:3], r["labels"]]
        for r in records
        for defect in r["defects"]
    )
    write_csv(folder / "defects.csv", ["file", *fields, *"xyz", "labels"], rows)


def _folded(picture: Picture) -> np.ndarray:
    """Return the overlay, with a long wall cut into rows so that its layers stay legible."""
    height, width = picture.labels.shape
    count = max(min(round(width / _ROW_PX), int((width / height) ** 0.5)), 1)
    step = width // count
    cuts = [np.s_[:, start : start + step] for start in range(0, step * count, step)]
    rows = [overlay(picture.image[cut], picture.labels[cut]) for cut in cuts]
    return np.vstack([np.pad(row, [(8, 0), (0, 0), (0, 0)], constant_values=255) for row in rows])[
        8:
    ]


def _profile_rows(section: Section) -> Iterator[list[Any]]:
    file, labels = section.record["file"], section.record["labels"]
    for p in section.profiles:
        known = np.isfinite(p.height)
        lengths = np.column_stack([p.along, p.height, p.inscribed])[known].round(3).tolist()
        for place, values in zip(p.position[known].round(5).tolist(), lengths, strict=True):
            yield [file, p.filament, p.view, *[*place, None][:3], *values, section.unit, labels]


def _errors(record: Json) -> Markup | None:
    if not record["plan"] or record["plan"]["accumulated_error_mm"] is None:
        return None
    line = _series(record["filaments"], "accumulated_error_mm", "#2563eb", "line")
    limit = record["plan"]["total_tolerance_mm"]
    limits = [
        Series(line.x[[0, -1]], np.full(2, y), _GREY, "Limit", "dashed") for y in (-limit, limit)
    ]
    return chart([*limits, line], "Filament", "Accumulated error (mm)", whole_x=True)


def _series(filaments: Sequence[Json], key: str, colour: str, style: str) -> Series:
    x, y = (
        np.array([(filament["id"], filament[key]) for filament in filaments], float)
        .reshape(-1, 2)
        .T
    )
    return Series(x, y, colour, "", style)


def _line(profile: Profile) -> Series:
    step = len(profile.along) // _CHART_POINTS + 1
    name = f"Filament {profile.filament}"
    return Series(profile.along[::step], profile.height[::step], _hex(profile.filament), name)


def _marks(filament: Json, quantity: str, unit: str) -> list[Series]:
    x, colour = np.array([filament["id"]]), _hex(filament["id"])
    median, low, high = (filament[f"{name.format(quantity)}_{unit}"] for name in FIGURES[:3])
    return [
        Series(x.repeat(2), np.array([low, high]), colour),
        Series(x, np.array([median]), colour, f"Filament {x[0]}: {median:.2f} {unit}", "dots"),
    ]


def _hex(filament: int) -> str:
    return "#" + instance_colours(np.array(filament)).tobytes().hex()
