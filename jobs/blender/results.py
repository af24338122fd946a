"""Result folders, as the scene takes them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ... import jobs, progress
from ...errors import InputError
from ...formats.clouds import read_cloud, read_point_properties
from ...formats.results import Json, read_result
from ...geometry.cloud import Cloud, spread_sample
from . import filaments, scans
from .scans import Source

_VALUES = ("instance", "height_mm", "width_mm", "deviation_mm")


def inspect_filaments(source: Source, output: Path, **options: Any) -> Json:
    """Run `jobs.filaments` on a scan in the scene, and return what `load` does."""
    scans.verify(source)
    jobs.filaments([source["path"]], output, units=source["units"], crop=source["crop"], **options)
    return load(output, [source["fingerprint"]])


def inspect_images(job: str, paths: list[Path], output: Path, **options: Any) -> Json:
    """Run `jobs.filaments` or `jobs.micrographs` on images, and return what `load` does."""
    getattr(jobs, job)(paths, output, **options)
    return load(output)


def load(
    folder: Path,
    fingerprints: Collection[str] = (),
    guids: Collection[str] = (),
    face_centres: np.ndarray | None = None,
    limit: int = 2_000_000,
) -> Json:
    """Return the labels and findings in a folder, with the geometry that the scene lacks.

    fingerprints, guids: of the scans and members that the scene has.
    face_centres: (m, 3) of a mesh of the user's, which takes the labels if it is the scan.
    """
    progress.report("Loading the results")
    folder = folder.parent if folder.name == "result.json" else folder
    result = read_result(folder)
    loaded: Json = {"job": result["job"], "folder": folder.absolute(), "scans": []}
    inputs = [record for record in result.get("inputs", []) if record["labels"].endswith(".ply")]
    images = [record for record in result.get("inputs", []) if record not in inputs]
    if not inputs and not images:
        raise InputError(f"{folder}: is not the result of an inspection")
    loaded |= {"pictures": [], "images": len(images)}
    if images:
        from . import surfaces

        loaded["pictures"] = surfaces.describe(folder, result["job"], images)
    if result["job"] == "steel":
        from . import steel

        loaded |= steel.describe_result(folder, result, guids)
    for record in inputs:
        labels = folder / "labels" / Path(record["labels"]).name
        cloud = read_cloud(labels)
        part = {"fingerprint": scans.fingerprint(cloud), "unit": cloud.unit, "geometry": None}
        part["values"] = read_point_properties(labels, _VALUES)
        if "instance" not in part["values"]:
            raise InputError(f"{labels}: has no labels")
        if part["fingerprint"] not in fingerprints:
            original = Path(record.get("path", record["file"]))
            part["geometry"] = _geometry(original, labels, cloud, face_centres, limit)
            face_centres = face_centres if "points" in part["geometry"] else None
        loaded["scans"].append(part | (loaded.get("listing") or filaments.listing(record)))
    return loaded


def _geometry(
    original: Path, labels: Path, cloud: Cloud, face_centres: np.ndarray | None, limit: int
) -> Json:
    """Return the original file if it is still there, and else the labelled copy of its points."""
    try:
        geometry = scans.load(original, limit, unit=cloud.unit)
    except InputError:
        geometry = {}
    if geometry.get("fingerprint") != scans.fingerprint(cloud):
        geometry = scans.describe(labels, cloud, limit)
    if face_centres is not None and (rows := _rows_of_faces(cloud, face_centres)) is not None:
        return scans.identity(geometry["path"], cloud, rows)
    return geometry


def _rows_of_faces(cloud: Cloud, centres: np.ndarray) -> np.ndarray | None:
    """Return the point at each face, or None if the faces are not the scanned surface."""
    from scipy.spatial import KDTree

    sample = spread_sample(cloud.points, 100_000)
    size = np.linalg.norm(np.ptp(sample, axis=0))
    if not len(centres) or np.linalg.norm(centres.mean(axis=0) - sample.mean(axis=0)) > size / 2:
        return None
    distances, rows = KDTree(cloud.points, balanced_tree=False).query(centres, workers=-1)
    return np.asarray(rows) if np.quantile(distances, 0.95) < size / 500 else None
