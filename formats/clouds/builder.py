"""Gathering the blocks that a reader decodes into one cloud, without a second copy."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ... import progress
from ...errors import InputError
from ...geometry.cloud import Cloud
from ...geometry.filters import bounds
from ...geometry.mesh import Mesh
from ...geometry.polygons import triangulate

MAX_POINTS = 1_000_000_000
MAX_STATIONS = 65_535
MAX_COORDINATE = 1e12  # Writers mark missing points with the largest float, as well as with NaN.
BLOCK = 1 << 16  # Points decoded at a time: few enough to stay in the processor's cache.

Columns = Sequence[np.ndarray] | np.ndarray


class CloudBuilder:
    """Keeps the valid points of each block, with their colours and intensity as stored.

    `scanned` says that the format holds points as a scanner saw them, never merged.
    """

    def __init__(self, path: Path, capacity: int, scanned: bool = False) -> None:
        check_count(path, capacity)
        self._path = path
        self._scanned = scanned
        self._points = np.empty((capacity, 3))
        self._colours: np.ndarray | None = None
        self._intensity: np.ndarray | None = None
        self._scans: list[tuple[int, np.ndarray | None]] = []
        self._dropped: list[np.ndarray] = []
        self._single = False  # Whether the file stores coordinates in single precision.
        self._count = 0
        self._seen = 0

    def start_scan(self, station: np.ndarray | None) -> None:
        """Say that the next points were seen from `station`, or from somewhere unknown."""
        self._scans.append((self._count, station))

    def add(
        self,
        xyz: Columns,
        rgb: Columns | None = None,
        intensity: np.ndarray | None = None,
        valid: np.ndarray | None = None,
    ) -> None:
        """Append a block. `xyz` and `rgb` are each three arrays (n,)."""
        size = len(xyz[0])
        self._single = xyz[0].dtype.char == "f"
        points = self._points[self._count : self._count + size]
        for axis in range(3):
            points[:, axis] = xyz[axis]
        if size and not (points.min() > -MAX_COORDINATE and points.max() < MAX_COORDINATE):
            finite = (np.abs(points) < MAX_COORDINATE).all(axis=1)
            valid = finite if valid is None else valid & finite
        keep = slice(None)
        if valid is not None and not valid.all():
            keep = np.flatnonzero(valid)
            if not self._scans:
                self._dropped.append(self._seen + np.flatnonzero(~valid))
            points[: len(keep)] = points[keep]
            points = points[: len(keep)]
        rows = slice(self._count, self._count + len(points))
        if rgb is not None:
            if self._colours is None:
                kind = rgb[0].dtype
                narrow = kind.kind == "u" and kind.itemsize <= 2
                self._colours = np.zeros(
                    self._points.shape, f"u{kind.itemsize}" if narrow else "f4"
                )
            for channel in range(3):
                self._colours[rows, channel] = rgb[channel][keep]
        if intensity is not None:
            if self._intensity is None:
                self._intensity = np.zeros(len(self._points), np.float32)
            self._intensity[rows] = intensity[keep]
        self._count = rows.stop
        self._seen += size
        progress.report(f"Reading {self._path.name}", self._seen / max(len(self._points), 1))

    def finish(self, unit: float = 1.0) -> Cloud:
        count = self._count
        if self._single and count > 1:
            _warn_if_rounded(self._path, self._points[: count : count // 10_000 + 1])
        colours = None if self._colours is None else _as_bytes(self._colours[:count])
        intensity = None if self._intensity is None else _as_fractions(self._intensity[:count])
        return Cloud(self._points[:count], colours, intensity, *self._stations(), unit=unit)

    def mesh(
        self, sizes: np.ndarray, corners: np.ndarray, unit: float = 1.0
    ) -> tuple[Mesh, np.ndarray]:
        """Finish as a mesh whose polygons have `sizes` of the `corners` each.

        Also returns (m, 3), the place in `corners` of each triangle's corners.
        """
        if corners.size and not (corners.min() >= 0 and corners.max() < self._seen):
            raise InputError(f"{self._path}: a face uses a vertex that the file does not have")
        cloud = self.finish(unit)
        if self._dropped:
            dropped = np.concatenate(self._dropped)
            polygon = np.repeat(np.arange(len(sizes)), sizes)
            broken = np.bincount(polygon[np.isin(corners, dropped)], minlength=len(sizes)) > 0
            kept = np.flatnonzero(~broken[polygon])
            corners = corners - np.searchsorted(dropped, corners)
            places = kept[triangulate(cloud.points, sizes[~broken], corners[kept])]
        else:
            places = triangulate(cloud.points, sizes, corners)
        return Mesh(cloud.points, corners[places], cloud.colours, unit), places

    def _stations(self) -> tuple[np.ndarray, np.ndarray | None]:
        starts = [*(start for start, _ in self._scans), self._count]
        scans = [
            (self._points[start:stop], at)
            for (start, at), stop in zip(self._scans, starts[1:], strict=True)
            if stop > start
        ]
        unknown = [points for points, at in scans if at is None]
        # One scan without a pose among others is the scan that they were registered to.
        anchor = (
            len(unknown) == 1 and (len(scans) > 1 or self._scanned) and _near_origin(unknown[0])
        )
        known = [np.zeros(3) if at is None else at for _, at in scans if anchor or at is not None]
        stations = np.array(known, float).reshape(-1, 3)
        if not (np.abs(stations) < MAX_COORDINATE).all():
            return stations[:0], None
        if not 0 < len(stations) == len(scans) <= MAX_STATIONS:
            return stations, None
        sizes = [len(points) for points, _ in scans]
        return stations, np.repeat(np.arange(len(scans), dtype=np.uint16), sizes)


def check_count(path: Path, count: int) -> None:
    if not 0 <= count <= MAX_POINTS:
        raise InputError(f"{path}: claims {count:,} points; the limit is {MAX_POINTS:,}")


def check_room(path: Path, count: int, bytes_each: float, start: int = 0) -> None:
    """Refuse a file too short for the `count` records that it claims to have from `start` on."""
    check_count(path, count)
    if start + count * bytes_each > path.stat().st_size:
        raise InputError(f"{path}: is cut off: too short for the {count:,} records that it claims")


def record_blocks(path: Path, start: int, count: int, kind: np.dtype) -> Iterator[np.ndarray]:
    """Yield the `count` binary records from byte `start` on. Each block overwrites the last."""
    check_room(path, count, kind.itemsize, start)
    block = np.empty(min(count, BLOCK), kind)
    with path.open("rb") as file:
        file.seek(start)
        for rows in block_slices(count):
            part = block[: rows.stop - rows.start]
            file.readinto(part.view(np.uint8).data)
            yield part


def block_slices(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def _warn_if_rounded(path: Path, points: np.ndarray) -> None:
    low, high = box = bounds(points)
    step = float(np.spacing(np.float32(np.abs(box).max())))
    if step > max(1e-4 * (high - low).max(), 1e-3):
        logging.getLogger(__name__).warning(
            "%s: single precision has rounded its coordinates to steps of %.2g; "
            "export it again in double precision",
            path,
            step,
        )


def _near_origin(points: np.ndarray) -> bool:
    """A scanner's nearest points lie within a few metres of it."""
    return bool(np.linalg.norm(points[:: len(points) // 10_000 + 1], axis=1).min() < 10)


def _as_bytes(colours: np.ndarray) -> np.ndarray | None:
    """Return colours from 0 to 255, or None where one grey stands in for them."""
    if colours.dtype.kind == "f":
        np.nan_to_num(colours, copy=False, posinf=0, neginf=0)
    if not colours.size or colours.min() == (top := colours.max()):
        return None
    if colours.dtype == np.uint8:
        return colours
    # LAS asks for 16 bits, but many writers put 8-bit values there.
    scale = 1 / 256 if top > 255 else 255 if top <= 1 and colours.dtype.kind == "f" else 1
    result = np.empty(colours.shape, np.uint8)
    for rows in block_slices(len(colours)):
        if colours.dtype.kind == "u":
            result[rows] = colours[rows] >> 8 if top > 255 else colours[rows]
        else:
            result[rows] = (colours[rows] * scale + (0.5 if top <= 255 else 0)).clip(0, 255)
    return result


def _as_fractions(intensity: np.ndarray) -> np.ndarray | None:
    """Scale in place to 0 to 1, by the smallest usual range that holds every value."""
    if not intensity.size:
        return None
    if not np.isfinite([intensity.min(), intensity.max()]).all():
        np.nan_to_num(intensity, copy=False, posinf=0, neginf=0)
    least, most = float(intensity.min()), float(intensity.max())
    if least == most and (len(intensity) > 1 or most == 0):
        return None
    usual = [(0, 1), (0, 255), (0, 4095), (0, 65535), (-2048, 2047)]
    low, high = next(((a, b) for a, b in usual if a <= least and most <= b), (least, most))
    if (low, high) != (0, 1):
        intensity /= (high - low) or 1
        intensity -= low / ((high - low) or 1)
        intensity.clip(0, 1, out=intensity)
    return intensity
