"""The whole steel inspection of a placed scan, from points to verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...formats.results import Json
from ...formats.tolerances import Tolerance
from ...geometry.levelled import apply, levelled
from ...geometry.members import Design
from .checks import Judge
from .frame import Finding, FrameScan, common_motion, moved_finding
from .methods import Measuring
from .placement import AmbiguousError, Placement, PlacementError
from .records import member_records

_MOST_TIED, _MOST_MEMBERS_TIED = 3, 150  # More would only delay the refusal.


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


def break_tie(
    tie: AmbiguousError, scan_at: Callable[[Placement], FrameScan], count: int, measuring: Measuring
) -> Placement:
    """Return the one placement under which clearly more of the `count` members are as designed."""
    if len(tie.placements) > _MOST_TIED or count > _MOST_MEMBERS_TIED:
        raise tie
    scores = [
        sum(_found_and_right(scan_at(placement).inspect(range(count), measuring)))
        for placement in tie.placements
    ]
    *_, second, first = sorted(scores)
    if first - second < max(4, 0.06 * first):
        raise tie
    return tie.placements[scores.index(first)]


def _found_and_right(findings: dict[int, Finding]) -> tuple[int, int]:
    found = [finding.measurement for finding in findings.values() if finding.measurement]
    return len(found), sum(member.as_designed and not member.turned for member in found)


def _check_profiles(findings: dict[int, Finding]) -> None:
    found, right = _found_and_right(findings)
    if len(findings) > 3 and (right < 3 or right <= 0.5 * found):
        raise PlacementError(
            f"does not fit the model: only {right} of the {found} members found have the right "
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
