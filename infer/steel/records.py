"""Each member's entry in `result.json`."""

import numpy as np

from ...formats.results import Json
from ...geometry.members import Design, Member
from .checks import Gauge, Judge
from .frame import Finding
from .placement import Placement
from .portals import portal_checks

VERDICTS = ("fail", "missing", "undecided", "hidden", "pass")  # Worst first.
_MEANINGS = {"C1": "position", "C2": "lean", "C3": "bow", "C4": "level", "C5": "bow in plan"}
_STEPS = np.linspace(0, 1, 21)


def member_records(
    design: Design, findings: dict[int, Finding], placement: Placement, judge: Judge, portal: bool
) -> list[Json]:
    """Return the entries of the members in `findings`, which is by index."""
    fits = {index: f.measurement.fit for index, f in findings.items() if f.measurement}
    # One member may by chance show none of the misregistration that the whole scan has.
    along, between = np.percentile(
        [fit.unevenness for fit in fits.values()] or [(0, 0)], 60, axis=0
    )
    gauges = {
        index: Gauge(fit, (along, between), placement.error_at(design.members[index].start))
        for index, fit in fits.items()
    }
    frames = portal_checks(design.members, gauges, judge) if portal else {}
    records = []
    for index, finding in findings.items():
        member = design.members[index]
        checks = judge.member(member, gauges[index]) if index in gauges else {}
        if index in frames:
            checks["portal_frame"] = frames[index]
        records.append({"id": index + 1} | _record(member, finding, checks))
    return records


def _record(member: Member, finding: Finding, checks: dict[str, Json]) -> Json:
    found = finding.measurement
    verdict, remarks = _conclude(member, finding, checks)
    return {
        "guid": member.guid,
        "name": member.name,
        "mark": member.mark,
        "grid": member.grid,
        "role": member.role,
        "length_mm": round(1000 * member.length, 1),
        "status": finding.status,
        "verdict": verdict,
        "findings": remarks,
        "model_note": member.note,
        "design_profile": member.section.name,
        "found_profile": found and found.profile,
        "rotated": bool(found and found.turned),
        "points": finding.points,
        "coverage": round(found.coverage, 2) if found else 0.0,
        "checks": checks,
        "section_axes": member.frame[:2].round(6),
        "design_line": member.line(_STEPS[[0, -1]]).round(5),
        "built_line": found and member.line(_STEPS, found.fit.at(_STEPS)[:, :2]).round(5),
    }


def _conclude(member: Member, finding: Finding, checks: dict[str, Json]) -> tuple[str, list[str]]:
    """Return one of `VERDICTS`, and what led to it in words."""
    found = finding.measurement
    if found is None:
        if finding.status == "not_erected":
            return "missing", ["not erected: the scan shows its place empty"]
        return "hidden", ["hidden, or too little of it was scanned"]
    faults, doubts = [], []
    if not found.as_designed:
        likeliest = found.fit.faces.section.name
        guess = f"probably {likeliest}" if found.fit.is_within_rolling else "another size"
        faults.append(f"wrong profile: {found.profile or guess} instead of {member.section.name}")
    elif found.profile is None:
        doubts.append("the scan does not settle its profile")
    if found.turned:
        faults.append(
            "turned by half a turn" if found.fit.faces.quarters == 2 else "turned by a quarter turn"
        )
    for name, check in checks.items():
        if check["verdict"] != "pass" and not check["not_judged"]:
            subject = f"{_MEANINGS[name]} ({name})" if name in _MEANINGS else name.replace("_", " ")
            size = "{value_mm:.1f} ± {uncertainty_mm:.1f} mm, limit {limit_mm:.1f}".format(**check)
            if check["verdict"] == "fail":
                faults.append(f"{subject} is {size}")
            else:
                doubts.append(f"{subject} is undecided at {size}")
    return "fail" if faults else "undecided" if doubts else "pass", faults + doubts
