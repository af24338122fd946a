"""`asbuilt project`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import progress
from ..errors import InputError
from ..formats.datasets import write_manifest
from ..formats.output import staged_folder
from ..formats.results import Json
from ..formats.views import write_view
from ..geometry import projection
from ..geometry.camera import Camera
from ..geometry.colouring import colour_view
from ..geometry.placement import check_size, place_cameras
from .inputs import Scan, check_positive, naming, open_scan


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
) -> Json:
    """Draw a cloud through virtual cameras, and write the views in the dataset layout.

    gsd: millimetres that a pixel covers; by default the spacing of the points.
    view, lens: see `geometry.placement.place_cameras`.
    colour: "rgb", "intensity", "plane" or "relief"; by default RGB if there is any, else relief.
    scanner: its position in the cloud's coordinates, for a file that has none.
    crop: a 4×4 matrix from the cloud's coordinates into the cube from -1 to 1.
    cameras: `Camera.to_json()` of cameras in metres, to use instead of placing any.
    """
    path = Path(cloud)
    check_positive("--gsd", gsd)
    scan = open_scan(path, units, crop)
    if scanner is not None:
        station = np.array([scanner], float) * scan.source.unit
        scan = replace(scan, work=replace(scan.work, stations=station, station_index=None))
    source = {"path": path.resolve(), "points": len(scan.source), "unit": scan.source.unit}
    views = []
    with staged_folder(Path(output), [path]) as folder, naming(path):
        if cameras:
            placed = {f"camera-{n}": Camera.from_json(c) for n, c in enumerate(cameras, 1)}
        else:
            placed = scan_cameras(scan, gsd, view, lens)
        for name, camera in progress.track(placed.items(), "Projecting", len(placed)):
            image, seen = scan_picture(scan, camera, colour)
            files = write_view(folder, f"{path.stem}-{name}", image, seen, source)
            views.append(
                {
                    "image": str(Path(output) / files.image.relative_to(folder)),
                    "visible_points": int(np.count_nonzero(seen.pixel >= 0)),
                    "camera": camera.to_json(),
                }
            )
        write_manifest(folder, None, [], {"synthetic": False, "source": path.name})
    return {"dataset": str(output), "views": views}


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
