"""Checking and opening what jobs are given."""

import math
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..formats.clouds import read_cloud
from ..geometry.cloud import Cloud, spread_sample
from ..geometry.filters import inside_box
from ..geometry.projection import point_spacing

Paths = Sequence[Path | str] | Path | str


@dataclass(frozen=True)
class Scan:
    """A cloud as read, and the part of it to work on.

    work: the points inside the crop box, in metres.
    rows: their rows in `source`, or a slice of all.
    spacing: metres between neighbours.
    """

    source: Cloud
    work: Cloud
    rows: np.ndarray | slice
    spacing: float

    def spread(self, values: np.ndarray, outside: float) -> np.ndarray:
        """Return per-point values of `work` for all the points of `source`."""
        if isinstance(self.rows, slice):
            return values
        everywhere = np.full(len(self.source), outside, values.dtype)
        everywhere[self.rows] = values
        return everywhere


def open_scan(path: Path, units: str | None, crop: ArrayLike | None) -> Scan:
    """Read a cloud. `crop` is a 4×4 matrix from its coordinates into the cube from -1 to 1."""
    source = read_cloud(path, units)
    rows = (
        slice(None) if crop is None else np.flatnonzero(inside_box(source.points, np.array(crop)))
    )
    work = source.select(rows).in_metres()
    if not len(work):
        raise InputError(f"{path}: has no points{' inside the crop box' if len(source) else ''}")
    return Scan(source, work, rows, point_spacing(work.points))


def check_print_size(path: Path, scan: Scan) -> None:
    """Refuse a cloud that could only be a scan of a print in another unit."""
    low, high = np.quantile(spread_sample(scan.work.points, 20_000), [0.01, 0.99], axis=0)
    extent = float((high - low).max())
    if extent < 0.01 or extent > 300 or (extent > 8 and scan.spacing > 0.018):
        raise InputError(
            f"{path}: is {extent:.3g} m across with points {scan.spacing:.2g} m apart, which is no "
            "scan of a print; if its coordinates are in another unit, give --units (such as mm)"
        )


def list_files(paths: Paths, suffixes: set[str] | frozenset[str]) -> list[Path]:
    """Return the paths, each folder replaced by its files of the given kinds in order of name."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, Path | str) else paths):
        if path.is_dir():
            found = [p for p in sorted(path.glob("[!.]*")) if p.suffix.lower() in suffixes]
            if not found:
                raise InputError(f"{path}: holds no file of a kind that this command reads")
            files += found
        elif not path.exists():
            raise InputError(f"{path}: no such file")
        elif path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: not one of {', '.join(sorted(suffixes))}")
        else:
            files.append(path)
    if not files:
        raise InputError("no input was given")
    return files


def check_positive(option: str, value: float | None) -> None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise InputError(f"{option} must be above zero, not {value}")


@contextmanager
def naming(path: Path) -> Generator[None]:
    """Put the file's name before the message of code that sees only its arrays."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
