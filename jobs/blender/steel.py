"""Steel models and their inspection, for the scene."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ... import jobs
from ...errors import InputError
from ...formats.ifc import read_design, write_design
from ...formats.results import Json
from ...geometry.members import Design
from ...report.steel_colours import VERDICT_COLOURS
from ...synth.steel.hall import Hall, build_hall
from . import results, scans
from .scans import Source

_CHECK = "{0}: {value_mm:.1f} ± {uncertainty_mm:.1f} of {limit_mm:.1f} mm, {1}"


def design_of(path: Path | None = None, hall: Json | None = None) -> Design:
    """Return the design in an IFC file, or that of a generated hall."""
    design = read_design(path) if path else build_hall(Hall(**hall or {}))
    if not design.members:
        raise InputError(f"{path}: has no steel members")
    return design


def load(path: Path) -> Json:
    """Return an IFC file's members, in metres."""
    design = design_of(path)
    fields = "guid", "name", "mark", "grid", "role", "start", "frame", "length"
    members = [
        {name: getattr(member, name) for name in fields} | {"profile": member.section.name}
        for member in design.members
    ]
    low, high = design.ends.min(axis=0), design.ends.max(axis=0)
    return {
        "path": path.absolute(),
        "anchor": np.append((low + high)[:2] / 2, low[2]).round(3),
        "to_map": design.model_to_map,
        "members": [
            record | {"vertices": member.vertices, "faces": member.faces}
            for record, member in zip(members, design.members, strict=True)
        ],
    }


def verify(path: Path, guids: list[str]) -> None:
    """Refuse a file that lacks some of a model's members."""
    if set(guids) - {member.guid for member in design_of(path).members}:
        raise InputError(f"{path}: holds other members than the model in the scene")


def inspect(sources: list[Source], design: Json, output: Path, **options: Any) -> Json:
    """Run `jobs.steel` on scans in the scene, and return what `results.load` does."""
    first = sources[0]
    for source in sources:
        scans.verify(source)
        if source["units"] != first["units"]:
            raise InputError(f"{source['path']}: has another unit than the scans selected with it")
    with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
        ifc = design.get("path") or Path(scratch, "hall.ifc")
        if "hall" in design:
            write_design(ifc, design_of(**design))
        paths = [source["path"] for source in sources]
        result = jobs.steel(paths, ifc, output, units=first["units"], crop=first["crop"], **options)
    guids = [member["guid"] for member in result["members"]]
    return results.load(output, [source["fingerprint"] for source in sources], guids)


def describe_result(folder: Path, result: Json, guids: Collection[str]) -> Json:
    """Return a result's members and list, with its model if the scene has none of its `guids`."""
    members, model = result["members"], None
    if not {member["guid"] for member in members} & set(guids):
        copies = [Path(result["ifc"]), *sorted(folder.glob("*.ifc"))]
        model = load(next((path for path in copies if path.is_file()), copies[0]))
    ordered = sorted(members, key=lambda member: list(VERDICT_COLOURS).index(member["verdict"]))
    assessed = sum(member["status"] == "assessed" for member in members)
    summary = " ".join([f"{assessed} of {len(members)} members assessed.", *result["warnings"]])
    return {
        "model": model,
        "members": members,
        "scan_to_model": result["registration"]["scan_to_model"],
        "listing": {"findings": [_row(member) for member in ordered], "summary": summary},
    }


def _row(member: Json) -> Json:
    checks = [
        _CHECK.format(name, "not judged" if check["not_judged"] else check["verdict"], **check)
        for name, check in member["checks"].items()
        if None not in map(check.get, ("value_mm", "uncertainty_mm", "limit_mm", "verdict"))
    ]
    remarks = [text for text in member["findings"] if text.split()[0] not in member["checks"]]
    names = member["mark"] or member["name"], member["grid"], member["design_profile"]
    return {
        "label": member["id"],
        "guid": member["guid"],
        "name": " ".join(filter(None, names)),
        "value": member["verdict"],
        "verdict": member["verdict"],
        "details": "\n".join(remarks + checks),
    }
