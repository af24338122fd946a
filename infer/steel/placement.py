"""Putting a scan on the model: as it is, by control points, or by a best fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ... import progress
from ...errors import InputError
from ...formats.control_points import ControlPoints
from ...formats.results import Json
from ...geometry.cloud import spread_sample
from ...geometry.levelled import apply, fit_levelled, heading_of, levelled
from ...geometry.members import Design
from ...geometry.registration import Pose, Target, slender_points

_SITS_WITHIN = 0.075  # Metres. Erection errors stay under this, and rough alignments seldom do.
_PLAUSIBLE, _CERTAIN = 0.6, 1.1  # Of `_agreement`, which is at most 2.
_LARGEST_SITE = 3000.0
_WORST_RESIDUAL = 0.015


class PlacementError(InputError):
    """The scan does not fit the model. The caller puts the scan's name before the message."""


class AmbiguousError(PlacementError):
    """Several `placements` fit the members' lines. Their profiles may yet tell them apart."""

    def __init__(self, placements: "list[Placement]") -> None:
        super().__init__(
            f"fits the model in {len(placements)} or more ways, because what was scanned is "
            "symmetric or repeats, or is another building; give --control-points, or align it in "
            "Blender"
        )
        self.placements = placements


@dataclass(frozen=True)
class Placement:
    """How a scan was put on the model.

    matrix: (4, 4) from the scan's coordinates in metres to the model's.
    method: "scan_coordinates", "map_conversion", "control_points" or "best_fit".
    anchors, anchor_error: (n, 3) model points that fix it, and the standard error of each.
    """

    matrix: np.ndarray
    method: str
    anchors: np.ndarray | None = None
    anchor_error: float = 0.0
    details: Json = field(default_factory=dict)

    def error_at(self, point: np.ndarray) -> float:
        """Return the standard error in plan of a (3,) model position."""
        if self.anchors is None:
            return 0.0
        middle = self.anchors[:, :2].mean(axis=0)
        arms = np.square(self.anchors[:, :2] - middle).sum()
        leverage = np.square(point[:2] - middle).sum() / max(arms, 1.0)
        return self.anchor_error * float(np.sqrt(1 / len(self.anchors) + leverage))


def check_size(clouds: Sequence[np.ndarray]) -> None:
    """Refuse clouds that cannot be of a building in metres."""
    sample = np.vstack([spread_sample(points, 20_000) for points in clouds])
    extent = np.ptp(np.percentile(sample, (1, 99), axis=0), axis=0)
    if extent.max() > _LARGEST_SITE or extent.max() < 0.2:
        raise PlacementError(
            f"is {extent.max():,.2f} m across; if it is not in metres, give --units"
        )


def overlap(clouds: Sequence[np.ndarray], design: Design, placement: Placement) -> float:
    """Return the share of the points that a placement puts in or round the frame."""
    moved = apply(placement.matrix, np.vstack([spread_sample(points, 20_000) for points in clouds]))
    low, high = design.ends.min(axis=0) - 3, design.ends.max(axis=0) + 3
    return float(((moved > low) & (moved < high)).all(axis=1).mean())


def place_as_it_is(clouds: Sequence[np.ndarray], design: Design) -> Placement:
    """Keep the scan's coordinates: the model's own, or the map's if it lies there."""
    best = max(_surveyed(design), key=lambda placement: overlap(clouds, design, placement))
    if not overlap(clouds, design, best):
        raise PlacementError("lies nowhere near the model; leave out --register none")
    return best


