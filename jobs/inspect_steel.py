"""`asbuilt steel`."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..errors import InputError
from ..formats.clouds import read_cloud, write_labelled_ply
from ..formats.control_points import read_control_points
from ..formats.ifc import design_of, open_ifc, write_with_properties
from ..formats.images import write_image
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, write_result
from ..formats.tolerances import read_tolerances
from ..geometry.cloud import Cloud, spread_sample
from ..geometry.filters import inside_box
from ..geometry.members import Design
from ..geometry.slabs import WINDOW, draw_slab
from ..infer.steel import placement as placing
from ..infer.steel.frame import FrameScan
from ..infer.steel.inspection import Inspection, Rules, break_tie, inspect_frame
from ..infer.steel.methods import METHODS, Method
from ..infer.steel.records import VERDICTS
from ..infer.steel.sighting import REACH
from ..report.steel import PROPERTY_SET, ifc_properties, write_steel_report
from .pool import core_count, spread

MAX_SECTIONS = 1000
_MEMBERS_PER_WORKER = 15  # Fewer do not repay the start of a process.
_NOTABLE_SHIFT = 0.008


def steel(
    scans: Sequence[Path | str],
    ifc: Path | str,
    output: Path | str,
    *,
    register: str = "auto",
    control_points: Path | str | None = None,
    tolerance_class: int = 1,
    portal: bool = False,
    accept_best_fit: bool = False,
    tolerances: Path | str | None = None,
    method: str = METHODS[0],
    model: Path | str | None = None,
    units: str | None = None,
    sections: int = 0,
    crop: ArrayLike | None = None,
    members: Sequence[str] | None = None,
    start: ArrayLike | None = None,
) -> Json:
    """Check the steel in `scans`, which share one coordinate system, against an IFC model.

    register: "auto" keeps the scans' coordinates if they sit on the model, and otherwise finds the
        best fit. "none" always keeps them. `control_points`, a CSV file, replaces both.
    portal: judge columns by the portal-frame rows.
    accept_best_fit: judge C1 even after a best fit.
    tolerances: a CSV file whose rows replace the shipped ones.
    method: "model+fit", "fit", or the published "rectangle".
    sections: how many section images to write for each member.
    crop: a 4×4 matrix that takes the points to be used into the cube from -1 to 1.
    members: the GUIDs or marks to assess; by default all.
    start: a 4×4 guess from the scans' coordinates to model metres, where the best fit begins.
    """
    paths = [Path(scans)] if isinstance(scans, Path | str) else [Path(scan) for scan in scans]
    ifc, control, table, network = (
        Path(ifc),
        *((p and Path(p)) or None for p in (control_points, tolerances, model)),
    )
    _check_options(paths, register, control, method, sections)
    rules = Rules(read_tolerances(tolerance_class, table), portal, accept_best_fit)
    way = Method(method, network)
    section_model = way.model
    inputs = [*paths, ifc, *filter(None, (control, table, network))]
    with staged_folder(Path(output), inputs) as folder:
        file = open_ifc(ifc)
        design = design_of(file, ifc)
        chosen = _choose(design, members, ifc)
        clouds = [_read_scan(path, units) for path in paths]
        box = None if crop is None else np.asarray(crop, float)
        workers = min(core_count(), len(chosen) // _MEMBERS_PER_WORKER)
        measuring = partial(spread, way, workers=workers)
        scan_at = partial(_scan_at, clouds, design, WINDOW / 2 if sections else REACH, box)
        try:
            try:
                placement = _place(clouds, design, register, control, box, start)
            except placing.AmbiguousError as tie:
                placement = break_tie(tie, scan_at, len(design.members), measuring)
            scan = scan_at(placement)
            done = inspect_frame(scan, design, placement, rules, chosen, measuring)
        except placing.PlacementError as error:
            raise InputError(f"{', '.join(map(str, paths))}: {error}") from error

        progress.report("Writing the results")
        settings = {
            "register": register,
            "control_points": control,
            "tolerance_class": tolerance_class,
            "portal": portal,
            "accept_best_fit": accept_best_fit,
            "tolerances": table,
            "method": method,
            "units": units,
            "crop": box,
        }
        body = {"ifc": ifc.resolve(), "inputs": _write_labels(folder, paths, clouds, scan)}
        body |= _describe(done, design, rules, clouds[0].unit)
        result = write_result(
            folder, "steel", section_model and section_model.describe(), settings, body
        )
        write_steel_report(folder, result, design, done.findings, rules.tolerances)
        properties = {record["guid"]: ifc_properties(record) for record in result["members"]}
        write_with_properties(file, folder / "checked.ifc", PROPERTY_SET, properties)
        _write_sections(folder / "sections", scan, chosen if sections else [], sections)
    return result


def _check_options(
    paths: list[Path], register: str, control: Path | None, method: str, sections: int
) -> None:
    if not paths:
        raise InputError("give at least one scan")
    if register not in ("auto", "none"):
        raise InputError(f'--register must be "auto" or "none", not "{register}"')
    if control and register == "none":
        raise InputError("--control-points moves the scan, so it cannot go with --register none")
    if method not in METHODS:
        raise InputError(f'--method must be one of {", ".join(METHODS)}, not "{method}"')
    if not 0 <= sections <= MAX_SECTIONS:
        raise InputError(f"--sections must be from 0 to {MAX_SECTIONS}")


def _choose(design: Design, wanted: Sequence[str] | None, ifc: Path) -> list[int]:
    if not design.members:
        others = ", ".join(f"{count} {reason}" for reason, count in design.left_out.items())
        raise InputError(
            f"{ifc}: has no straight steel members" + f"; left out: {others}" * bool(others)
        )
    if not wanted:
        return list(range(len(design.members)))
    names = set(wanted)
    if unknown := names - {
        name for member in design.members for name in (member.guid, member.mark)
    }:
        raise InputError(f'{ifc}: has no steel member with the mark or GUID "{min(unknown)}"')
    return [
        index for index, member in enumerate(design.members) if names & {member.guid, member.mark}
    ]


def _read_scan(path: Path, units: str | None) -> Cloud:
    progress.report(f"Reading {path.name}")
    cloud = read_cloud(path, units)
    if not len(cloud):
        raise InputError(f"{path}: has no points")
    return cloud


def _in_metres(matrix: ArrayLike | None, cloud: Cloud) -> np.ndarray | None:
    """Return a matrix that acts on the cloud's own coordinates as one that acts on metres."""
    return None if matrix is None else np.asarray(matrix, float) / (*[cloud.unit] * 3, 1)


