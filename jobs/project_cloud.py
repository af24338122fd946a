"""`asbuilt project`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..errors import InputError
from ..formats.datasets import write_manifest
from ..formats.output import staged_folder
from ..formats.results import Json
from ..formats.views import WINDOW, Picture, ViewWriter, read_views
from ..geometry import projection
from ..geometry.camera import Camera
from ..geometry.colouring import colour_view
from ..geometry.placement import check_size, place_cameras
from ..report.dataset import write_overview
from .inputs import Scan, check_positive, naming, open_scan
from .project_sections import section_pictures

if TYPE_CHECKING:
    from ..infer.model import Model


def project(
    cloud: Path | str,
    output: Path | str,
    *,
    gsd: float | None = None,
    view: str = "front",
    colour: str | None = None,
    lens: str | None = None,
    scanner: Sequence[float] | None = None,
    units: str | None = None,
    crop: ArrayLike | None = None,
    cameras: Sequence[Json] | None = None,
    window: int = WINDOW,
    ifc: Path | str | None = None,
    sections: int = 5,
    model: Path | str | None = None,
) -> Json:
    """Draw a cloud through virtual cameras, and write the views' windows as a dataset.

    gsd: millimetres that a pixel covers; by default the spacing of the points.
    view, lens: see `geometry.placement.place_cameras`. The view "sections" cuts slabs.
    colour: "rgb", "intensity", "plane" or "relief"; by default RGB if there is any, else relief.
    scanner: its position in the cloud's coordinates, for a file that has none.
    crop: a 4×4 matrix from the cloud's coordinates into the cube from -1 to 1.
    cameras: `Camera.to_json()` of cameras in metres, to use instead of placing any.
    window: side of the dataset's images in pixels.
    ifc: a model whose members are cut into slabs. Without it, sections take the cloud for one.
    sections: slabs across each member.
    model: a model file, or "shipped", that labels the windows and the points.
    """
    path, is_steel = Path(cloud), view == "sections" or ifc is not None
    check_positive("--gsd", gsd)
    if not (32 <= window <= 4096 and 1 <= sections <= 1000):
        raise InputError("--window must be from 32 to 4096 px, and --sections from 1 to 1000")
    network = None if model is None else _labeller(model, is_steel)
    scan = open_scan(path, units, crop)
    if scanner is not None:
        station = np.array([scanner], float) * scan.source.unit
        scan = replace(scan, work=replace(scan.work, stations=station, station_index=None))
    if is_steel:
        pictures = section_pictures(scan, None if ifc is None else Path(ifc), sections, window)
    else:
        pictures = _pictures(scan, cameras, gsd, view, lens, colour)
    views, inputs = [], [path, *map(Path, filter(None, [ifc]))]
    with staged_folder(Path(output), inputs) as folder:
        writer = ViewWriter(folder, path, scan.source, window)
        with naming(path):
            for name, picture in pictures:
                image = Path(output, writer.write(name, picture))
                facts = {"visible_points": len(picture.rows), "camera": picture.camera.to_json()}
                views.append({"image": str(image)} | facts)
            if not views:
                raise InputError("has no section with enough points")
        provenance = {"synthetic": False, "source": path.name}
        if network:
            _prelabel(network, folder, scan, provenance)
        else:
            write_manifest(folder, "steel" if is_steel else None, [], provenance)
            write_overview(folder)
    return {"dataset": str(output), "windows": writer.count, "views": views}


def _pictures(
    scan: Scan,
    cameras: Sequence[Json] | None,
    gsd: float | None,
    view: str,
    lens: str | None,
    colour: str | None,
) -> Iterator[tuple[str, Picture]]:
    if cameras:
        placed = {f"camera-{n}": Camera.from_json(c) for n, c in enumerate(cameras, 1)}
    else:
        placed = scan_cameras(scan, gsd, view, lens)
    for name, camera in progress.track(placed.items(), "Projecting", len(placed)):
        image, seen = scan_picture(scan, camera, colour)
        rows = np.flatnonzero(seen.pixel >= 0).astype(np.int32)
        yield name, Picture(camera, image, rows, seen.pixel[rows], seen.depth, seen.index)


def _labeller(model: Path | str, is_steel: bool) -> "Model":
    from ..infer.prediction import open_model  # Projecting alone can do without ONNX Runtime.

    if model == "shipped":
        return open_model(None, "steel" if is_steel else "filaments")
    network = open_model(Path(model))
    if network.card.task not in ("steel" if is_steel else "filaments", "objects"):
        kind = "sections" if is_steel else "views"
        raise InputError(f"{model}: a model for {network.card.task}, which cannot label {kind}")
    return network


def _prelabel(model: "Model", folder: Path, scan: Scan, provenance: Json) -> None:
    from .predict_masks import finish_labelled, label_images

    views = read_views(folder)
    images = {place: folder / "images" / f"{place}.png" for view in views for place in view.windows}
    label_images(model, folder, images, views, scan.source)
    finish_labelled(model, folder, provenance)


def scan_cameras(scan: Scan, gsd: float | None, view: str, lens: str | None) -> dict[str, Camera]:
    """Return cameras by name, at `gsd` millimetres or else at the spacing of the points."""
    if gsd is None and not scan.spacing:
        raise InputError("has too few points to tell their spacing; give --gsd")
    return place_cameras(scan.work, gsd / 1000 if gsd else scan.spacing, view, lens)


def scan_picture(
    scan: Scan, camera: Camera, colour: str | None
) -> tuple[np.ndarray, projection.View]:
    """Return a camera's (h, w, 3) uint8 picture, and its view of the whole, uncropped cloud."""
    check_size(camera.width, camera.height)
    view = projection.project(scan.work.points, camera, scan.spacing)
    default = "relief" if scan.work.colours is None else "rgb"
    image = colour_view(view, scan.work, colour or default)
    if isinstance(scan.rows, slice):
        return image, view
    index = np.append(scan.rows, -1).astype(np.int32)[view.index]
    return image, replace(view, index=index, pixel=scan.spread(view.pixel, -1))
