"""Result folders, as the scene takes them."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ... import jobs, progress
from ...errors import InputError
from ...formats.clouds import read_cloud, read_point_properties
from ...formats.results import Json, read_result
from ...geometry.cloud import Cloud, spread_sample
from . import scans
from .scans import Source

_VALUES = ("instance", "height_mm", "deviation_mm")


def inspect_filaments(
    source: Source, output: Path, cameras: list[Json] | None, model: Path | None
) -> Json:
    """Run `jobs.filaments` on a scan in the scene, and return what `load` does."""
    scans.verify(source)
    settings = {"units": source["units"], "crop": source["crop"], "cameras": cameras}
    jobs.filaments([source["path"]], output, model=model, **settings)
    return load(output, [source["fingerprint"]])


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
    inputs = labelled_clouds(result)
    if not inputs:
        raise InputError(f"{folder}: holds results of photos, not of scans; open its report.html")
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
            part["geometry"] = _geometry(Path(record["path"]), labels, cloud, face_centres, limit)
            face_centres = face_centres if "points" in part["geometry"] else None
        loaded["scans"].append(part | (loaded.get("listing") or _list_filaments(record)))
    return loaded


def labelled_clouds(result: Json) -> list[Json]:
    """Return the inputs of a result that are clouds or meshes."""
    return [record for record in result.get("inputs", []) if record["labels"].endswith(".ply")]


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


def _list_filaments(record: Json) -> Json:
    rows = []
    for filament in reversed(record["filaments"]):  # As they lie in the wall.
        value, details = "no height", f"No height: {filament['status'].replace('_', ' ')}."
        if filament["height_mm"] is not None:
            value = f"{filament['height_mm']:.2f} mm"
            details = "Nine tenths of it are {height_low_mm:.1f} to {height_high_mm:.1f} mm high."
        name, details = f"Filament {filament['id']}", details.format(**filament)
        rows.append({"label": filament["id"], "name": name, "value": value, "details": details})
    heights = [f["height_mm"] for f in record["filaments"] if f["height_mm"] is not None]
    summary = f"{len(rows)} filament{'s' * (len(rows) > 1)}" if rows else ""
    summary += f", median height {np.median(heights):.2f} mm." if heights else "." * bool(rows)
    return {"findings": rows, "summary": f"{summary} {record.get('note') or ''}".strip()}
