"""Wavefront OBJ meshes."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ...geometry.mesh import Mesh, triangulate
from .builder import CloudBuilder


def read(path: Path) -> Cloud | Mesh:
    text = "\n" + path.read_text("utf-8-sig", "replace").replace("\\\n", " ")
    vertices = _rows(text, "v")
    if not vertices or "\0" in text:
        raise InputError(f"{path}: is not an OBJ file with vertices")
    width = min(len(vertices[0].split()), len(vertices[-1].split()))
    if width < 3:
        raise InputError(f"{path}: is cut off: a vertex has fewer than three numbers")
    values = np.loadtxt(vertices, usecols=range(6 if width >= 6 else 3), ndmin=2)
    builder = CloudBuilder(path, len(values))
    builder.add(values.T[:3], values.T[3:] if width >= 6 else None)
    cloud = builder.finish()
    polygons = _rows(text, "f")
    if not polygons:
        return cloud
    sizes = np.array([len(polygon.split()) for polygon in polygons])
    if sizes[-1] < 3:
        raise InputError(f"{path}: is cut off: its last face has fewer than three corners")
    corners = np.array(re.sub(r"/\S*", "", " ".join(polygons)).split(), np.int64)
    return builder.mesh(cloud, triangulate(sizes, _from_zero(text, "v", corners, sizes)))


def _rows(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n[ \t]*{keyword}[ \t]+([^\n#]*)", text)


def _from_zero(text: str, keyword: str, indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Indices count from 1, or backwards from the last `keyword` line before their face."""
    if indices.min() >= 0:
        return indices - 1
    is_face = np.array(re.findall(rf"\n[ \t]*({keyword}|f)[ \t]", text)) == "f"
    before = np.repeat(np.cumsum(~is_face)[is_face], sizes)
    return np.where(indices < 0, indices + before, indices - 1)
