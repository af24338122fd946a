"""Measuring all members of a frame in a placed scan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ... import progress
from ...geometry.cloud import Cloud
from ...geometry.filters import inside_box
from ...geometry.levelled import apply, levelled, small_motion
from ...geometry.members import Design, Member
from ...geometry.neighbourhood import Neighbourhood
from .measure import Measurement
from .methods import Measuring, Task
from .pose import Line
from .sighting import REACH, Sighting, within
from .visibility import Visibility

_MOST_POINTS = 30_000  # Of one member: more do not make it any more exact.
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


class _OnDemand(Sequence[Task]):
    """Tasks that are made only when a worker is free, so that few are held at a time."""

    def __init__(self, make: Callable[[int], Task], indices: Sequence[int]) -> None:
        self._make, self._indices = make, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, place: Any) -> Any:
        return self._make(self._indices[place])

    def __iter__(self) -> Iterator[Task]:
        return map(self._make, self._indices)


class FrameScan:
    """Clouds placed on a design by a `matrix` that acts on metres. It is held near the origin."""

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
        self._matrices = [self._matrix * (*[cloud.unit] * 3, 1) for cloud in clouds]
        points = [cloud.points for cloud in clouds]
        self.index = Neighbourhood(points, self._matrices, members, reach)
        self._boxes = np.array([(m.vertices.min(axis=0), m.vertices.max(axis=0)) for m in members])
        self._unlisted = list(
            {m.section.name: m.section for m in members if not m.section.dimensions}.values()
        )
        self._instance = np.zeros(len(self.index.points), np.uint16)
        self._gap = np.full(len(self.index.points), np.inf, np.float16)
        self._deviation = np.zeros(len(self.index.points), np.float16)

    def inspect(self, chosen: Sequence[int], measuring: Measuring) -> dict[int, Finding]:
        """Return the finding of each member whose index is `chosen`."""
        waiting: dict[int, Sighting] = {}

        def task(index: int) -> Task:
            waiting[index] = self._sighting(index)
            return waiting[index], self.design.members[index].section, self._unlisted

        measured = progress.track(
            measuring(_OnDemand(task, chosen)), "Measuring members", len(chosen)
        )
        findings = {
            index: self._conclude(index, waiting.pop(index), found)
            for found, index in zip(measured, chosen, strict=True)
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
        """Return each point's member id, and how far that member is off its axis there in mm."""
        total = sum(map(len, self._clouds))
        instance, deviation = np.zeros(total, np.uint16), np.zeros(total, np.float16)
        instance[self.index.rows], deviation[self.index.rows] = self._instance, self._deviation
        return instance, deviation

    def _window(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rows of the points round a member, and their places across and along it."""
        member = self.design.members[index]
        rows = self.index.near(member)
        if self._crop is not None:
            rows = rows[inside_box(self.index.points[rows], self._crop)]
        local = member.to_local(self.index.points[rows]).astype(np.float32)
        xy, along = local[:, :2], local[:, 2] / member.length
        half = np.full(2, member.section.size.max() / 2 + REACH)
        inside = within(xy, half) & (along > 0) & (along < 1)
        return rows[inside], xy[inside], along[inside]

    def _sighting(self, index: int) -> Sighting:
        member, (rows, xy, along) = self.design.members[index], self._window(index)
        some, line = (
            self._own_points(index, rows, along),
            Line(False, storey_knots(member, self.design), member.length),
        )
        window = member.section.size.max() / 2 + REACH - 0.04
        return Sighting(xy[some], along[some], line, window)

    def _conclude(self, index: int, sighting: Sighting, found: Measurement | None) -> Finding:
        """Return a member's finding, and label its points."""
        member = self.design.members[index]
        if found is None:
            middle = member.line(np.array([0.2, 0.8]))
            is_cut = self._crop is not None and not inside_box(middle, self._crop).all()
            is_gone = _is_vacant(sighting, member) and not is_cut
            return Finding(
                "not_erected" if is_gone else "insufficient_data", views=_views(sighting)
            )
        rows, xy, along = self._window(index)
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
        """Return a shuffled choice among `rows`, without the member's ends and its neighbours."""
        member, rng = self.design.members[index], np.random.default_rng(0)
        trim = min(0.06 / member.length, 0.08)
        some = np.flatnonzero((along > trim) & (along < 1 - trim))
        if len(some) > _MOST_POINTS:  # Thin most where the scanner stood nearest.
            stretch = (along[some] * 30).astype(int)
            some = some[rng.random(len(some)) * np.bincount(stretch)[stretch] < _MOST_POINTS / 30]
        some = rng.permutation(some)
        points, keep = self.index.points[rows[some]], np.ones(len(some), bool)
        limit = np.minimum(member.distance(points) - 0.003, 0.05)
        for other in (self.design.members[number] for number in self._neighbours(index)):
            extent = member.to_local(other.vertices)[:, 2] / member.length
            low, high = extent.min() - 0.06 / member.length, extent.max() + 0.06 / member.length
            near = np.flatnonzero((along[some] > low) & (along[some] < high))
            # A short joint is left out whole. Along a neighbour, the nearer member gets the point.
            is_joint = min(high, 1) - max(low, 0) < 0.15
            reach = np.maximum(limit[near], 0.02) if is_joint else limit[near]
            keep[near[other.distance(points[near]) < reach]] = False
        return some[keep]

    def _neighbours(self, index: int) -> list[int]:
        low, high = self._boxes[index] + [[-2 * REACH], [2 * REACH]]
        touching = ((self._boxes[:, 0] < high) & (self._boxes[:, 1] > low)).all(axis=1)
        return [other for other in np.flatnonzero(touching).tolist() if other != index]

    def _visibility(self) -> Visibility:
        low, high = self._boxes[:, 0].min(axis=0) - 30, self._boxes[:, 1].max(axis=0) + 30

        def chunks() -> Iterator[np.ndarray]:
            for cloud, matrix in zip(self._clouds, self._matrices, strict=True):
                for chunk in np.array_split(cloud.points, len(cloud) // 250_000 + 1):
                    moved = (matrix[:3, :3] @ chunk.T + matrix[:3, 3:]).astype(np.float32)
                    near = ((moved > low[:, None]) & (moved < high[:, None])).all(axis=0)
                    yield (moved if near.all() else moved[:, near]).T

        # A file that was merged after registration may give one "station" that is only its origin.
        stations = np.vstack([cloud.stations * cloud.unit for cloud in self._clouds])
        is_known = all(len(cloud.stations) for cloud in self._clouds) and stations.any()
        return Visibility(chunks(), apply(self._matrix, stations if is_known else stations[:0]))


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
    if member.length < 1.5 and inside.sum() > 30:  # Its joints leave little of a short one.
        return False
    return bool((counts > 2 + 25 * member.length / 12 * member.section.size.sum()).mean() < 0.35)


def _views(sighting: Sighting) -> list[tuple[float, np.ndarray]]:
    return [
        (at, sighting.xy[np.abs(sighting.along - at) < 0.06][:1500]) for at in (0.15, 0.5, 0.85)
    ]
