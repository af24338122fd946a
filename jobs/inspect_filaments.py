"""`asbuilt filaments`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..errors import InputError
from ..formats.clouds import CLOUD_SUFFIXES
from ..formats.images import IMAGE_SUFFIXES
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, write_result
from ..infer.filaments.plan import Plan
from ..infer.filaments.scale import Scale
from ..infer.model import Model
from ..report.filaments import write_filament_report
from .filament_inputs import Inspector, is_photo
from .inputs import Paths, check_positive, list_files
from .pool import check_workers, core_count, spread

_QUANTITIES = {"side": "height", "top": "width"}
_PHOTOS_PER_WORKER = 24  # Fewer do not repay the start of a process.


def filaments(
    inputs: Paths,
    output: Path | str,
    *,
    gsd: float | None = None,
    scale_points: Sequence[float] | None = None,
    marker: float | None = None,
    seen_from: str = "side",
    layer_height: float | None = None,
    plan: Path | str | None = None,
    first_layer: int | None = None,
    tolerance: float | None = None,
    total_tolerance: float | None = None,
    ifc: Path | str | None = None,
    element: str | None = None,
    model: Path | str | None = None,
    units: str | None = None,
    crop: ArrayLike | None = None,
    cameras: Sequence[Json] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Json:
    """Find and measure the filaments in photos, clouds and meshes. Returns result.json's contents.

    Lengths are millimetres.

    inputs: files, or folders of them.
    gsd: what a pixel covers: a photo's scale, or the resolution of a cloud's views.
    scale_points: x1, y1, x2, y2 of two pixels on the wall, and the length between them.
    marker: the side of an ArUco marker's black square in each photo.
    seen_from: "side" for heights, or "top" for widths.
    layer_height, plan: what was planned: one height, or G-code or a table of nozzle heights.
    first_layer: the layer of the print that the lowest filament in view belongs to, from 1.
    tolerance, total_tolerance: limits on a layer's deviation and on the accumulated error.
    ifc, element: a model to copy with the results, and the name or GUID of the printed element.
    crop: a 4×4 matrix from a cloud's coordinates into the cube from -1 to 1.
    cameras: `Camera.to_json()` of cameras in metres; only what they see of a cloud is measured.
    jobs, scheduler: local processes, or a Dask scheduler whose workers see the same files.
    """
    settings = {k: v for k, v in locals().items() if k not in _NOT_SETTINGS}
    check_workers(jobs)
    paths = list_files(inputs, IMAGE_SUFFIXES | set(CLOUD_SUFFIXES))
    stems = unique_stems(paths)
    scale = _scale(gsd, scale_points, marker)
    planned = _plan(layer_height, plan, tolerance, total_tolerance)
    _check_together(paths, scale, seen_from, planned, first_layer)
    write_ifc = _ifc_writer(ifc, element, paths)
    network = Model("filaments", None if model is None else Path(model))
    read = [*paths, network.path, *(Path(file) for file in (plan, ifc) if file)]
    photos = sum(map(is_photo, paths)) == len(paths)  # Clouds take turns, for their memory.
    workers = jobs or min(core_count(), photos * len(paths) // _PHOTOS_PER_WORKER)
    with staged_folder(Path(output), read) as folder:
        (folder / "labels").mkdir()
        inspector = Inspector(
            *(network.path.resolve(), network.sha256, folder.resolve()),
            *(scale, _QUANTITIES[seen_from], planned, first_layer, units, crop, cameras or ()),
        )
        located = [path.absolute() if scheduler else path for path in paths]
        done = spread(inspector, list(zip(located, stems, strict=True)), workers, scheduler)
        sections = list(progress.track(done, "Inspecting", len(paths)))
        records = [section.record for section in sections]
        if write_ifc:
            write_ifc(folder / "inspected.ifc", records=records)
        result = write_result(
            folder, "filaments", network.describe(), settings, {"inputs": records}
        )
        write_filament_report(folder, result, sections)
    return result


_NOT_SETTINGS = ("inputs", "output", "model", "jobs", "scheduler")


def _scale(gsd: float | None, points: Sequence[float] | None, marker: float | None) -> Scale:
    check_positive("--gsd", gsd)
    check_positive("--marker", marker)
    if sum(way is not None for way in (gsd, points, marker)) > 1:
        raise InputError("give only one of --gsd, --scale-points and --marker")
    if points is not None:
        if len(points) != 5 or tuple(points[:2]) == tuple(points[2:4]):
            raise InputError(
                "--scale-points takes two different pixels and a length: X1 Y1 X2 Y2 MM"
            )
        check_positive("the length in --scale-points", points[4])
    return Scale(gsd, points, marker)


def _plan(
    height: float | None, file: Path | str | None, tolerance: float | None, total: float | None
) -> Plan | None:
    lengths = {"--layer-height": height, "--tolerance": tolerance, "--total-tolerance": total}
    for option, value in lengths.items():
        check_positive(option, value)
    if height is not None and file is not None:
        raise InputError("give only one of --layer-height and --plan")
    if file is not None:
        from ..formats.toolpaths import read_toolpath

        return Plan(1000 * read_toolpath(Path(file)).heights, False, tolerance, total)
    if height is None and (tolerance or total):
        raise InputError("a tolerance needs --layer-height or --plan")
    return None if height is None else Plan(np.array([height], float), True, tolerance, total)


def _check_together(
    paths: Sequence[Path], scale: Scale, seen_from: str, plan: Plan | None, first_layer: int | None
) -> None:
    if seen_from not in _QUANTITIES:
        raise InputError(f'--from must be "side" or "top", not "{seen_from}"')
    if first_layer is not None and first_layer < 1:
        raise InputError(f"--first-layer counts from 1, so it cannot be {first_layer}")
    if seen_from == "top" and (plan or first_layer):
        raise InputError("--from top gives widths, which have no plan or layer numbers")
    photo = next(filter(is_photo, paths), None)
    if photo and plan and not scale:
        raise InputError(
            f"{photo}: needs a scale to be compared with a plan: --gsd, --scale-points or --marker"
        )


def _ifc_writer(
    ifc: Path | str | None, element: str | None, paths: Sequence[Path]
) -> Callable[..., None] | None:
    """Open the model and find each input's element now, rather than fail after the work."""
    if ifc is None:
        if element is not None:
            raise InputError("--element needs --ifc")
        return None
    from ..formats.ifc import open_ifc
    from ..formats.ifc.prints import find_element, write_print_results

    model = open_ifc(Path(ifc))
    guids = [find_element(model, Path(ifc), element, path.stem) for path in paths]
    return partial(write_print_results, model, guids=guids)
