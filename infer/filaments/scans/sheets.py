"""Smooth surfaces that follow a wall's face, and the coordinates in which they lie flat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from .outlines import length, respace, smooth, tangents

SLICE_M = 0.012
_EMPTY_SLICES = 4  # In a row, after which a wall has ended.
_REACHES_M = (0.008, 0.004)  # First to catch a face, then to tell it from the wall's other one.


@dataclass(frozen=True)
class Sheet:
    """One line for each level slice, with as many stations in each.

    plan: (slices, stations) complex x + iy.
    bottom: z of the first slice's middle.
    step: metres along the flattened sheet from station to station.

    Flat coordinates are metres along the sheet, to the left of it, and z.
    """

    plan: np.ndarray
    bottom: float
    step: float
    closed: bool

    @property
    def length(self) -> float:
        return self.step * (self.plan.shape[1] - (not self.closed))

    @cached_property
    def _heading(self) -> np.ndarray:
        return tangents(self.plan, self.closed)

    def locate(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Return (n,) roughly how far along the sheet (n, 3) points lie; NaN beyond `reach`."""
        z = np.repeat(self.bottom + SLICE_M * np.arange(len(self.plan)), self.plan.shape[1])
        tree = KDTree(np.column_stack([self.plan.real.ravel(), self.plan.imag.ravel(), z]))
        distance, nearest = tree.query(points, distance_upper_bound=reach)
        return np.where(np.isfinite(distance), nearest % self.plan.shape[1] * self.step, np.nan)

    def flatten(self, points: np.ndarray, roughly: np.ndarray) -> np.ndarray:
        """Return the (n, 3) flat coordinates of (n, 3) points, from `locate`'s guess."""
        flat, station = points.copy(), roughly / self.step
        place = points[:, 0] + 1j * points[:, 1]
        for _ in range(3):
            foot, tangent = self._at(station, points[:, 2])
            offset = (place - foot) / tangent
            station = station + offset.real.clip(-12, 12)
            flat[:, 1] = offset.imag * np.abs(tangent)
        flat[:, 0] = station * self.step
        return flat

    def unflatten(self, flat: np.ndarray) -> np.ndarray:
        """Return the (n, 3) points at flat coordinates."""
        foot, tangent = self._at(flat[:, 0] / self.step, flat[:, 2])
        place = foot + 1j * flat[:, 1] * tangent / np.abs(tangent)
        return np.column_stack([place.real, place.imag, flat[:, 2]])

    def _at(self, station: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (n,) positions and tangents. An open sheet runs straight on beyond its ends."""
        slices, count = self.plan.shape
        level = ((z - self.bottom) / SLICE_M).clip(0, slices - 1.000001)
        within = station % count if self.closed else station.clip(0, count - 1.000001)
        row, column = level.astype(np.intp), np.minimum(within.astype(np.intp), count - 1)
        here = row * count + column
        onward = np.where(column == count - 1, here + 1 - count, here + 1)
        part, rise = within - column, level - row
        low, tangent = self.plan.take(here), self._heading.take(here)
        foot = low + part * (self.plan.take(onward) - low)
        foot += rise * (self.plan.take(here + count) - low)
        tangent += part * (self._heading.take(onward) - tangent)
        return (foot if self.closed else foot + (station - within) * tangent), tangent


class Slices:
    """Points sorted by height, so that a face can be followed from slice to slice."""

    def __init__(self, points: np.ndarray) -> None:
        self.order = np.argsort(points[:, 2])
        self._z, self._plan = points[self.order, 2], points[self.order, :2]

    def between(self, low: float, high: float, wanted: np.ndarray) -> np.ndarray:
        """Return (m, 2) plan positions of those points that are `wanted`, (n,) bool."""
        rows = slice(*np.searchsorted(self._z, (low, high)))
        return self._plan[rows][wanted[self.order[rows]]]

    def follow(self, line: np.ndarray, closed: bool, z: float, free: np.ndarray) -> Sheet | None:
        """Return the sheet through the face beside a line at height `z`, if that face is free."""
        seed = self.between(z - SLICE_M, z + SLICE_M, free)
        line, support = _snap(line, closed, seed, (_REACHES_M[0], *_REACHES_M))
        if support < 0.4:
            return None
        down, up = (self._climb(line, closed, z, step, free) for step in (-SLICE_M, SLICE_M))
        # The sheet must not follow the beads themselves, or flattening would iron them out.
        plan = smooth(np.array([*down[::-1], line, *up]), 2.5, closed=False, axis=0)
        step = np.mean([length(row, closed) for row in plan]) / (len(line) - (not closed))
        return Sheet(plan, z - SLICE_M * len(down), max(float(step), 1e-4), closed)

    def _climb(
        self, line: np.ndarray, closed: bool, z: float, step: float, free: np.ndarray
    ) -> list[np.ndarray]:
        """Return the lines of the slices beyond `z`, to one past the last that has points."""
        lines, drift, empty = [], np.zeros_like(line), 0
        while empty < _EMPTY_SLICES:
            z += step
            points = self.between(z - SLICE_M / 2, z + SLICE_M / 2, free)
            moved, support = _snap(line + drift, closed, points, _REACHES_M)
            empty = 0 if support * len(line) > 4 else empty + 1
            drift = 0.6 * drift + 0.4 * smooth(moved - line, 4, closed)
            lines.append(line := moved)
        return lines[: 1 - _EMPTY_SLICES]


def _snap(
    line: np.ndarray, closed: bool, points: np.ndarray, reaches: tuple[float, ...]
) -> tuple[np.ndarray, float]:
    """Move a line sideways onto (m, 2) points. Also returns the share of it that has any."""
    tree = KDTree(np.column_stack([line.real, line.imag]))
    distance, nearest = tree.query(points, distance_upper_bound=3 * reaches[0])
    near = np.isfinite(distance)
    place, nearest = points[near] @ np.array([1, 1j]), np.asarray(nearest)[near]
    heading = tangents(line, closed)
    heading /= np.abs(heading)
    offset = (place - line[nearest]) / heading[nearest]
    beside = np.abs(offset.real) < 0.005  # Not beyond an end.
    aside, nearest = offset.imag[beside], nearest[beside]

    def pooled(values: np.ndarray) -> np.ndarray:
        sums, mode = np.bincount(nearest, values, len(line)), "wrap" if closed else "constant"
        # Stations without points of their own go along with those farther off.
        return sum(k * gaussian_filter1d(sums, s, mode=mode) for k, s in ((1, 2), (0.02, 20)))  # pyright: ignore

    shift, weight = np.zeros(len(line)), np.zeros(len(nearest))
    for reach in reaches:
        weight = np.exp(-0.5 * ((aside - shift[nearest]) / reach) ** 2)
        shift += pooled(weight * (aside - shift[nearest])) / (pooled(weight) + 0.02)
    moved = respace(smooth(line + 1j * heading * shift, 1, closed), len(line), closed)
    return moved, float((np.bincount(nearest, weight, len(line)) > 0.5).mean())