def place_automatically(
    clouds: Sequence[np.ndarray], design: Design, start: np.ndarray | None = None
) -> Placement:
    """Keep the scan's coordinates if it sits on the model, and otherwise find the one best fit.

    start: a (4, 4) guess, which picks among poses that fit equally well.
    """
    progress.report("Registering the scan")
    local, origin = design.local()
    points = slender_points(clouds[0] if len(clouds) == 1 else np.vstack(clouds))
    if len(points) < 30:
        raise PlacementError("shows no steelwork, or too few points of it")
    target, to_local = Target(local.members, points), levelled(shift=-origin)
    sitting = []
    for placement in _surveyed(design):
        pose = target.refine(to_local @ placement.matrix, [0.15, 0.1, 0.08, 0.06, 0.05])
        if (
            pose.members_seen
            and target.apart(pose.matrix, to_local @ placement.matrix) < _SITS_WITHIN
        ):
            if _agreement(pose) > _CERTAIN:
                return placement
            sitting.append((placement, pose))
    if start is None:
        poses = target.search()
    else:
        middle = np.median(points, axis=0)
        guess = levelled(heading_of(start), apply(start, middle)) @ levelled(shift=-middle)
        poses = [
            target.refine(
                to_local @ guess, [1.5, 1, 1, 0.7, 0.5, 0.5, 0.3, 0.2, 0.15, 0.1, 0.08, 0.06, 0.05]
            )
        ]
    for placement, pose in sitting:  # Little may have been erected, amid much else.
        if _agreement(pose) > _PLAUSIBLE and not any(target.beats(other, pose) for other in poses):
            return placement
    if not poses or _agreement(poses[0]) <= _PLAUSIBLE:
        seen = poses[0].members_seen if poses else 0
        raise PlacementError(
            f"does not fit the model: at best {seen} of {len(local.members)} members match; "
            "check that it is this building and its --units, then give --control-points or "
            "--register none"
        )
    best, *others = poses
    tied = [best, *(other for other in others if not target.beats(best, other))]
    placements = [Placement(levelled(shift=origin) @ pose.matrix, "best_fit") for pose in tied]
    if len(placements) > 1:
        raise AmbiguousError(placements)
    return placements[0]


def place_by_control(control: ControlPoints, design: Design) -> Placement:
    """Fit the control points, with a map grid's scale if they show one."""
    scan, model = control.scan, _in_model_metres(control, design)
    matrix = fit_levelled(scan, model, scaled=True)
    scale = float(np.linalg.norm(matrix[:2, 0]))
    arms = np.sqrt(np.square(model - model.mean(axis=0))[:, :2].sum())
    scaled = abs(scale - 1) > 2 * _anchor_error(apply(matrix, scan) - model, 4) / arms
    if not scaled or abs(scale - 1) > 0.002:
        matrix, scale, scaled = fit_levelled(scan, model, scaled=False), 1.0, False
    residuals = apply(matrix, scan) - model
    misses = np.linalg.norm(residuals, axis=1)
    if misses.max() > _WORST_RESIDUAL:
        raise InputError(
            f"{control.path}: the points disagree by up to {1000 * misses.max():,.0f} mm, most at "
            f'"{control.names[misses.argmax()]}"; check it, the order of the columns, and that the '
            "scan is levelled"
        )
    listed = [
        {"name": name, "residual_mm": np.round(1000 * residual, 2)}
        for name, residual in zip(control.names, residuals, strict=True)
    ]
    details = {
        "grid_scale": round(1 / scale, 7),
        "rms_mm": round(1000 * float(np.sqrt(np.mean(misses**2))), 2),
        "control_points": listed,
    }
    return Placement(matrix, "control_points", model, _anchor_error(residuals, 3 + scaled), details)


def _surveyed(design: Design) -> list[Placement]:
    placements = [Placement(np.eye(4), "scan_coordinates")]
    if design.model_to_map is not None:
        details = {"grid_scale": round(float(np.linalg.norm(design.model_to_map[:2, 0])), 7)}
        placements.insert(
            0, Placement(np.linalg.inv(design.model_to_map), "map_conversion", details=details)
        )
    return placements


def _agreement(pose: Pose) -> float:
    """A half-erected frame explains most of the scan; one in a cluttered scan is mostly there."""
    count = len(pose.seen)
    return (pose.members_seen / count + pose.explained) * (pose.members_seen >= min(3, count))


def _anchor_error(residuals: np.ndarray, unknowns: int) -> float:
    """Return the standard error of one coordinate; few points lean on a prior of 1 mm."""
    plan = residuals[:, :2]
    return float(np.sqrt((np.square(plan).sum() + 2 * 0.001**2) / (plan.size - unknowns + 2)))


def _in_model_metres(control: ControlPoints, design: Design) -> np.ndarray:
    """Return the model's side of the points, which may be in its own unit or on the map."""
    spreads = [np.linalg.norm(side[:, :2].std(axis=0)) for side in (control.scan, control.model)]
    if spreads[0] < 0.5 or not spreads[1]:
        raise InputError(f"{control.path}: the points must be at least a metre apart in plan")
    units = np.array([1.0, 0.001, 0.01, 0.0254, 0.3048])
    misfit = np.abs(units * spreads[1] / spreads[0] - 1)
    model = control.model * (units[misfit.argmin()] if misfit.min() < 0.01 else 1.0)
    choices = [apply(placement.matrix, model) for placement in _surveyed(design)]
    return min(
        choices,
        key=lambda points: float(np.linalg.norm(points.mean(axis=0) - design.ends.mean(axis=0))),
    )
