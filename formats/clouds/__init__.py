"""Point clouds and meshes, by suffix. A format's library is imported only when it is needed."""

import struct
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import METRES_PER_UNIT, Cloud
from ...geometry.mesh import Mesh, sample_surface
from ..output import staged_file
from . import ply

_MODULES = {
    ".e57": "e57",
    ".las": "las",
    ".laz": "las",
    ".obj": "obj",
    ".pcd": "pcd",
    ".ply": "ply",
    ".pts": "leica",
    ".ptx": "leica",
    ".stl": "stl",
    **dict.fromkeys((".asc", ".csv", ".tsv", ".txt", ".xyz", ".xyzn", ".xyzrgb"), "xyz"),
}
CLOUD_SUFFIXES = frozenset(_MODULES)
WRITABLE_SUFFIXES = frozenset({".csv", ".e57", ".las", ".laz", ".ply", ".txt", ".xyz"})


def read_cloud(path: Path, units: str | None = None) -> Cloud:
    """Return the valid points of a file, in its order, coordinates and units.

    A mesh gives its vertices, followed by points spread over its faces.
    `units` overrides the unit that the file states; without either it is metres.
    """
    content = read_geometry(path, units)
    return sample_surface(content)[0] if isinstance(content, Mesh) else content


def read_mesh(path: Path, units: str | None = None) -> Mesh | None:
    """Return the file's triangles, or None if it holds only points."""
    if _module(Path(path)) not in ("obj", "ply", "stl"):
        return None
    content = read_geometry(path, units)
    return content if isinstance(content, Mesh) else None


def read_geometry(path: Path, units: str | None = None) -> Cloud | Mesh:
    """Return what the file holds, leaving a mesh unsampled."""
    path = Path(path)
    if units is not None and units.lower() not in METRES_PER_UNIT:
        raise InputError(f'"{units}" is not a unit; use one of {", ".join(METRES_PER_UNIT)}')
    with _reading(path):
        if not path.stat().st_size:
            raise InputError(f"{path}: is empty")
        content = import_module(f".{_module(path)}", __name__).read(path)
    if units is not None:
        return replace(content, unit=METRES_PER_UNIT[units.lower()])
    if not 1e-9 < content.unit < 1e9:
        raise InputError(f"{path}: states an impossible unit; give the right one with --units")
    return content


def read_point_properties(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Return those of the properties `names` that a PLY file has, each (n,) in its stored type."""
    with _reading(Path(path)):
        return ply.read_properties(Path(path), names)


def write_cloud(path: Path, cloud: Cloud, **properties: np.ndarray) -> None:
    """Write the format that the suffix names, with further (n,) `properties`, all or nothing."""
    path = Path(path)
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        raise InputError(f"{path}: clouds are written as {', '.join(sorted(WRITABLE_SUFFIXES))}")
    stored = {name: _storable(name, values, len(cloud)) for name, values in properties.items()}
    with staged_file(path) as scratch:
        import_module(f".{_module(path)}", __name__).write(scratch, cloud, stored)


def write_labelled_ply(
    path: Path, cloud: Cloud, instance: np.ndarray, **properties: np.ndarray
) -> None:
    """Write an inspection's labels: `instance` (n,) is each point's id, 0 for none."""
    write_cloud(
        path, cloud, instance=np.asarray(instance).astype(np.int32, copy=False), **properties
    )


def _module(path: Path) -> str:
    if path.suffix.lower() not in _MODULES:
        raise InputError(
            f"{path}: is not a kind of cloud that is read: {' '.join(sorted(_MODULES))}"
        )
    return _MODULES[path.suffix.lower()]


@contextmanager
def _reading(path: Path) -> Generator[None]:
    """Turn what a parser or library raises about a file's content into one line for the user."""
    try:
        with np.errstate(
            all="ignore"
        ):  # Files may hold any bits; the builder drops what is invalid.
            yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: claims more points than fit into memory") from error
    except (ValueError, OverflowError, struct.error) as error:
        raise InputError(f"{path}: is damaged: {str(error)[:200]}") from error


def _storable(name: str, values: np.ndarray, count: int) -> np.ndarray:
    """Return `values` in a type that every format has."""
    values = np.asarray(values)
    if values.shape != (count,) or not (name.isascii() and name.isidentifier()):
        raise ValueError(f"property {name!r} needs a plain name and one value for each point")
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        fits = not count or (values.min() >= -(2**31) and values.max() < 2**31)
        return values.astype(np.int32 if fits else np.float64)
    return values.astype(
        {"?": np.uint8, "e": np.float32}.get(values.dtype.char, values.dtype), copy=False
    )
