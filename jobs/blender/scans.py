"""Scans for the scene, and back out of it."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from ... import progress
from ...errors import InputError
from ...formats.clouds import read_cloud, read_geometry, write_cloud
from ...formats.output import refuse_inputs
from ...formats.results import Json
from ...geometry.cloud import Cloud, spread_sample
from ...geometry.mesh import Mesh, sample_surface


class Source(TypedDict):
    """A scan in the scene. `crop` is (4, 4) from the file's coordinates into the cube of ±1."""

    path: Path
    units: str | None
    fingerprint: str
    crop: np.ndarray | None


def load(path: Path, limit: int, unit: float | None = None) -> Json:
    """Return a file's mesh, or at most `limit` of its points, in metres from their `anchor`.

    unit: metres in the file's unit, if not what it says itself.
    """
    progress.report(f"Reading {path.name}")
    content = read_geometry(path)
    content = replace(content, unit=unit or content.unit)
    if isinstance(content, Mesh) and len(content.faces):
        return _describe_mesh(path, content)
    cloud = sample_surface(content)[0] if isinstance(content, Mesh) else content
    return describe(path, cloud, limit)


def describe(path: Path, cloud: Cloud, limit: int) -> Json:
    """Return what `load` does, for a cloud that has been read."""
    if not len(cloud):
        raise InputError(f"{path}: holds no points")
    rows = _thin(len(cloud), limit)
    return _describe(path, cloud, rows, cloud.points.take(rows, axis=0), None)


def identity(path: Path, cloud: Cloud, rows: np.ndarray) -> Json:
    """Return what ties a scene's object to a file. `rows` are those of its points or faces."""
    facts = {"fingerprint": fingerprint(cloud), "count": len(cloud), "unit": cloud.unit}
    return facts | {"path": path.absolute(), "rows": rows.astype(np.int32)}


def fingerprint(cloud: Cloud) -> str:
    """Return a name for these points in this order, whatever file they are in."""
    sample = cloud.points[:: len(cloud) // 4096 + 1] + 0.0  # Adding turns −0 into 0.
    return f"{len(cloud)}-{hashlib.sha256(sample.tobytes()).hexdigest()[:16]}"


def open_source(source: Source) -> Cloud:
    """Return all points of a scene's scan, after checking that its file is still the same."""
    progress.report(f"Reading {source['path'].name}")
    cloud = read_cloud(source["path"], source["units"])
    check_unchanged(source, cloud)
    return cloud


def check_unchanged(source: Source, cloud: Cloud) -> None:
    if fingerprint(cloud) != source["fingerprint"]:
        raise InputError(f"{source['path']}: holds other points than the scan in the scene")


def verify(source: Source) -> None:
    """Refuse a file that is not the scan's."""
    open_source(source)


def export(source: Source, labels: Json | None, path: Path) -> int:
    """Write every point inside the crop, in the file's own coordinates; return how many."""
    refuse_inputs([path], [source["path"]])
    cloud = open_source(source)
    properties = {"instance": corrected(cloud.points, **labels)} if labels else {}
    if source["crop"] is not None:
        inside = cropped(cloud, source)
        cloud, properties = cloud.select(inside), {k: v[inside] for k, v in properties.items()}
    progress.report(f"Writing {path.name}")
    write_cloud(path, cloud, **properties)
    return len(cloud)


def cropped(cloud: Cloud, source: Source) -> np.ndarray | slice:
    """Return what selects the points inside the scan's crop box."""
    from ...geometry.filters import inside_box

    if source["crop"] is None:
        return slice(None)
    inside = inside_box(cloud.points, source["crop"])
    if not inside.any():
        raise InputError(f"{source['path']}: has no points inside the crop box")
    return inside


def corrected(
    points: np.ndarray, found: np.ndarray, rows: np.ndarray, shown: np.ndarray
) -> np.ndarray:
    """Return (n,) labels: those `found` by an inspection, with the user's corrections.

    The user saw only `rows` of the points, and left them with the labels `shown`. Every other
    point follows its nearest shown one, if that had the same label and was changed.
    """
    labels, before = found.astype(np.int32), found[rows]
    changed = before != shown
    if not changed.any():
        return labels
    from scipy.spatial import KDTree

    affected = np.isin(labels, before[changed])
    affected[rows] = False
    if len(hidden := np.flatnonzero(affected)):
        tree = KDTree(points[rows], balanced_tree=False, compact_nodes=False)
        nearest = np.asarray(tree.query(points[hidden], workers=-1)[1])
        follows = changed[nearest] & (before[nearest] == labels[hidden])
        labels[hidden[follows]] = shown[nearest[follows]]
    for gone in np.setdiff1d(before[changed], before[~changed]):  # Merged or erased as a whole.
        left = hidden[labels[hidden] == gone]
        labels[left[found[left] == gone]] = np.bincount(shown[before == gone]).argmax()
    labels[rows] = shown
    return labels


def _thin(count: int, limit: int) -> np.ndarray:
    """Return one random row from each of `limit` even stretches of the file."""
    if count <= limit:
        return np.arange(count)
    edges = np.arange(limit + 1) * count // limit
    return edges[:-1] + (np.random.default_rng(0).random(limit) * np.diff(edges)).astype(np.int64)


def _describe_mesh(path: Path, mesh: Mesh) -> Json:
    """Each face stands for its middle sample, or for a corner if it is too small to have one."""
    cloud, face_of = sample_surface(mesh)
    samples = np.bincount(face_of, minlength=len(mesh.faces))
    middle = len(mesh.vertices) + np.cumsum(samples) - samples + samples // 2
    rows = np.where(samples > 0, middle, mesh.faces[:, 0])
    return _describe(path, cloud, rows, mesh.vertices, mesh.faces.astype(np.int32))


def _describe(
    path: Path, cloud: Cloud, rows: np.ndarray, points: np.ndarray, faces: np.ndarray | None
) -> Json:
    sample = spread_sample(points, 8192) * cloud.unit
    low, high = np.quantile(sample, [0.01, 0.99], axis=0)
    anchor = ((low + high) / 2).round(3)
    return identity(path, cloud, rows) | {
        "anchor": anchor,
        "points": (points * cloud.unit - anchor).astype(np.float32),
        "faces": faces,
        "colours": None if cloud.colours is None else cloud.colours.take(rows, axis=0),
        "intensity": None if cloud.intensity is None else cloud.intensity.take(rows),
        "stations": cloud.stations * cloud.unit - anchor,
        "size": max(float(np.linalg.norm(high - low)), 0.01),
        "spacing": _spacing(sample - anchor, len(points)),
        "facing": _facing(sample - anchor),
    }


def _spacing(sample: np.ndarray, count: int) -> float:
    """Return roughly how far apart `count` points on a surface are, from a sample of them.

    By brute force, because importing a k-d tree would take longer than reading most files.
    """
    distances = np.sort(np.linalg.norm(sample[:: len(sample) // 48 + 1, None] - sample, axis=2))
    neighbours = min(8, len(sample) - 1)
    radius = np.median(distances[:, neighbours])
    return float(radius * np.sqrt(np.pi / max(neighbours, 1) * len(sample) / count)) or 0.001


def _facing(sample: np.ndarray) -> np.ndarray:
    """Return a (3,) direction to look in: at the broad side, from a little left and above."""
    x, y = np.linalg.eigh(np.cov(sample[:, :2].T, bias=True))[1][:, 0]
    x, y = (x, y) if y >= 0 else (-x, -y)
    return np.array([x + 0.35 * y, y - 0.35 * x, -0.35])
