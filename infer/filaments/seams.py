"""Whole seams: the crests of the seam map, bridged where wet layers have fused."""

from dataclasses import dataclass

import cv2
import numpy as np

from .maps import Maps
from .ridges import ridge_points, ridge_runs

_SAME_SEAM = 0.3  # Pitches within which two lines are one seam.
_SHORT_GAP = 2.0  # Pitches over which a seam is bridged without further evidence.
_DOUBLE_LAYER = 1.4  # A band this many pitches high has room for a seam that does not show.
_SINGLE_LAYER = 1.2  # And one this low has none.
_STEADY = 0.5  # Pitches over which a seam is averaged.
_FAINT = 0.85  # Of the strength of an image's clear seams.


class Flow:
    """The slope of the layers at every place, spread out from the seams that were seen."""

    def __init__(self, x: np.ndarray, y: np.ndarray, slope: np.ndarray, maps: Maps) -> None:
        self._cell = maps.pitch / 2
        shape = [int(side / self._cell) + 1 for side in maps.seam.shape]
        cells = (y // self._cell).astype(int) * shape[1] + (x // self._cell).astype(int)
        total, count = (
            cv2.GaussianBlur(sums, (0, 0), 1.5) + 0.02 * cv2.GaussianBlur(sums, (0, 0), 6)
            for weights in (slope, np.ones(len(x)))
            for sums in [np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape) + 0.0]
        )
        self._slopes = total / (count + 1e-6)
        columns = np.arange(maps.seam.shape[1]) // self._cell
        self.drift = np.cumsum((total.sum(0) / (count.sum(0) + 1e-6))[columns.astype(int)])

    def slope(self, x: int, y: float) -> float:
        row = min(max(int(y / self._cell), 0), len(self._slopes) - 1)
        return self._slopes.item(row, int(x / self._cell))

    def follow(self, x: int, y: float, to: int) -> float:
        """Return the row at column `to` of the line through (x, y); `to` lies to the right."""
        for column in range(x, to, 4):
            y += self.slope(column, y) * min(4, to - column)
        return y


@dataclass(frozen=True)
class Seams:
    """rows: (seams, w) row of each seam in each column, NaN beyond its ends.

    seen: (seams, w) bool, false where the row is a bridge.
    """

    rows: np.ndarray
    seen: np.ndarray
    flow: Flow


def trace_seams(maps: Maps) -> Seams:
    x, y, strength = ridge_points(maps.seam, max(round(0.15 * maps.pitch), 2))
    runs = [
        run
        for run in ridge_runs(x, y)
        if len(run) > 2 and strength[run].sum() > 0.25 * maps.pitch and strength[run].max() > 0.4
    ]
    runs.sort(key=lambda run: -strength[run].sum())
    rows = np.full((len(runs), maps.seam.shape[1]), np.nan, np.float32, order="F")
    evidence = np.zeros_like(rows)
    for seam, run in enumerate(runs):
        rows[seam, x[run]], evidence[seam, x[run]] = y[run], strength[run]
    kept = np.concatenate([np.empty(0, int), *runs])
    slopes = np.concatenate([np.empty(0), *(np.gradient(y[run]) for run in runs)])
    flow = Flow(x[kept], y[kept], slopes.clip(-1, 1), maps)

    bridger = _Bridger(rows, evidence, flow, maps)
    for seam in range(len(runs)):
        if evidence[seam].any():  # Not yet part of a stronger one.
            bridger.complete(seam)
    whole = evidence.any(axis=1)
    rows, evidence = rows[whole], evidence[whole]
    real = ~_tool_marks(rows, evidence)
    return Seams(_steadied(rows[real], maps.pitch), evidence[real] > 0.35, flow)


def _steadied(rows: np.ndarray, pitch: float) -> np.ndarray:
    """Return (seams, w) rows that no longer dodge every pit and grain beside the seam."""
    if not len(rows):
        return rows
    known, kernel = np.isfinite(rows), (2 * round(_STEADY * pitch / 2) + 1, 1)
    total, count = (
        cv2.blur(cv2.blur(np.ascontiguousarray(values, np.float32), kernel), kernel)
        for values in (np.where(known, rows, 0), known)
    )
    # A one-sided mean would bend the ends of a slanting seam.
    return np.where(known & (count > 0.95), total / count.clip(0.5), rows)


