"""Finding the bed and the walls in a cloud, and cutting the walls into roughly flat patches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...geometry.cloud import spread_sample
from ...geometry.colouring import fit_plane
from ...geometry.filters import voxel_groups

_CELL_M = 0.024
_WIDEST_TURN = np.radians(42)  # Of the surface from the way that its patch faces.
_SQUARE_ON = np.radians(30)  # Seen so well that no other patch need show it.
_LEAST_CELLS = 6
_SAMPLE = 600_000


@dataclass(frozen=True)
class Bed:
    """The plane that the print stands on, and the scatter of its points in metres."""

    centre: np.ndarray
    normal: np.ndarray
    noise: float

    def level(self, points: np.ndarray) -> np.ndarray:
        """Return (n,) z of the plane under (n, 3) points."""
        return self.centre[2] - (points[:, :2] - self.centre[:2]) @ self.normal[:2] / self.normal[2]

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Return (n,) bool: which points are the bed or lie beneath it."""
        return points[:, 2] < self.level(points) + max(3 * self.noise, 1e-4)


@dataclass(frozen=True)
class Patch:
    """The rows of the points in a piece of wall, and a horizontal (3,) normal of either sign."""

    rows: np.ndarray
    normal: np.ndarray


class Walls:
    """A cloud in metres with Z up, sorted into cubic cells that know how their surface runs."""

    def __init__(self, points: np.ndarray, spacing: float) -> None:
        rows = spread_sample(np.arange(len(points)), _SAMPLE)
        self._size = max(_CELL_M, 8 * spacing * (len(points) / len(rows)) ** 0.5)
        first, self._cell_of = voxel_groups(points, self._size)
        sample, cell = points[rows], self._cell_of[rows]
        self._counts = np.bincount(cell, minlength=len(first))
        self._centres = np.column_stack([_means(axis, cell, len(first)) for axis in sample.T])
        solid = self._counts >= max(np.median(self._counts[cell]) / 12, 4)
        self._centres[~solid] = points[first[~solid]]
        pairs = KDTree(self._centres).query_pairs(1.75 * self._size, output_type="ndarray")
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(first),) * 2)
        self._links = sparse.csr_array(links + links.T + sparse.eye_array(len(first)))

        rise = np.sqrt(_means((sample[:, 2] - self._centres[cell, 2]) ** 2, cell, len(first)))
        upright = solid & (rise > 0.12 * self._size)
        run, spread = (self._links @ (v * upright) for v in self._runs(sample, cell))
        self._heading = np.exp(1j * np.angle(run))  # Twice the angle, as a wall runs both ways.
        self._wall = upright & (np.abs(run) > 0.2 * spread)
        self.bed = self._find_bed(sample, cell, solid)

    @property
    def on_wall(self) -> np.ndarray:
        """(n,) bool: which points lie on an upright surface."""
        return self._wall[self._cell_of]

    def patches(self) -> Iterator[Patch]:
        """Yield overlapping patches that together show every wall square on, largest first."""
        pending = self._wall.copy()
        while pending.sum() >= _LEAST_CELLS:
            turn = np.abs(np.angle(self._heading / self._commonest(pending))) / 2
            fresh = pending & (turn < _SQUARE_ON)
            pending &= ~fresh
            cells = np.flatnonzero(self._wall & (turn < _WIDEST_TURN) & self._grow(fresh, 3))
            _, group = connected_components(self._links[cells][:, cells], directed=False)
            sizes = np.bincount(group, fresh[cells])
            for label in np.argsort(-sizes)[: (sizes >= _LEAST_CELLS).sum()]:
                member = np.zeros_like(pending)
                member[cells[group == label]] = True
                angle = np.angle(self._heading[member & fresh].sum()) / 2
                rows = np.flatnonzero(self._grow(member, 1)[self._cell_of])
                yield Patch(rows, np.array([-np.sin(angle), np.cos(angle), 0]))

    def _runs(self, sample: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's horizontal direction as a complex doubled angle, and its spread.

        A thin level slice of a wall is a line, however deep the grooves are.
        """
        first, slab = voxel_groups(sample * (1, 1, 4), self._size / 2)
        x, y = (axis - _means(axis, slab, len(first))[slab] for axis in sample.T[:2])
        sums = [np.bincount(cell, v, len(self._counts)) for v in (x * x, y * y, x * y)]
        return sums[0] - sums[1] + 2j * sums[2], sums[0] + sums[1]

    def _commonest(self, cells: np.ndarray) -> complex:
        headings = self._heading[cells]
        tried = np.exp(2j * np.radians(np.arange(0, 180, 5)))
        best = max(
            tried, key=lambda t: ((headings / t).real - np.cos(2 * _SQUARE_ON)).clip(0).sum()
        )
        return complex(best)

    def _grow(self, cells: np.ndarray, steps: int) -> np.ndarray:
        for _ in range(steps):
            cells = self._links @ cells > 0
        return cells

    def _find_bed(self, sample: np.ndarray, cell: np.ndarray, solid: np.ndarray) -> Bed | None:
        """Fit the level surface that meets the foot of the walls and has nothing on top of it."""
        level = solid & ~self._wall & self._grow(self._wall, 3)
        candidates = np.flatnonzero(level)
        if not len(candidates):
            return None
        # Cells sorted by plan position: those under a wall or its top face are not the bed.
        plan, z = self._centres[:, :2], self._centres[:, 2]
        column = KDTree(plan[solid]).query_ball_point(plan[candidates], 0.6 * self._size)
        tops = np.array([z[solid][near].max() for near in column])
        open_cells = candidates[tops < z[candidates] + 0.5 * self._size]
        low = open_cells[z[open_cells] < np.median(z[self._wall])]
        if len(low) < _LEAST_CELLS:
            return None
        close = np.abs(z[low] - np.quantile(z[low], 0.6, method="nearest")) < self._size
        points = sample[np.isin(cell, low[close])]
        centre, normal = fit_plane(points)
        noise = 1.48 * float(np.median(np.abs((points - centre) @ normal)))
        bed = Bed(centre, normal * np.sign(normal[2]), noise)
        if abs(normal[2]) < 0.96 or noise > 0.003:
            return None
        # A shelf or a ledge has as much wall beneath it as above.
        return bed if bed.covers(self._centres[self._wall]).mean() < 0.45 else None


def _means(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    return np.bincount(group, values, groups) / np.bincount(group, minlength=groups).clip(1)
