"""The steel inspection's report, tables, BCF issues and IFC properties."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.results import Json
from ..formats.tolerances import Tolerance
from ..geometry.members import Design
from ..infer.steel.frame import Finding
from ..infer.steel.records import VERDICTS
from .bcf import Issue, write_bcf
from .html import data_uri, write_report
from .steel_colours import VERDICT_COLOURS
from .steel_pictures import X_COLOUR, Y_COLOUR, centre_line, overlay, plan, title
from .tables import write_csv

PROPERTY_SET = "Asbuilt_Inspection"
_NAMING = ("id", "guid", "mark", "grid", "role")
_MEMBER = (*_NAMING, "length_mm", "status", "verdict", "design_profile", "found_profile", "rotated")
_CHECK = (
    "value_mm",
    "limit_mm",
    "uncertainty_mm",
    "verdict",
    "x_mm",
    "y_mm",
    "signed_mm",
    "not_judged",
)


def write_steel_report(
    folder: Path,
    result: Json,
    design: Design,
    findings: Mapping[int, Finding],
    tolerances: Mapping[str, Tolerance],
) -> None:
    """Write `report.html`, `members.csv`, `checks.csv` and `issues.bcf`."""
    records = result["members"]
    rows = (
        [*(record[key] for key in _MEMBER), "; ".join(record["findings"])] for record in records
    )
    write_csv(folder / "members.csv", [*_MEMBER, "findings"], rows)
    rows = (
        [*(record[key] for key in _NAMING), name, *map(check.get, _CHECK)]
        for record in records
        for name, check in record["checks"].items()
    )
    write_csv(folder / "checks.csv", [*_NAMING, "check", *_CHECK], rows)
    worst_first = sorted(records, key=lambda r: (VERDICTS.index(r["verdict"]), -_use_of_limit(r)))
    issues = [_issue(record) for record in worst_first if record["verdict"] in ("fail", "missing")]
    write_bcf(folder / "issues.bcf", Path(result["ifc"]).stem, issues)
    used = {check["tolerance"] for record in records for check in record["checks"].values()}
    write_report(
        folder,
        "steel.html",
        result,
        subject=Path(result["ifc"]).name,
        scans=[Path(scan["file"]).name for scan in result["inputs"]],
        plan=plan(design, records),
        members=[
            _illustrated(record, design, findings[record["id"] - 1]) for record in worst_first
        ],
        tolerances={name: tolerance for name, tolerance in tolerances.items() if name in used},
        colours=VERDICT_COLOURS | {"x": X_COLOUR, "y": Y_COLOUR},
    )


def ifc_properties(record: Json) -> dict[str, Any]:
    """Return a member's property set."""
    values = {
        "Status": record["status"],
        "Verdict": record["verdict"],
        "Findings": "; ".join(record["findings"]) or None,
        "DesignProfile": record["design_profile"],
        "FoundProfile": record["found_profile"],
        "Rotated": record["rotated"],
    }
    for name, check in record["checks"].items():
        values |= {f"{name}_{key}": check[key] for key in _CHECK[:4]}
    return values


def _use_of_limit(record: Json) -> float:
    """Return the largest share of a limit that a member takes; a wrong member exceeds all."""
    if record["rotated"] or record["found_profile"] not in (None, record["design_profile"]):
        return np.inf
    judged = [check for check in record["checks"].values() if not check["not_judged"]]
    return max((check["value_mm"] / check["limit_mm"] for check in judged), default=0.0)


def _issue(record: Json) -> Issue:
    heading = f"{title(record)}: {record['findings'][0]}"
    text = "\n".join([f"{record['design_profile']} {record['role']}", *record["findings"]])
    return Issue(heading, text, record["guid"], np.array(record["design_line"]))


def _illustrated(record: Json, design: Design, finding: Finding) -> Json:
    member = design.members[record["id"] - 1]
    fit = finding.measurement.fit if finding.measurement else None
    sections = [
        (along * member.length, data_uri(overlay(member, fit, along, xy), ".png"))
        for along, xy in finding.views
    ]
    return record | {
        "title": title(record),
        "chart": fit and centre_line(member, fit),
        "sections": sections,
    }
