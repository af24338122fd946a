"""Finding the points of a large cloud that lie near each member."""

from collections.abc import Sequence

import numpy as np

from .. import progress
from .members import Member
from .polygons import runs

_CHUNK = 250_000
_MOST_CELLS = 60e6


class Neighbourhood:
    """The points of some clouds that lie within `reach` of any member, sorted into cubes.

    points: (n, 3) float32 in the members' coordinates, which must be near the origin.
    rows: (n,) where each came from, counting through the clouds in turn.
    """

    def __init__(
        self,
        clouds: Sequence[np.ndarray],
        matrices: Sequence[np.ndarray],
        members: Sequence[Member],
        reach: float,
    ) -> None:
        """Index (n, 3) clouds, which their (4, 4) `matrices` take to the members' coordinates."""
        ends = np.array([end for member in members for end in (member.start, member.end)])
        margin = reach + max(member.section.size.max() for member in members)
        extent = np.ptp(ends, axis=0) + 2 * margin
        self._cell = max(0.2, (extent.prod() / _MOST_CELLS) ** (1 / 3))
        # One empty layer all round takes every point that lies outside.
        self._low = ends.min(axis=0) - margin - 3 * self._cell
        self._shape = np.ceil(extent / self._cell).astype(int) + 6
        self._reach = reach
        wanted = np.zeros(self._shape.prod(), bool)
        for member in members:
            wanted[self._cells(member)] = True
        found, offset, total = [], 0, sum(map(len, clouds))
        for cloud, matrix in zip(clouds, matrices, strict=True):
            for start in range(0, len(cloud), _CHUNK):
                progress.report("Sorting the points", (offset + start) / total)
                moved = matrix[:3, :3] @ cloud[start : start + _CHUNK].T
                moved += matrix[:3, 3:]
                moved = moved.astype(np.float32)
                keys = self._keys(moved)
                near = np.flatnonzero(wanted[keys])
                near = near[np.argsort(keys[near], kind="stable")]
                found.append((moved.T[near], (near + offset + start).astype(np.uint32), keys[near]))
            offset += len(cloud)
        # A counting sort, piece by piece, needs no more than a second copy.
        self._cubes = np.flatnonzero(wanted)
        counts = np.zeros(len(self._cubes), np.int64)
        for _, _, keys in found:
            cubes, sizes = np.unique(keys, return_counts=True)
            counts[np.searchsorted(self._cubes, cubes)] += sizes
        self._firsts = np.append(0, np.cumsum(counts))
        self.points = np.empty((counts.sum(), 3), np.float32)
        self.rows = np.empty(counts.sum(), np.uint32)
        free = self._firsts[:-1].copy()
        for points, rows, keys in found:
            cubes, sizes = np.unique(keys, return_counts=True)
            at = np.searchsorted(self._cubes, cubes)
            places = _ranges(free[at], sizes)
            self.points[places], self.rows[places] = points, rows
            free[at] += sizes

    def near(self, member: Member) -> np.ndarray:
        """Return indices into `points` of all within reach of the member, and of some further."""
        at = np.searchsorted(self._cubes, self._cells(member))
        return _ranges(self._firsts[at], self._firsts[at + 1] - self._firsts[at])

    def _keys(self, points: np.ndarray) -> np.ndarray:
        """Return the cube of each of (3, n) points."""
        at = (points - self._low[:, None].astype(points.dtype)) / points.dtype.type(self._cell)
        x, y, z = np.clip(at, 0, self._shape[:, None].astype(at.dtype) - 1, out=at).astype(np.int32)
        return (x * np.int32(self._shape[1]) + y) * np.int32(self._shape[2]) + z

    def _cells(self, member: Member) -> np.ndarray:
        half = member.section.size.max() / 2 + self._reach
        step = self._cell / 2
        across = np.linspace(-half, half, int(2 * half / step) + 2)
        along = np.linspace(0, member.length, int(member.length / step) + 2)
        local = np.array(np.meshgrid(across, across, along)).reshape(3, -1)
        return np.unique(self._keys(member.frame.T @ local + member.start[:, None]))


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the runs of so many integers from each first one, end to end."""
    run, step = runs(counts)
    return firsts[run] + step
