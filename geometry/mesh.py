"""Triangle meshes, and points spread evenly over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .cloud import Cloud
from .polygons import runs

SPACING_M = 0.0004  # Two or three points across a groove 1 mm wide.
MAX_SAMPLES = 10_000_000
_SAMPLES_PER_FACE = 5_000  # A mesh of a few large faces has no fine detail to show.
_LEAST_BUDGET = 200_000
_BLOCK = 1 << 16
_GRID_SHIFT = np.array([0.381966, 0.414214])  # Keeps the grid off edges at round coordinates.


@dataclass(frozen=True)
class Texture:
    """Pictures laid over a mesh.

    uv: (t, 2) positions from 0 to 1, rightwards and upwards; beyond that a picture repeats.
    corners: (m, 3) rows of `uv` for each face.
    images: each (h, w, 3) uint8 sRGB.
    image_of: (m,) each face's picture, or -1 for none.
    """

    GREY: ClassVar[int] = 128
    uv: np.ndarray
    corners: np.ndarray
    images: list[np.ndarray]
    image_of: np.ndarray

    def look_up(self, uv: np.ndarray, image_of: np.ndarray) -> np.ndarray:
        """Return the (n, 3) colours at (n, 2) positions on the (n,) pictures."""
        colours = np.full((len(uv), 3), self.GREY, np.uint8)
        uv = np.where(np.abs(uv - 0.5) <= 0.500001, uv.clip(0, 1), uv % 1) * 0.999999
        for index in np.unique(image_of[image_of >= 0]):
            image, rows = self.images[index][::-1], image_of == index
            column, row = (uv[rows] * image.shape[1::-1]).astype(int).T
            colours[rows] = image[row, column]
        return colours


@dataclass(frozen=True)
class Mesh:
    """Triangles in a file's coordinates and units.

    vertices: (n, 3) float64.
    faces: (m, 3) int64 rows of `vertices`.
    colours: (n, 3) uint8 sRGB, or None.
    unit: metres per coordinate unit.
    texture: finer colour than that of the vertices, or None.
    """

    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray | None = None
    unit: float = 1.0
    texture: Texture | None = None


def sample_surface(mesh: Mesh, spacing: float | None = None) -> tuple[Cloud, np.ndarray]:
    """Return the vertices followed by points on the faces, and the (samples,) face of each.

    Each face gets the points of one square grid, laid in the coordinate plane that it faces most.
    So there are no holes or clumps, whatever the shapes of the triangles. `spacing` is the grid's
    step in the mesh's units: by default 0.4 mm, or as much more as keeps to `MAX_SAMPLES`.
    """
    if not len(mesh.faces):
        return Cloud(mesh.vertices, mesh.colours, unit=mesh.unit), np.empty(0, np.int32)
    spacing = spacing or _default_spacing(mesh)
    rows = [_grid_rows(mesh, faces, spacing) for faces in _face_blocks(mesh)]
    start = len(mesh.vertices)
    total = start + sum(int(counts.sum()) for _, counts, _, _ in rows)
    points = np.empty((total, 3))
    points[:start] = mesh.vertices
    colours = None
    if mesh.colours is not None:
        colours = np.empty((total, 3), np.uint8)
        colours[:start] = mesh.colours
    face_of = np.empty(total - start, np.int32)
    at = start
    for face, counts, first, step in rows:
        cuts = np.searchsorted(np.cumsum(counts), np.arange(_BLOCK, counts.sum(), _BLOCK))
        for part in np.split(np.arange(len(face)), np.unique(cuts)):
            row, along = runs(counts[part])
            block = slice(at, at + len(row))
            faces, line = face[part], (first[part], step[part], counts[part], along)
            points[block] = _interpolate(mesh.vertices, mesh.faces[faces], *line)
            if colours is not None and (texture := mesh.texture):
                uv = _interpolate(texture.uv, texture.corners[faces], *line)
                colours[block] = texture.look_up(uv, texture.image_of[faces][row])
            elif colours is not None:
                colours[block] = _interpolate(colours, mesh.faces[faces], *line).clip(0, 255) + 0.5
            face_of[at - start : block.stop - start] = faces[row]
            at = block.stop
    return Cloud(points, colours, unit=mesh.unit), face_of


def _face_blocks(mesh: Mesh) -> Iterator[np.ndarray]:
    count = len(mesh.faces)
    return (np.arange(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))


def _flatten(mesh: Mesh, faces: np.ndarray) -> np.ndarray:
    """Return (m, 3, 2) corners in the coordinate plane that each face faces most."""
    corners = mesh.vertices[mesh.faces[faces]] - mesh.vertices[0]
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    plane = np.array([[1, 2], [0, 2], [0, 1]])[np.abs(normal).argmax(axis=1)]
    return np.take_along_axis(corners, plane[:, None, :], axis=2)


def _default_spacing(mesh: Mesh) -> float:
    area = length = 0.0
    for faces in _face_blocks(mesh):
        flat = _flatten(mesh, faces)
        a, b = flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0]
        area += np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]).sum() / 2
        length += np.maximum(np.abs(a), np.abs(b)).sum()
    budget = min(max(_SAMPLES_PER_FACE * len(mesh.faces), _LEAST_BUDGET), MAX_SAMPLES)
    # Slivers have rows to visit even where they have no area.
    return max(SPACING_M / mesh.unit, np.sqrt(area / budget), length / (4 * MAX_SAMPLES))


def _grid_rows(mesh: Mesh, faces: np.ndarray, spacing: float) -> tuple[np.ndarray, ...]:
    """Return the runs of grid points inside the faces.

    For each run: its face, its number of points, and (r, 2) the weights of the face's second and
    third corner at the first point, and their change from point to point.
    """
    flat = _flatten(mesh, faces) / spacing + _GRID_SHIFT
    a, b = flat[:, 1] - flat[:, 0], flat[:, 2] - flat[:, 0]
    twice_area = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
    heights = flat[:, :, 1].T
    bottom = np.ceil(np.minimum.reduce(heights))
    spans = np.where(np.abs(twice_area) > 1e-9, np.ceil(np.maximum.reduce(heights)) - bottom, 0)
    face, row = runs(spans.astype(np.int64))
    a, b = a[face] / twice_area[face, None], b[face] / twice_area[face, None]
    rise = bottom[face] + row - flat[face, 0, 1]
    # Along a row each corner's weight is base + slope × (u − u of the first corner).
    slope = np.array([b[:, 1], -a[:, 1], a[:, 1] - b[:, 1]])
    base = np.array([-b[:, 0] * rise, a[:, 0] * rise, 1 + (b[:, 0] - a[:, 0]) * rise])
    with np.errstate(divide="ignore", invalid="ignore"):
        zero_at = -base / slope
    origin = flat[face, 0, 0]
    left = np.ceil(np.where(slope > 0, zero_at, -np.inf).max(axis=0) + origin)
    right = np.ceil(np.where(slope < 0, zero_at, np.inf).min(axis=0) + origin)
    keep = right > left
    first = (base[:2] + slope[:2] * (left - origin)).T
    return faces[face[keep]], (right - left)[keep].astype(np.int64), first[keep], slope[:2].T[keep]


def _interpolate(
    values: np.ndarray,
    corners: np.ndarray,
    first: np.ndarray,
    step: np.ndarray,
    counts: np.ndarray,
    along: np.ndarray,
) -> np.ndarray:
    """Return vertex `values` (n, k) at every point of some runs."""
    origin = values[corners[:, 0]].astype(np.float64)
    a, b = values[corners[:, 1]] - origin, values[corners[:, 2]] - origin
    result = np.repeat(a * step[:, :1] + b * step[:, 1:], counts, axis=0)
    result *= along[:, None]
    result += np.repeat(origin + a * first[:, :1] + b * first[:, 1:], counts, axis=0)
    return result
