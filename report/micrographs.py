"""The report and the tables of an air-void analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..formats.results import Json
from ..geometry.phases import COLOURS
from ..infer.micrographs.figures import LINE_SPACING_MM, REQUIRED_TRAVERSE_MM
from .html import data_uri, write_report
from .planes import coloured, phase_overlay, reduced
from .tables import write_csv

# Each figure's name, unit and decimals.
FIGURES = {
    "air_percent": ("Air content", "%", 2),
    "micro_air_percent": ("Micro-air content, A300", "%", 2),
    "paste_percent": ("Paste content", "%", 1),
    "aggregate_percent": ("Aggregate content", "%", 1),
    "void_frequency_per_mm": ("Void frequency", "/mm", 3),
    "specific_surface_per_mm": ("Specific surface", "/mm", 1),
    "spacing_factor_mm": ("Spacing factor", "mm", 3),
}
_EXTENT = ("paste_source", "voids", "area_mm2", "traverse_mm", "traverse_long_enough")
_SIZES = ("from_um", "to_um", "chords_percent", "voids", "cumulative_air_percent")
_MANY_IMAGES, _SMALL_PX = 24, 640  # So that a report of hundreds still opens.


@dataclass(frozen=True)
class Section:
    """One input's part of the report. Its pictures are compressed, so many fit in memory."""

    record: Json
    overlay: str
    height: str | None


def prepare_section(
    record: Json, picture: np.ndarray, labels: np.ndarray, height: np.ndarray | None, among: int
) -> Section:
    """Draw one of `among` inputs. `picture` is a reduced copy of the image."""
    picture = reduced(picture, _SMALL_PX) if among > _MANY_IMAGES else picture
    relief = None
    if height is not None:
        stretched = cv2.convertScaleAbs(height, alpha=1.6)
        relief = data_uri(coloured(stretched, picture.shape, cv2.COLORMAP_BONE))
    return Section(record, data_uri(phase_overlay(picture, labels)), relief)


def write_micrograph_report(folder: Path, result: Json, sections: Sequence[Section]) -> None:
    """Write report.html, figures.csv and sizes.csv."""
    write_report(
        folder,
        "micrographs.html",
        result,
        sections=sections,
        figures=FIGURES,
        colours={name: "#" + bytes(rgb).hex() for name, rgb in COLOURS.items() if name != "paste"},
        required=REQUIRED_TRAVERSE_MM,
        spacing=LINE_SPACING_MM,
    )
    records = [*result["inputs"], {"file": "(pooled)", "labels": None} | result["pooled"]]
    header = [column for name in FIGURES for column in (name, f"{name}_uncertainty")]
    rows = (
        [
            record["file"],
            *(value for name in FIGURES for value in (record[name], record["uncertainty"][name])),
            *map(record.get, (*_EXTENT, "labels")),
        ]
        for record in records
    )
    write_csv(folder / "figures.csv", ["file", *header, *_EXTENT, "labels"], rows)
    rows = (
        [r["file"], *map(s.get, _SIZES), r["labels"]] for r in records for s in r["sizes"] or ()
    )
    write_csv(folder / "sizes.csv", ["file", *_SIZES, "labels"], rows)
