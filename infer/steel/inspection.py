"""The whole steel inspection of a placed scan, from points to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...formats.results import Json
from ...formats.tolerances import Tolerance
from ...geometry.levelled import apply, levelled
from ...geometry.members import Design
from .checks import Judge
from .frame import Finding, FrameScan, common_motion, moved_finding
from .methods import Measuring
from .placement import Placement, PlacementError
from .records import member_records


@dataclass(frozen=True)
class Rules:
    """What the members are judged by."""

    tolerances: dict[str, Tolerance]
    portal: bool = False
    accept_best_fit: bool = False


@dataclass(frozen=True)
class Inspection:
    """findings: by member index. frame_shift: (3,) metres by which the frame as a whole is off."""

    placement: Placement
    findings: dict[int, Finding]
    records: list[Json]
    frame_shift: np.ndarray


def inspect_frame(
    scan: FrameScan,
    design: Design,
    placement: Placement,
    rules: Rules,
    chosen: Sequence[int],
    measuring: Measuring,
) -> Inspection:
    """Measure and judge the members whose indices are `chosen`."""
    findings = scan.inspect(chosen, measuring)
    members = scan.design.members
    motion = common_motion(members, findings)
    if placement.method == "best_fit":
        _check_profiles(findings)
        findings = {
            n: moved_finding(finding, members[n], motion) for n, finding in findings.items()
        }
        placement = _refitted(placement, design, findings, scan.origin, motion)
        motion = np.eye(4)
    surveyed = placement.method != "best_fit" or rules.accept_best_fit
    judge = Judge(rules.tolerances, rules.portal, surveyed)
    records = member_records(design, findings, placement, judge, rules.portal)
    return Inspection(placement, findings, records, -apply(motion, np.zeros(3)))


def _check_profiles(findings: dict[int, Finding]) -> None:
    found = [finding.measurement for finding in findings.values() if finding.measurement]
    right = sum(measurement.as_designed and not measurement.turned for measurement in found)
    if len(findings) > 3 and right < 0.6 * max(len(found), 1):
        raise PlacementError(
            f"does not fit the model: only {right} of the {len(found)} members found have the right "
            "profile; check that it is this building, and give --control-points"
        )


def _refitted(
    placement: Placement,
    design: Design,
    findings: dict[int, Finding],
    origin: np.ndarray,
    motion: np.ndarray,
) -> Placement:
    """Return the best fit moved onto the column bases, which are then its anchors."""
    matrix = levelled(shift=origin) @ motion @ levelled(shift=-origin) @ placement.matrix
    columns = [
        (design.members[index].start, finding.measurement.fit.at(np.zeros(1))[0, :2])
        for index, finding in findings.items()
        if finding.measurement and design.members[index].role == "column"
    ]
    if not columns:
        return replace(placement, matrix=matrix)
    bases, offsets = map(np.array, zip(*columns, strict=True))
    details = {"rms_mm": round(1000 * float(np.sqrt(np.square(offsets).sum(axis=1).mean())), 2)}
    return Placement(matrix, "best_fit", bases, 1.48 * float(np.median(np.abs(offsets))), details)
