"""`asbuilt filaments`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..formats.clouds import CLOUD_SUFFIXES, write_labelled_ply
from ..formats.images import IMAGE_SUFFIXES, read_photo, write_image
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, plain, write_result
from ..geometry.camera import Camera
from ..infer.filaments.photos import Picture, inspect_photo
from ..infer.filaments.summary import Findings, summarise
from ..infer.model import Model
from ..report.filaments import prepare_section, write_filament_report
from .inputs import Paths, check_positive, check_print_size, list_files, naming, open_scan

_GSD_IN_SPACINGS = 0.65  # Finer than the points, so that seams can lie between them.
_FINEST_GSD_M = 0.0003


@dataclass(frozen=True)
class _Settings:
    gsd: float | None
    units: str | None
    crop: ArrayLike | None
    cameras: Sequence[Json] | None


def filaments(
    inputs: Paths,
    output: Path | str,
    *,
    gsd: float | None = None,
    model: Path | str | None = None,
    units: str | None = None,
    crop: ArrayLike | None = None,
    cameras: Sequence[Json] | None = None,
) -> Json:
    """Find and measure the filaments in photos, clouds and meshes. Returns result.json's contents.

    inputs: files, or folders of them.
    gsd: millimetres that a pixel covers: a photo's scale, or the resolution of a cloud's views.
    crop: a 4×4 matrix from a cloud's coordinates into the cube from -1 to 1.
    cameras: `Camera.to_json()` of cameras in metres; only what they see of a cloud is measured.
    """
    check_positive("--gsd", gsd)
    paths = list_files(inputs, IMAGE_SUFFIXES | set(CLOUD_SUFFIXES))
    network = Model("filaments", None if model is None else Path(model))
    settings = _Settings(gsd, units, crop, cameras)
    with staged_folder(Path(output), [*paths, network.path]) as folder:
        (folder / "labels").mkdir()
        sections = []
        named = zip(paths, unique_stems(paths), strict=True)
        for path, stem in progress.track(named, "Inspecting", len(paths)):
            is_photo = path.suffix.lower() in IMAGE_SUFFIXES
            labels = f"labels/{stem}{'.png' if is_photo else '.ply'}"
            findings = (_photo if is_photo else _cloud)(path, folder / labels, network, settings)
            head = {"file": path.name, "path": path.resolve(), "labels": labels}
            sections.append(
                prepare_section(replace(findings, record=plain(head | findings.record)))
            )
        body = {"inputs": [section.record for section in sections]}
        result = write_result(folder, "filaments", network.describe(), vars(settings), body)
        write_filament_report(folder, result, sections)
    return result


def _photo(path: Path, labels: Path, model: Model, settings: _Settings) -> Findings:
    found, picture = inspect_photo(model, read_photo(path))
    write_image(labels, picture.labels)
    records, profiles = summarise([found], [range(1, len(found) + 1)], settings.gsd, None)
    record = {
        "kind": "photo",
        "size": picture.labels.shape[::-1],
        "gsd_mm": settings.gsd,
        "note": None if found else "No filaments were found.",
        "filaments": records,
    }
    return Findings(record, [picture], profiles)


def _cloud(path: Path, labels: Path, model: Model, settings: _Settings) -> Findings:
    from ..infer.filaments.clouds import inspect_cloud  # Photos can do without scipy's trees.

    scan = open_scan(path, settings.units, settings.crop)
    check_print_size(path, scan)
    finest = max(_GSD_IN_SPACINGS * scan.spacing, _FINEST_GSD_M)
    gsd = settings.gsd / 1000 if settings.gsd else finest
    cameras = [Camera.from_json(camera) for camera in settings.cameras or ()]
    with naming(path):
        found = inspect_cloud(model, scan.work, scan.spacing, gsd, cameras)
    heights = scan.spread(found.height * 1000, np.nan)
    write_labelled_ply(labels, scan.source, scan.spread(found.instance, 0), height_mm=heights)
    views = [face.filaments for face in found.faces]
    records, profiles = summarise(views, found.ids, 1000.0, scan.source.unit)
    record = {
        "kind": "cloud",
        "points": len(scan.source),
        "unit": scan.source.unit,
        "spacing_mm": round(scan.spacing * 1000, 3),
        "gsd_mm": round(gsd * 1000, 3),
        "labelled_share": round(found.coverage, 3),
        "cameras": [face.camera.to_json() for face in found.faces],
        "note": found.note,
        "filaments": records,
    }
    pictures = [
        Picture(face.picture.image, np.append(0, ids).astype(np.uint16)[face.picture.labels])
        for face, ids in zip(found.faces, found.ids, strict=True)
    ]
    return Findings(record, pictures, profiles)
