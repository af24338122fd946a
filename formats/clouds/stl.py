"""STL meshes, as text or binary."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Mesh
from .builder import CloudBuilder, check_room

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER_BYTES = 84


def read(path: Path) -> Mesh:
    with path.open("rb") as file:
        head = file.read(1024)
    count = int.from_bytes(head[80:_HEADER_BYTES], "little")
    spare = path.stat().st_size - _HEADER_BYTES - count * _FACET.itemsize
    # Binary files may start with "solid" too.
    if spare != 0 and b"\0" not in head and b"solid" in head[:80].lower():
        corners = _text_corners(path)
    elif 0 <= spare < _FACET.itemsize:
        check_room(path, count, _FACET.itemsize, _HEADER_BYTES)
        corners = np.fromfile(path, _FACET, count, offset=_HEADER_BYTES)["corners"].reshape(-1, 3)
    else:
        raise InputError(f"{path}: is cut off or not an STL file: its size and header disagree")
    first, faces = _merge(corners)
    builder = CloudBuilder(path, len(first))
    builder.add(corners[first].T)
    return builder.mesh(np.full(len(faces) // 3, 3), faces)[0]


def _text_corners(path: Path) -> np.ndarray:
    text = path.read_bytes().lower()
    rows = re.findall(rb"\svertex\s+(\S+\s+\S+\s+\S+)", text)
    if b"endsolid" not in text[-1024:] or len(rows) % 3:
        raise InputError(f'{path}: is cut off: it does not end with a whole facet and "endsolid"')
    return np.array(b" ".join(rows).split(), float).reshape(-1, 3)


def _merge(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each distinct corner first appears, and each corner's place in that list."""
    order = np.lexsort(corners.T)  # Stable, so each run starts with its first appearance.
    ordered = corners[order]
    starts = np.ones(len(order), bool)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    first_of = np.empty(len(order), np.int64)
    first_of[order] = order[starts][np.cumsum(starts) - 1]
    is_first = first_of == np.arange(len(order))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first_of]
