"""A first look at a cloud: which way is up, where the bed is, and which surfaces are upright."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ....geometry.camera import UP
from ....geometry.cloud import spread_rows
from ....geometry.colouring import fit_plane
from ....geometry.filters import voxel_groups, voxel_sample
from .direction import find_up

_CELL_M = 0.024
_SAMPLE_SPACINGS_M = (0.0025, 0.005)  # The wider one only for large clouds.
_PATCHES = 200
_PATCH_SPACING_M = 0.0012
_LEAST_CELLS = 6
_STEEPEST_BED = np.cos(np.radians(5))


class Survey:
    """A cloud in metres, sorted into cubic cells, and the print's own frame.

    In that frame z is the build direction, from 0 on the bed if `bed_noise` is not None.

    cell_of: (n,) the cell of every point.
    rows, sample: (m,) and (m, 3), points `sample_spacing` apart in the print's frame.
    centres, upright: (k, 3) and (k,) bool for the cells.
    """

    def __init__(self, points: np.ndarray, spacing: float, up: np.ndarray | None = None) -> None:
        self._points = points
        self.cell_size = max(_CELL_M, 8 * spacing)
        first, self.cell_of = voxel_groups(points, self.cell_size)
        fine, coarse = (len(points) * (spacing / apart) ** 2 for apart in _SAMPLE_SPACINGS_M)
        self.rows = spread_rows(len(points), int(np.clip(fine, 60_000, max(coarse, 1_000_000))))
        self.sample_spacing = spacing * (len(points) / len(self.rows)) ** 0.5
        self.origin = points[self.rows[len(self.rows) // 2]]
        self.axes = _axes_with(self._find_up(len(first)) if up is None else up)
        self.sample, cell = self.local(self.rows), self.cell_of[self.rows]

        self.counts = np.bincount(cell, minlength=len(first))
        self.centres = np.column_stack([_means(axis, cell, len(first)) for axis in self.sample.T])
        solid = self.counts >= max(np.median(self.counts[cell]) / 12, 4)
        self.centres[~solid] = self.local(first[~solid])
        pairs = KDTree(self.centres).query_pairs(1.75 * self.cell_size, output_type="ndarray")
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(first),) * 2)
        self._links = sparse.csr_array(links + links.T + sparse.eye_array(len(first)))
        rise = _means((self.sample[:, 2] - self.centres[cell, 2]) ** 2, cell, len(first)) ** 0.5
        self.upright = solid & (rise > 0.12 * self.cell_size)
        self.bed_noise = self._stand_on_bed(solid)

    def local(self, rows: np.ndarray) -> np.ndarray:
        """Return (m, 3) points in the print's frame."""
        return (self._points.take(rows, axis=0) - self.origin) @ self.axes.T

    def world(self, local: np.ndarray) -> np.ndarray:
        return local @ self.axes + self.origin

    def above_bed(self, local: np.ndarray) -> np.ndarray:
        """Return (m,) bool for (m, 3) points in the print's frame."""
        if self.bed_noise is None:
            return np.ones(len(local), bool)
        return local[:, 2] > max(3 * self.bed_noise, 1e-4)

    def steep(self) -> np.ndarray:
        """Return (m,) bool: the points of the sample that are not on a level surface."""
        side = 2.5 * self.sample_spacing
        first, column = voxel_groups(self.sample * (1, 1, 0.4), side)
        z = self.sample[:, 2] - _means(self.sample[:, 2], column, len(first))[column]
        return (_means(z * z, column, len(first)) > (0.2 * side) ** 2)[column]

    def rows_in(self, cells: np.ndarray) -> np.ndarray:
        """Return the rows of all the points in the cells that (k,) bool picks."""
        return np.flatnonzero(cells[self.cell_of])

    def largest_group(self, cells: np.ndarray) -> np.ndarray:
        """Return (k,) bool: the most cells among `cells` that hang together; none if too few."""
        chosen = np.flatnonzero(cells)
        _, group = connected_components(self._links[chosen][:, chosen], directed=False)
        sizes = np.bincount(group, minlength=1)
        largest = np.zeros_like(cells)
        largest[chosen[group == sizes.argmax()]] = sizes.max() >= _LEAST_CELLS
        return largest

    def joined_to(self, cells: np.ndarray) -> np.ndarray:
        """Return (k,) bool: the upright cells that hang together with any of `cells`."""
        chosen = np.flatnonzero(self.upright)
        _, group = connected_components(self._links[chosen][:, chosen], directed=False)
        joined = np.zeros_like(cells)
        joined[chosen] = np.isin(group, group[cells[chosen]])
        return joined

    def _find_up(self, cells: int) -> np.ndarray:
        chosen = np.zeros(cells, bool)
        chosen[self.cell_of[self.rows[spread_rows(len(self.rows), _PATCHES)]]] = True
        rows = self.rows_in(chosen)
        rows = rows[voxel_sample(self._points[rows], _PATCH_SPACING_M)]
        return find_up(self._points[rows] - self.origin, self.cell_of[rows])

    def _stand_on_bed(self, solid: np.ndarray) -> float | None:
        """Move the frame onto the level surface at the foot of the walls, and return its noise."""
        near = self.upright
        for _ in range(3):
            near = self._links @ near > 0
        candidates = np.flatnonzero(solid & near & ~self.upright)
        if not len(candidates):
            return None
        # What has anything on top of it is not the bed.
        plan, z = self.centres[:, :2], self.centres[:, 2]
        columns = KDTree(plan[solid]).query_ball_point(plan[candidates], 0.6 * self.cell_size)
        levels = z[solid]
        tops = np.array([levels[column].max() for column in columns])
        low = candidates[tops < z[candidates] + 0.5 * self.cell_size]
        low = low[z[low] < np.median(z[self.upright])]
        if len(low) < _LEAST_CELLS:
            return None
        close = np.abs(z[low] - np.quantile(z[low], 0.6, method="nearest")) < self.cell_size
        points = self.sample[np.isin(self.cell_of[self.rows], low[close])]
        centre, normal = fit_plane(points)
        normal = normal * np.sign(normal[2])
        noise = 1.48 * float(np.median(np.abs((points - centre) @ normal)))
        # A ledge or a terrace has wall right beneath it.
        depth = (centre - self.centres[self.upright]) @ normal
        beneath = ((depth > 0) & (depth < 2 * self.cell_size)).sum()
        above = ((depth < 0) & (depth > -2 * self.cell_size)).sum()
        if (
            normal[2] < _STEEPEST_BED
            or noise > 0.003
            or (depth > 0).mean() > 0.45
            or beneath > above
        ):
            return None
        turn = _axes_with(normal)
        self.origin, self.axes = self.world(centre), turn @ self.axes
        self.sample, self.centres = ((a - centre) @ turn.T for a in (self.sample, self.centres))
        return noise


def _axes_with(up: np.ndarray) -> np.ndarray:
    """Return (3, 3) right-handed axes as rows, with z along `up` and x near the cloud's own."""
    y = np.cross(up, (1, 0, 0) if abs(up[0]) < 0.9 else -UP)
    y /= np.linalg.norm(y)
    return np.array([np.cross(y, up), y, up])


def _means(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    return np.bincount(group, values, groups) / np.bincount(group, minlength=groups).clip(1)
