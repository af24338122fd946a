"""Cameras and projections of a scan in the scene."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ... import progress
from ...errors import InputError
from ...formats.datasets import Sample, renumber, write_manifest, write_sample
from ...formats.output import staged_folder
from ...formats.results import Json
from ...formats.views import windows
from ...geometry.camera import Camera
from ...geometry.cloud import spread_sample
from ...geometry.placement import BOX_SIDES
from ...report.dataset import write_overview
from ...synth.filaments.samples import CLASSES
from ..inputs import Scan, naming, open_scan
from ..project_cloud import project, scan_cameras, scan_picture
from .pictures import for_panel
from .scans import Source, check_unchanged, corrected

_LEAST_LABELLED = 0.02  # Share of a window, below which it teaches nothing.


def place(
    source: Source,
    stations: np.ndarray,
    gsd: float | None,
    view: str,
    lens: str | None,
    colour: str | None,
) -> Json:
    """Return cameras, and the first one's picture. `stations` are (k, 3) metres."""
    scan = _open(source)
    if view not in (*BOX_SIDES, "sides") and not len(stations):
        raise InputError(f"{source['path']}: has no scanner position; press Add Scanner Position")
    index = scan.work.station_index if len(stations) == len(scan.work.stations) else None
    scan = replace(scan, work=replace(scan.work, stations=stations, station_index=index))
    with naming(source["path"]):
        cameras = list(scan_cameras(scan, gsd, view, lens).values())
        image = scan_picture(scan, cameras[0], colour)[0]
    return {
        "cameras": [camera.to_json() for camera in cameras],
        "gsd": gsd or scan.spacing * 1000,
        "size": np.ptp(spread_sample(scan.work.points, 10_000), axis=0).max(),
        "preview": for_panel(image),
    }


def preview(source: Source, camera: Json, colour: str | None) -> Json:
    """Return one camera's picture."""
    scan = _open(source)
    with naming(source["path"]):
        return for_panel(scan_picture(scan, Camera.from_json(camera), colour)[0])


def write(source: Source, output: Path, **options: Any) -> Json:
    """Run `jobs.project` on a scan in the scene."""
    return project(source["path"], output, units=source["units"], crop=source["crop"], **options)


def write_labelled(source: Source, labels: Json, output: Path, cameras: list[Json]) -> int:
    """Write windows of the views with the scan's labels as a filament dataset; return how many.

    Without `cameras`, the front and the back are viewed. Pictures show relief, as inspection does.
    """
    scan = _open(source)
    ids = corrected(scan.source.points, **labels)
    with staged_folder(output, [source["path"]]) as folder, naming(source["path"]):
        views = [Camera.from_json(camera) for camera in cameras] or [
            scan_cameras(scan, None, side, None)[side] for side in ("front", "back")
        ]
        samples = []
        for camera in progress.track(views, "Projecting", len(views)):
            image, seen = scan_picture(scan, camera, "relief")
            samples += _windows(image, seen.to_image(ids))
        if not samples:
            raise InputError("no camera sees any labelled points")
        # One wall is one scene, so it is in one split; training sets some of it aside itself.
        for number, sample in enumerate(samples):
            write_sample(folder, "train", f"{source['path'].stem}-{number:04d}", sample)
        provenance = {"synthetic": False, "source": source["path"].name}
        write_manifest(folder, "filaments", CLASSES, provenance)
        write_overview(folder)
    return len(samples)


def _open(source: Source) -> Scan:
    progress.report(f"Reading {source['path'].name}")
    scan = open_scan(source["path"], source["units"], source["crop"])
    check_unchanged(source, scan.source)
    progress.report("Projecting")
    return scan


def _windows(image: np.ndarray, ids: np.ndarray) -> list[Sample]:
    samples = []
    for window in windows(ids.shape):
        if (ids[window] > 0).mean() >= _LEAST_LABELLED:
            mask, present = renumber(ids[window])
            samples.append(Sample(image[window], mask, [0] * len(present)))
    return samples
