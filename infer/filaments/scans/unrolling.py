"""Every upright face of a cloud in turn, unrolled, in pieces that fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ....geometry.cloud import Cloud
from .faces import (
    THINNEST_WALL_M,
    WIDEST_BEAD_M,
    Face,
    Layout,
    behind_surface,
    draw_face,
    outside_evidence,
)
from .outlines import find_outlines
from .sheets import SLICE_M, Sheet, Slices
from .survey import Survey

_MARGIN_M = 0.08  # Drawn beyond a piece, so that nothing at a cut goes unseen.
_OVERHANG_M = 0.05  # Of a face beyond the ends of its sheet.
_MOST_PIXELS, _MOST_POINTS = 3_000_000, 1_200_000  # In a piece.
_LEAST_POINTS = 1200
_BLOCK = 1 << 15
_FREE, _DRAWN, _DONE = 0, 1, 2


@dataclass(frozen=True)
class Piece:
    """A stretch of one sheet.

    span: from and to which distance along the sheet it counts; its face shows a margin more.
    drawn: the cloud's rows of the face's points.
    cover: (m, 3) those points, others that earlier faces showed there, and all in front of them.
    rows, flat: (n,) and (n, 3), all the points near the stretch, in front of the face or behind.
    """

    sheet: Sheet
    span: tuple[float, float]
    face: Face
    drawn: np.ndarray
    cover: np.ndarray
    rows: np.ndarray
    flat: np.ndarray


class Unroller:
    """Yields pieces, largest wall first. Each point is drawn as part of one face only."""

    def __init__(
        self, cloud: Cloud, survey: Survey, wanted: np.ndarray | None, spacing: float, gsd: float
    ) -> None:
        self.cloud, self.survey, self.wanted = cloud, survey, wanted
        self.spacing, self.gsd = spacing, gsd
        self.state = np.zeros(len(cloud), np.uint8)
        self.cell = survey.cell_of[survey.rows]
        self.usable = self._usable(survey.rows, survey.sample)
        self.slices = Slices(survey.sample)

    def __iter__(self) -> Iterator[Piece]:
        survey, untried = self.survey, self.survey.upright.copy()
        enough = max(0.15 * np.median(survey.counts[self.cell]), 4)
        steep = survey.steep()  # A top face would draw a sheet into the wall.
        while True:
            untried &= np.bincount(self.cell, self._free(), len(untried)) >= enough
            if not (group := survey.largest_group(untried)).any():
                return
            z = _busiest_level(survey.sample[self._free() & group[self.cell], 2])
            seed = self.slices.between(z - SLICE_M, z + SLICE_M, self._free() & group[self.cell])
            for line, closed in find_outlines(seed @ np.array([1, 1j]), survey.sample_spacing):
                if sheet := self.slices.follow(line, closed, z, self._free() & steep):
                    yield from self._pieces(sheet)
                    self.state[self.state == _DRAWN] = _DONE
            untried &= ~group | (np.abs(survey.centres[:, 2] - z) > survey.cell_size)

    def _free(self) -> np.ndarray:
        return self.usable & (self.state[self.survey.rows] == _FREE)

    def _usable(self, rows: np.ndarray, local: np.ndarray) -> np.ndarray:
        above = self.survey.above_bed(local)
        return above if self.wanted is None else above & self.wanted[rows]

    def _pieces(self, sheet: Sheet) -> Iterator[Piece]:
        survey = self.survey
        roughly = sheet.locate(survey.centres, WIDEST_BEAD_M + survey.cell_size)
        near = np.flatnonzero(np.isfinite(roughly)[self.cell] & self.usable)
        sample = sheet.flatten(survey.sample[near], roughly[self.cell[near]])
        beside = sheet.closed | (np.abs(sample[:, 0] - sheet.length / 2) < sheet.length / 2)
        near, sample = near[beside], sample[beside]
        layout = Layout.of(sample[:, 1])
        own = layout.holds(sample) & self._free()[near]
        points = own.sum() * len(self.cloud) / len(survey.rows)
        if points < _LEAST_POINTS:
            return
        hint = 0.6 * layout.backed + self._seen_from_right(sheet, near[own], sample[own])
        start = _best_cut(sample[own], sheet.length) if sheet.closed else -_OVERHANG_M
        stop = start + sheet.length + 2 * _OVERHANG_M * (not sheet.closed)
        pixels = (stop - start) * np.ptp(sample[own, 2]) / self.gsd**2
        count = min(max(pixels / _MOST_PIXELS, points / _MOST_POINTS), (stop - start) / _MARGIN_M)
        cuts, side = np.linspace(start, stop, int(count) + 2).tolist(), 0
        for span in pairwise(cuts):
            low, high = span[0] - _MARGIN_M, span[1] + _MARGIN_M
            limits = (low, high) if sheet.closed else (max(low, start), min(high, stop))
            rows, flat = self._gather(sheet, roughly, *limits)
            drawn = np.flatnonzero(layout.holds(flat) & (self.state[rows] != _DONE))
            if len(drawn) < _LEAST_POINTS:
                continue
            side = side or (1 if outside_evidence(flat[drawn], self.spacing) + hint >= 0 else -1)
            face = draw_face(flat[drawn], side, self.spacing, self.gsd)
            behind = behind_surface(face.view.camera, face.depth, face.points)[1]
            self.state[rows[drawn[~(behind > THINNEST_WALL_M)]]] = _DRAWN
            core = (flat[:, 0] >= span[0]) & (flat[:, 0] < span[1])
            cover = flat[layout.holds(flat) | (side * flat[:, 1] < 0)]
            yield Piece(sheet, span, face, rows[drawn], cover, rows[core], flat[core])
            del face, cover, rows, flat, drawn, behind  # Before the next piece is gathered.

    def _gather(
        self, sheet: Sheet, roughly: np.ndarray, low: float, high: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return rows and flat coordinates from `low` to `high`. Round a loop, some come twice."""
        slack = 2 * self.survey.cell_size + _OVERHANG_M
        beyond = (roughly - low + slack) % sheet.length if sheet.closed else roughly - low + slack
        rows = self.survey.rows_in((beyond >= 0) & (beyond < high - low + 2 * slack))
        kept = []
        for block in np.array_split(rows, len(rows) // _BLOCK + 1):
            local = self.survey.local(block)
            usable = self._usable(block, local)
            block = block[usable]
            flat = sheet.flatten(local[usable], roughly[self.survey.cell_of[block]])
            if sheet.closed:
                flat[:, 0] = (flat[:, 0] - low) % sheet.length + low
                block, flat = (
                    np.tile(block, 2),
                    np.vstack([flat, flat + np.array([sheet.length, 0, 0])]),
                )
            inside = (
                (flat[:, 0] >= low) & (flat[:, 0] < high) & (np.abs(flat[:, 1]) < WIDEST_BEAD_M)
            )
            kept.append((block[inside].astype(np.int32), flat[inside].astype(np.float32)))
        return np.concatenate([rows for rows, _ in kept]), np.vstack([flat for _, flat in kept])

    def _seen_from_right(self, sheet: Sheet, picked: np.ndarray, flat: np.ndarray) -> float:
        """Return from -1 to 1 on which side the scanners stood, for those of the sample."""
        stations, index = self.cloud.stations, self.cloud.station_index
        if not len(stations) or (index is None and len(stations) > 1):
            return 0.0
        rows = self.survey.rows[picked]
        here, right = (self.survey.world(sheet.unflatten(flat - (0, y, 0))) for y in (0, 1))
        sight = (stations if index is None else stations[index[rows]]) - here
        return float(np.sign((sight * (right - here)).sum(axis=1)).mean())


def _busiest_level(z: np.ndarray) -> float:
    """Return the height of the slice that has the most points, away from the walls' rims."""
    slices = ((z - z.min()) / SLICE_M).astype(int)
    counts = np.bincount(slices).astype(float)
    # A top face fills one slice only, so the lesser of two neighbours counts.
    steady = np.minimum(counts, np.append(counts[1:], 0)) + 1e-3 * counts
    best = (gaussian_filter1d(steady, 2, mode="constant") * (counts > 0)).argmax()
    return float(z.min() + (best + 0.9) * SLICE_M)


def _best_cut(flat: np.ndarray, length: float) -> float:
    """Return where to cut a loop open: at the step in the rim of a helix, if it has one."""
    count = max(round(length / 0.008), 8)
    place = (flat[:, 0] % length * (count / length)).astype(int) % count
    for z in (-flat[:, 2], flat[:, 2]):
        rim = np.full(count, np.quantile(z, 0.5))
        np.maximum.at(rim, place, z)
        before, after = (
            np.median([np.roll(rim, sign * k + (sign > 0)) for k in range(3)], axis=0)
            for sign in (1, -1)
        )
        step = np.abs(after - before) + 0.1 * np.abs(rim - np.roll(rim, 1))
        best = int(step.argmax())
        if step[best] > max(0.003, 1.7 * np.roll(step, -best)[4:-3].max()):
            return best * length / count
    return 0.0
