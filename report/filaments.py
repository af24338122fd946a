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
from ..infer.filaments.summary import Findings, Profile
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
_CHART_POINTS = 160  # For each line.
_FIGURES = ("height", "height_low", "height_high", "inscribed_height")


@dataclass(frozen=True)
class Section:
    """One input's part of the report. Its pictures are compressed, so many fit in memory."""

    record: Json
    unit: str
    median: float | None
    views: list[tuple[str, Markup | None]]  # Each one's overlay, and the chart of its profiles.
    heights: Markup | None
    profiles: list[Profile]


def prepare_section(findings: Findings) -> Section:
    record = findings.record
    unit = "px" if record["gsd_mm"] is None else "mm"
    measured = [f for f in record["filaments"] if f["status"] == Status.MEASURED]
    median = float(np.median([f[f"height_{unit}"] for f in measured])) if measured else None
    span = 0.3 * (median or 0)
    views = []
    for view, picture in enumerate(findings.pictures, 1):
        lines = [_line(profile) for profile in findings.profiles if profile.view == view]
        plot = chart(lines, f"Along the picture ({unit})", f"Height ({unit})", (1060, 240), span)
        views.append((data_uri(overlay(picture.image, picture.labels)), plot if lines else None))
    marks = [mark for filament in measured for mark in _marks(filament, unit)]
    heights = chart(marks, "Filament", f"Height ({unit})", y_span=span, whole_x=True)
    return Section(record, unit, median, views, heights if marks else None, findings.profiles)


def write_filament_report(folder: Path, result: Json, sections: Sequence[Section]) -> None:
    """Write report.html, filaments.csv and profiles.csv."""
    write_report(folder, "filaments.html", result, sections=sections, reasons=_REASONS, colour=_hex)
    figures = [f"{name}_{unit}" for unit in ("mm", "px") for name in _FIGURES]
    fields = ["id", "status", *figures, "measured_share"]
    rows = (
        [section.record["file"], *map(filament.get, fields), section.record["labels"]]
        for section in sections
        for filament in section.record["filaments"]
    )
    write_csv(folder / "filaments.csv", ["file", *fields, "labels"], rows)
    header = ["file", "id", "view", "x", "y", "z", "along", "height", "inscribed_height", "unit"]
    rows = (row for section in sections for row in _profile_rows(section))
    write_csv(folder / "profiles.csv", [*header, "labels"], rows)


def _profile_rows(section: Section) -> Iterator[list[Any]]:
    file, labels = section.record["file"], section.record["labels"]
    for p in section.profiles:
        known = np.isfinite(p.height)
        lengths = np.column_stack([p.along, p.height, p.inscribed])[known].round(3).tolist()
        for place, values in zip(p.position[known].round(5).tolist(), lengths, strict=True):
            yield [file, p.filament, p.view, *[*place, None][:3], *values, section.unit, labels]


def _line(profile: Profile) -> Series:
    step = len(profile.along) // _CHART_POINTS + 1
    name = f"Filament {profile.filament}"
    return Series(profile.along[::step], profile.height[::step], _hex(profile.filament), name)


def _marks(filament: Json, unit: str) -> list[Series]:
    x, colour = np.array([filament["id"]]), _hex(filament["id"])
    median, low, high = (filament[f"{name}_{unit}"] for name in _FIGURES[:3])
    return [
        Series(x.repeat(2), np.array([low, high]), colour),
        Series(x, np.array([median]), colour, f"Filament {x[0]}: {median:.2f} {unit}", "dots"),
    ]


def _hex(filament: int) -> str:
    return "#" + instance_colours(np.array(filament)).tobytes().hex()
