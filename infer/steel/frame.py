"""Measuring all members of a frame in a placed scan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ... import progress
from ...geometry.cloud import Cloud, spread_sample
from ...geometry.filters import inside_box
from ...geometry.levelled import apply, levelled, small_motion
from ...geometry.members import Design, Member
from ...geometry.neighbourhood import Neighbourhood
from .fit import Line
from .measure import Measurement, measure
from .rectangle import measure_by_rectangle
from .section_model import SectionModel
from .sighting import REACH, Sighting
from .visibility import Visibility

METHODS = ("model+fit", "fit", "rectangle")
_MOST_POINTS = 30_000  # Of one member: more do not make it any more exact.
_LEAST_COVERAGE = 0.35
_LEAST_STOREY = 1.5  # Metres: a level nearer than this to a column's end is its foot or head.


@dataclass(frozen=True)
class Finding:
    """What the scan shows of a member.

    status: "assessed", "not_erected" or "insufficient_data".
    views: the fraction of the length and the (n, 2) points of a few slabs, for the report.
    """

    status: str
    measurement: Measurement | None = None
    points: int = 0
    views: list[tuple[float, np.ndarray]] = field(default_factory=list)


class FrameScan:
    """Clouds in metres, placed on a design by `matrix`. Members are held near the origin."""

    def __init__(
        self,
        clouds: Sequence[Cloud],
        design: Design,
        matrix: np.ndarray,
        reach: float = REACH,
        crop: np.ndarray | None = None,
    ) -> None:
        """Keep the points within `reach` of a member that `crop` takes into the unit cube."""
        self.design, self.origin = design.local()
        self._clouds, self._matrix = clouds, levelled(shift=-self.origin) @ matrix
        self._crop = None if crop is None else crop @ np.linalg.inv(self._matrix)
        members = self.design.members
        self.index = Neighbourhood([cloud.points for cloud in clouds], self._matrix, members, reach)
        self._boxes = np.array([(m.vertices.min(axis=0), m.vertices.max(axis=0)) for m in members])
        self._unlisted = list(
            {m.section.name: m.section for m in members if not m.section.dimensions}.values()
        )
        self._instance = np.zeros(len(self.index.points), np.uint16)
        self._gap = np.full(len(self.index.points), np.inf, np.float16)
        self._deviation = np.zeros(len(self.index.points), np.float16)

    def inspect(
        self, chosen: Collection[int], method: str, model: SectionModel | None
    ) -> dict[int, Finding]:
        """Return the finding of each member whose index is `chosen`."""
        findings = {
            index: self._inspect(index, method, model)
            for index in progress.track(chosen, "Measuring members", len(chosen))
        }
        absent = [index for index, finding in findings.items() if finding.status == "not_erected"]
        if absent:
            progress.report("Tracing lines of sight")
            visibility = self._visibility()
            for index in absent:
                standing = [n for n in self._neighbours(index) if n not in absent]
                if not visibility.would_show(
                    self.design.members[index], [self.design.members[n] for n in standing]
                ):
                    findings[index] = replace(findings[index], status="insufficient_data")
        return findings

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return, for every point, its member's id and how far that is from its axis there in mm."""
        total = sum(map(len, self._clouds))
        instance, deviation = np.zeros(total, np.uint16), np.zeros(total, np.float16)
        instance[self.index.rows], deviation[self.index.rows] = self._instance, self._deviation
        return instance, deviation

    def _inspect(self, index: int, method: str, model: SectionModel | None) -> Finding:
        member = self.design.members[index]
        rows = self.index.near(member)
        if self._crop is not None:
            rows = rows[inside_box(self.index.points[rows], self._crop)]
        local = member.to_local(self.index.points[rows]).astype(np.float32)
        xy, along = local[:, :2], local[:, 2] / member.length
        half = member.section.size.max() / 2 + REACH
        inside = (np.abs(xy[:, 0]) < half) & (np.abs(xy[:, 1]) < half) & (along > 0) & (along < 1)
        rows, xy, along = rows[inside], xy[inside], along[inside]
        some = self._own_points(index, rows, along)
        line = Line(knots=storey_knots(member, self.design))
        sighting = Sighting(xy[some], along[some], line, member.length, half - 0.04)
        if method == "rectangle" and model:
            found = measure_by_rectangle(sighting, member.section, model)
        else:
            found = measure(sighting, member.section, self._unlisted, model)
        if found is None or found.coverage < _LEAST_COVERAGE:
            is_cut = (
                self._crop is not None
                and not inside_box(member.line(np.array([0.2, 0.8])), self._crop).all()
            )
            status = (
                "not_erected"
                if _is_vacant(sighting, member) and not is_cut
                else "insufficient_data"
            )
            return Finding(status, views=_views(sighting))
        gaps = found.fit.faces.distance(found.fit.straighten(xy, along))
        on = gaps < 0.003 + 3 * found.fit.noise
        own = on & (gaps < self._gap[rows])
        steps = np.linspace(0, 1, 50)
        self._instance[rows[own]], self._gap[rows[own]] = index + 1, gaps[own]
        self._deviation[rows[own]] = np.interp(
            along[own], steps, 1000 * np.hypot(*found.fit.at(steps).T[:2])
        )
        return Finding("assessed", found, int(on.sum()), _views(sighting))

    def _own_points(self, index: int, rows: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Return a shuffled choice among `rows`, without the member's very ends and its neighbours."""
        member, rng = self.design.members[index], np.random.default_rng(0)
        trim = min(0.06 / member.length, 0.08)
        some = np.flatnonzero((along > trim) & (along < 1 - trim))
        if len(some) > _MOST_POINTS:  # Thin most where the scanner stood nearest.
            stretch = (along[some] * 30).astype(int)
            some = some[rng.random(len(some)) * np.bincount(stretch)[stretch] < _MOST_POINTS / 30]
        some = rng.permutation(some)
        points = self.index.points[rows[some]]
        limit = np.minimum(member.distance(points) - 0.003, 0.05)
        doubtful = np.flatnonzero(limit > 0)
        keep = np.ones(len(some), bool)
        for other in self._neighbours(index):
            keep[
                doubtful[self.design.members[other].distance(points[doubtful]) < limit[doubtful]]
            ] = False
        return some[keep]

    def _neighbours(self, index: int) -> list[int]:
        low, high = self._boxes[index] + [[-2 * REACH], [2 * REACH]]
        touching = ((self._boxes[:, 0] < high) & (self._boxes[:, 1] > low)).all(axis=1)
        return [other for other in np.flatnonzero(touching).tolist() if other != index]

    def _visibility(self) -> Visibility:
        total = sum(map(len, self._clouds))
        share = max(4_000_000, total // 6) / total
        low, high = self._boxes[:, 0].min(axis=0) - 30, self._boxes[:, 1].max(axis=0) + 30
        parts = []
        for cloud in self._clouds:
            sample = spread_sample(cloud.points, int(share * len(cloud)) + 1)
            for chunk in np.array_split(sample, len(sample) // 500_000 + 1):
                moved = (self._matrix[:3, :3] @ chunk.T + self._matrix[:3, 3:]).astype(np.float32)
                parts.append(
                    moved[:, ((moved > low[:, None]) & (moved < high[:, None])).all(axis=0)]
                )
        # A file that was merged after registration may give one "station" that is only its origin.
        stations = np.vstack([cloud.stations for cloud in self._clouds])
        is_known = all(len(cloud.stations) for cloud in self._clouds) and stations.any()
        return Visibility(
            np.hstack(parts).T, apply(self._matrix, stations if is_known else stations[:0])
        )


def storey_knots(member: Member, design: Design) -> tuple[float, ...]:
    """Return the fractions of a column's length at which it passes through a storey."""
    if member.role != "column":
        return ()
    base, top = member.start[2], member.end[2]
    levels = [base]
    for _, level in design.storeys:
        if levels[-1] + _LEAST_STOREY < level < top - _LEAST_STOREY:
            levels.append(level)
    return tuple(float((level - base) / (top - base)) for level in levels[1:])


def common_motion(members: Sequence[Member], findings: dict[int, Finding]) -> np.ndarray:
    """Return the levelled (4, 4) transform that brings the found frame closest to its design.

    Column bases fix the plan, so that a lean which all columns share does not shift it.
    """
    found = [(members[n], f.measurement.fit) for n, f in findings.items() if f.measurement]
    by_columns = sum(member.role == "column" for member, _ in found) >= 2
    points, directions, gaps = [], [], []
    for member, fit in found:
        ends = np.array([0.0] if member.role == "column" else [0.0, 1.0])
        axes = member.frame[:2]
        if by_columns and member.role != "column":
            axes = axes[np.abs(axes[:, 2]) > 0.9]
        for point, offset in zip(
            member.line(ends), fit.at(ends)[:, :2] @ member.frame[:2], strict=True
        ):
            points += [point] * len(axes)
            directions += list(axes)
            gaps += list(-axes @ offset)
    return (
        small_motion(np.array(points), np.array(directions), np.array(gaps), 0.02)
        if gaps
        else np.eye(4)
    )


def moved_finding(finding: Finding, member: Member, motion: np.ndarray) -> Finding:
    """Return a finding as it would be with the scan moved a little further."""
    ends = np.array([member.start, member.end])
    first, last = (apply(motion, ends) - ends) @ member.frame[:2].T
    views = [(at, xy + first + at * (last - first)) for at, xy in finding.views]
    if finding.measurement is None:
        return replace(finding, views=views)
    fit = finding.measurement.fit
    assert fit.centres is not None
    pose, centres = fit.pose.copy(), fit.centres.copy()
    pose[:2, :2] += np.column_stack([(first + last) / 2, last - first])
    centres[:, 1:] += first + centres[:, :1] * (last - first)
    measurement = replace(finding.measurement, fit=replace(fit, pose=pose, centres=centres))
    return replace(finding, measurement=measurement, views=views)


def _is_vacant(sighting: Sighting, member: Member) -> bool:
    """Tell whether most of the member's place is empty, but for stray points."""
    inside = (np.abs(sighting.xy) < member.section.size / 2 + 0.03).all(axis=1)
    counts = np.bincount((sighting.along[inside] * 12).astype(int), minlength=12)
    return bool((counts > 2 + 25 * member.length / 12 * member.section.size.sum()).mean() < 0.35)


def _views(sighting: Sighting) -> list[tuple[float, np.ndarray]]:
    return [
        (at, sighting.xy[np.abs(sighting.along - at) < 0.06][:1500]) for at in (0.15, 0.5, 0.85)
    ]