def _scan_at(
    clouds: list[Cloud],
    design: Design,
    reach: float,
    crop: np.ndarray | None,
    placement: placing.Placement,
) -> FrameScan:
    return FrameScan(clouds, design, placement.matrix, reach, _in_metres(crop, clouds[0]))


def _place(
    clouds: list[Cloud],
    design: Design,
    register: str,
    control: Path | None,
    crop: np.ndarray | None,
    start: ArrayLike | None,
) -> placing.Placement:
    kept = (
        clouds
        if crop is None
        else [cloud.select(inside_box(cloud.points, crop)) for cloud in clouds]
    )
    # A sample will do, and spares a copy of the whole scan in metres.
    total = sum(map(len, kept))
    share = max(1_500_000, total // 10) / max(total, 1)
    points = [spread_sample(c.points, int(share * len(c)) + 1) * c.unit for c in kept if len(c)]
    if not points:
        raise placing.PlacementError("has no points inside the crop box")
    placing.check_size(points)
    if control:
        placement = placing.place_by_control(read_control_points(control, clouds[0].unit), design)
        if not placing.overlap(points, design, placement):
            raise InputError(
                f"{control}: puts the scan nowhere near the model; the scan's columns come first"
            )
        return placement
    if register == "none":
        return placing.place_as_it_is(points, design)
    return placing.place_automatically(points, design, _in_metres(start, clouds[0]))


def _describe(done: Inspection, design: Design, rules: Rules, unit: float) -> Json:
    placement, warnings = done.placement, []
    if placement.method == "best_fit":
        warnings.append(
            "C1 is measured from a best fit of the column bases, so a shift of the whole frame "
            "does not show."
            if rules.accept_best_fit
            else "C1 is not judged, because a best fit hides any shift of the whole frame. Give "
            "--control-points, or --accept-best-fit to judge the bases against each other."
        )
    elif (shift := np.linalg.norm(done.frame_shift[:2])) > _NOTABLE_SHIFT:
        warnings.append(
            f"The whole frame stands {1000 * shift:.0f} mm from its design position. If the scan's "
            "coordinates are not a survey, C1 is wrong by that much: give --control-points."
        )
    verdicts = Counter(record["verdict"] for record in done.records)
    if verdicts["hidden"] + verdicts["missing"] == len(done.records):
        warnings.append("No member was found. Check that the scan and the model belong together.")
    registration = {
        "method": placement.method,
        "scan_to_model": placement.matrix * (unit, unit, unit, 1),
        "frame_shift_mm": np.round(1000 * done.frame_shift, 1),
    }
    return {
        "registration": registration | placement.details,
        "summary": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "warnings": warnings,
        "left_out": design.left_out,
        "members": done.records,
    }


def _write_labels(
    folder: Path, paths: list[Path], clouds: list[Cloud], scan: FrameScan
) -> list[Json]:
    cuts = np.cumsum([len(cloud) for cloud in clouds])[:-1]
    instances, deviations = (np.split(values, cuts) for values in scan.labels())
    inputs = []
    for path, stem, cloud, instance, deviation in zip(
        paths, unique_stems(paths), clouds, instances, deviations, strict=True
    ):
        labels = f"labels/{stem}.ply"
        write_labelled_ply(
            folder / labels, cloud, instance, deviation_mm=deviation.astype(np.float32)
        )
        inputs.append(
            {"file": path.resolve(), "points": len(cloud), "unit": cloud.unit, "labels": labels}
        )
    return inputs


def _write_sections(folder: Path, scan: FrameScan, chosen: list[int], count: int) -> None:
    for index in progress.track(chosen, "Drawing sections", len(chosen)):
        member = scan.design.members[index]
        points = scan.index.points[scan.index.near(member)]
        name = re.sub(
            r"[^\w.-]+", "-", f"{index + 1}_{member.mark[:40]}_{member.section.name[:40]}"
        )
        for number in range(count):
            image = draw_slab(
                member, points, (number + 0.5) / count, min(member.length / count, 0.2)
            )
            write_image(folder / f"{name}_{number + 1:03d}.png", image[..., 0])
