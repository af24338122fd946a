"""The results of a filament inspection as property sets of the printed elements."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ifcopenshell

from ...errors import InputError
from ..results import Json
from .writing import write_with_properties

_SET = "Asbuilt_Filaments"


def find_element(model: ifcopenshell.file, path: Path, wanted: str | None, stem: str) -> str:
    """Return the GUID of the element that an input shows.

    That is the one called `wanted`; else the one named as the input's `stem`, or the only wall.
    """
    elements = [e for e in model.by_type("IfcElement") if not e.is_a("IfcFeatureElement")]
    name = (wanted or stem).casefold()
    named = [e for e in elements if wanted == e.GlobalId or (e.Name or "").casefold() == name]
    walls = [e for e in elements if e.is_a("IfcWall")]
    for candidates in [named] if wanted else [named, walls or elements]:
        if len(candidates) == 1:
            return candidates[0].GlobalId
    if wanted:
        raise InputError(f'{path}: has {len(named)} elements called "{wanted}"; give one\'s GUID')
    raise InputError(f"{path}: has {len(elements)} elements; say which was printed with --element")


def write_print_results(
    model: ifcopenshell.file, path: Path, guids: Sequence[str], records: Sequence[Json]
) -> None:
    """Write `model` with a property set for each input. An element's second is numbered _2."""
    sets: dict[str, dict[str, Json]] = {}
    taken: Counter[str] = Counter()
    for guid, record in zip(guids, records, strict=True):
        taken[guid] += 1
        name = _SET if taken[guid] == 1 else f"{_SET}_{taken[guid]}"
        sets.setdefault(name, {})[guid] = _properties(record)
    for name, properties in sets.items():
        write_with_properties(model, path, name, properties)


def _properties(record: Json) -> dict[str, Any]:
    plan, kinds = record["plan"] or {}, Counter(defect["kind"] for defect in record["defects"])
    values = {
        "Source": record["file"],
        "Verdict": record["verdict"],
        "Filaments": len(record["filaments"]),
        "MedianHeight_mm": record.get("median_height_mm"),
        "MedianWidth_mm": record.get("median_width_mm"),
        "Breaks": kinds["break"],
        "OtherDefects": kinds.total() - kinds["break"],
        "PlannedHeight_mm": plan.get("layer_height_mm"),
        "MeanDeviation_mm": plan.get("mean_deviation_mm"),
        "AccumulatedError_mm": plan.get("accumulated_error_mm"),
        "NextNozzleHeight_mm": plan.get("next_nozzle_height_mm"),
    }
    for filament in record["filaments"]:
        for key in ("height", "width", "deviation"):
            values[f"Filament{filament['id']:03d}_{key.title()}_mm"] = filament.get(f"{key}_mm")
    return values