def _tool_marks(rows: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Return (seams,) bool: faint lines that split what would be a layer like the others."""
    marks = np.zeros(len(rows), bool)
    if len(rows) < 4:
        return marks
    strength = evidence.sum(axis=1) / np.isfinite(rows).sum(axis=1)
    columns = rows[:, :: rows.shape[1] // 24 + 1]
    order = np.argsort(columns, axis=0)
    gaps = np.diff(np.take_along_axis(columns, order, axis=0), axis=0)
    for seam in np.flatnonzero(strength < _FAINT * np.quantile(strength, 0.75)):
        place, column = np.nonzero((order[1:-1] == seam) & np.isfinite(gaps[1:]))
        others = gaps.copy()
        others[place, column] = others[place + 1, column] = np.nan
        others = others[:, column][np.isfinite(others[:, column])]
        if len(others):
            both = np.median(gaps[place, column] + gaps[place + 1, column])
            marks[seam] = both < _SINGLE_LAYER * np.median(others)
    return marks


class _Bridger:
    """Extends seams in place, strongest first, along the flow of their neighbours."""

    def __init__(self, rows: np.ndarray, evidence: np.ndarray, flow: Flow, maps: Maps) -> None:
        self.rows, self.evidence, self.flow, self.pitch = rows, evidence, flow, maps.pitch
        # Inside the wall means that there is filament both above and below.
        reach = np.ones((2 * round(0.25 * maps.pitch) + 1, 1), np.uint8)
        self.inside = cv2.erode(cv2.blur(maps.body, (5, 5)), reach) > 0.5

    def complete(self, seam: int) -> None:
        loose_ends = sum(not self._extend(seam, step) for step in (1, -1))
        length = np.isfinite(self.rows[seam]).sum()
        weight = self.evidence[seam].sum()
        # A short line that stops inside a layer is a crack or a tool mark.
        if weight < 1.5 * loose_ends * self.pitch or weight < 0.12 * length:
            self._remove(seam)

    def _extend(self, seam: int, step: int) -> bool:
        """Carry one end as far as it goes. Return false if it stops inside a single layer."""
        while True:
            start = int(np.flatnonzero(np.isfinite(self.rows[seam]))[-1 if step > 0 else 0])
            path, other, stop = self._walk(seam, start, step)
            columns = start + step * np.arange(1, len(path) + 1)
            if stop == "loose":
                return False
            if stop != "join":
                self.rows[seam, columns] = path
                return True
            beyond = slice(columns[-1], None, step)
            miss = self.rows[other, columns[-1]] - path[-1]
            self.rows[seam, columns] = path + miss * np.arange(1, len(path) + 1) / len(path)
            self.rows[seam, beyond] = self.rows[other, beyond]
            self.evidence[seam, beyond] = self.evidence[other, beyond]
            self._remove(other)

    def _walk(self, seam: int, x: int, step: int) -> tuple[np.ndarray, int, str]:
        """Return the rows passed, the seam met, and why the walk ended.

        It ends at a "join" to another piece, a "merge" into a whole seam, the wall's "edge", or
        "loose" where the layer is no higher than one.
        """
        height, width = self.inside.shape
        y, path, within, crowded = float(self.rows[seam, x]), [], 0, 0
        while 0 <= x + step < width and 0 <= y + step * self.flow.slope(x, y) < height:
            y += step * self.flow.slope(x, y)
            x += step
            offsets = self.rows[:, x] - y
            other = int(np.fmin(np.abs(offsets), np.inf).argmin())
            near = _SAME_SEAM * self.pitch + min(0.03 * len(path), 0.1 * self.pitch)
            meets = abs(offsets[other]) < near
            if meets and self._begins_near(other, x, step):
                return np.array([*path, y]), other, "join"
            if meets and abs(offsets[other]) < near / 2:
                return np.array(path[:within]), other, "merge"
            path.append(y)
            if self.inside[int(y), x] and within == len(path) - 1:
                within += 1
                crowded += _band(offsets) < _DOUBLE_LAYER * self.pitch
            if crowded > _SHORT_GAP * self.pitch:
                return np.empty(0), seam, "loose"
            if len(path) - within > _SHORT_GAP * self.pitch:
                break
        return np.array(path[:within]), seam, "edge"

    def _begins_near(self, seam: int, x: int, step: int) -> bool:
        before = x - step * round(0.6 * self.pitch)
        if not 0 <= before < self.rows.shape[1]:
            return bool(np.isnan(self.rows[seam, 0 if step > 0 else -1]))
        return bool(np.isnan(self.rows[seam, before]))

    def _remove(self, seam: int) -> None:
        self.rows[seam], self.evidence[seam] = np.nan, 0


def _band(offsets: np.ndarray) -> float:
    """Return the height between the seams above and below; the frame may hide any amount."""
    below = np.min(offsets, where=offsets > 0, initial=np.inf)
    return below - np.max(offsets, where=offsets < 0, initial=-np.inf)
