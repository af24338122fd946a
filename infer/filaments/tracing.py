"""Filaments: the bands of body between one seam and the next."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from .maps import Maps
from .ridges import chains
from .seams import Flow, Seams, trace_seams

_LONGEST_GAP = 15.0  # Pitches over which a hidden or broken filament keeps its id.
_SURE_FLOW = 6.0  # Pitches beyond which the level is a better guide than the neighbours.


class Edge(IntEnum):
    """What bounds a filament in one column."""

    SEAM = 0  # A seam that was seen, with another filament beyond it.
    FREE = 1  # A line that was seen, with no filament beyond it.
    GUESS = 2  # A bridged seam, or the body's own outline.
    FRAME = 3


@dataclass(frozen=True)
class Band:
    """One filament in the maps' pixels, in the n columns where it shows.

    x: (n,) int, ascending.
    rows: (2, n) float rows of its top and bottom.
    edges: (2, n) `Edge` of its top and bottom.
    """

    x: np.ndarray
    rows: np.ndarray
    edges: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return self.rows.mean(axis=0)

    @property
    def thickness(self) -> np.ndarray:
        """(n,) rows from top to bottom."""
        return self.rows[1] - self.rows[0]

    def runs(self) -> list[np.ndarray]:
        """Return the indices of each stretch of neighbouring columns."""
        return np.split(np.arange(len(self.x)), np.flatnonzero(np.diff(self.x) > 1) + 1)

    def bridged(self) -> "Band":
        """Return the band in every column between its ends, guessed straight across its gaps."""
        x = np.arange(self.x[0], self.x[-1] + 1)
        edges = np.full((2, len(x)), Edge.GUESS, self.edges.dtype)
        edges[:, self.x - x[0]] = self.edges
        return Band(x, np.array([np.interp(x, self.x, rows) for rows in self.rows]), edges)

    def smoothed(self, width: float) -> "Band":
        """Return the band with its edges averaged over about `width` columns."""
        rows, kernel = self.rows.copy(), (2 * round(width / 2) + 1, 1)
        for run in self.runs():
            rows[:, run] = cv2.blur(cv2.blur(rows[:, run], kernel), kernel)
        return Band(self.x, rows, self.edges)

    def slope(self, pitch: float) -> np.ndarray:
        """Return (n,) rows for each column, averaged over two pitches."""
        steps = np.gradient(self.bridged().middle)
        return cv2.blur(steps[None], (2 * round(pitch) + 1, 1))[0, self.x - self.x[0]]

    def confidence(self, maps: Maps) -> float:
        """Return from 0 to 1 how much of the band is body, bounded by what was seen, and long."""
        body = maps.body[self.middle.astype(int).clip(max=len(maps.body) - 1), self.x].mean()
        bounded = (self.edges != Edge.GUESS).mean()
        size = min(self.thickness.sum() / (3 * maps.pitch**2), 1)
        return float(body * (0.5 + 0.5 * bounded) * (0.5 + 0.5 * size))

    def take(self, columns: np.ndarray) -> "Band":
        return Band(self.x[columns], self.rows[:, columns], self.edges[:, columns])


def trace_bands(maps: Maps, level: bool = False) -> list[Band]:
    """Return the filaments, lowest first.

    level: whether the view is level, so that a layer can be followed across a gap of any length.
    """
    seams = trace_seams(maps)
    cuts = _cut_columns(maps, seams)
    pieces = [cuts.take(run) for run in _link_columns(cuts) if len(run) > 0.25 * maps.pitch]
    joined = _join(pieces, seams.flow, maps.pitch, level)
    bands = _without_strays([band for band in joined if _is_filament(band, maps)])
    return sorted(bands, key=lambda band: -np.median(band.middle - seams.flow.drift[band.x]))


def paint_labels(bands: list[Band], zoom: tuple[float, float], size: tuple[int, ...]) -> np.ndarray:
    """Return the (h, w) uint16 image of `size` in which band i has id i + 1."""
    labels = np.zeros(size, np.uint16)
    for label, band in enumerate(bands, 1):
        for run in band.runs():
            x = band.x[run]
            first, stop = np.ceil(np.array([x[0], x[-1] + 1]) / zoom[0] - 0.5).astype(int)
            columns = (np.arange(first, min(stop, size[1])) + 0.5) * zoom[0] - 0.5
            if not len(columns):
                continue
            top, bottom = (np.interp(columns, x, rows[run]) / zoom[1] for rows in band.rows)
            low, high = int(top.min()), min(int(bottom.max()) + 1, size[0])
            y = np.arange(low, high)[:, None] + 0.5
            labels[low:high, first:stop][(y >= top) & (y < bottom)] = label
    return labels


def _cut_columns(maps: Maps, seams: Seams) -> Band:
    """Cut every column at its seams and outlines, and return the stretches that are body."""
    height, width = maps.body.shape
    body = cv2.blur(maps.body, (5, 5))
    seam, seam_x = np.nonzero(np.isfinite(seams.rows))
    seam_y = seams.rows[seam, seam_x].clip(0.01, height - 0.01)
    near_seam = np.zeros(body.shape, np.uint8)
    near_seam[seam_y.astype(int), seam_x] = 1
    near_seam = cv2.dilate(near_seam, np.ones((2 * round(0.3 * maps.pitch) + 1, 1), np.uint8))
    row, outline_x = np.nonzero(((body[1:] > 0.5) != (body[:-1] > 0.5)) & (near_seam[1:] == 0))
    frame_x = np.tile(np.arange(width), 2)

    x = np.concatenate([seam_x, outline_x, frame_x])
    y = np.concatenate([seam_y, row + 1.0, maps.frame.ravel()])
    seam_edge = np.where(seams.seen[seam, seam_x], Edge.FREE, Edge.GUESS)
    edge = np.concatenate([seam_edge, [Edge.GUESS] * len(row), [Edge.FRAME] * len(frame_x)])
    order = np.lexsort((y, x))
    order = order[((y >= maps.frame[0, x]) & (y <= maps.frame[1, x]))[order]]
    x, y, edge = x[order], y[order], edge[order].astype(np.int8)

    sums = np.vstack([np.zeros(width), np.cumsum(body, axis=0)])
    rounded = y.round().astype(int)
    filled = np.diff(sums[rounded, x]) > 0.5 * np.maximum(np.diff(rounded), 1)
    filled &= np.diff(x) == 0
    shared = np.concatenate([[False], filled[1:] & filled[:-1], [False]])
    edge[shared & (edge == Edge.FREE)] = Edge.SEAM
    ends = np.flatnonzero(filled) + np.array([[0], [1]])
    return Band(x[ends[0]], y[ends], edge[ends])


def _link_columns(cuts: Band) -> list[np.ndarray]:
    """Return the indices of each run of stretches that continue one another."""
    if not len(cuts.x):
        return []
    top, bottom = cuts.rows
    stride = float(bottom.max()) + 1
    key = cuts.x * stride + top
    ahead = np.searchsorted(key, (cuts.x + 1) * stride + cuts.middle) - 1
    overlap = np.minimum(bottom, bottom[ahead]) - np.maximum(top, top[ahead])
    longer = np.maximum(cuts.thickness, cuts.thickness[ahead])
    return chains(ahead, (cuts.x[ahead] == cuts.x + 1) & (overlap > 0.55 * longer))


def _join(pieces: list[Band], flow: Flow, pitch: float, level: bool) -> list[Band]:
    """Join pieces that lie on one line, across whatever hides or breaks it."""
    pieces = sorted(pieces, key=lambda piece: piece.x[0])
    starts = np.array([piece.x[0] for piece in pieces])
    heads = [_anchor(piece, pitch, 1) for piece in pieces]
    offers, longest_gap = [], np.inf if level else _LONGEST_GAP
    for i, piece in enumerate(pieces):
        x, y = _anchor(piece, pitch, -1)
        first, stop = np.searchsorted(starts, piece.x[-1] + np.array([1, longest_gap * pitch]))
        for j in range(first, stop):
            head_x, head_y = heads[j]
            if abs(head_y - y) > pitch + min(0.6 * (head_x - x), 4 * pitch):
                continue
            straight = level and head_x - x > _SURE_FLOW * pitch
            miss = abs((y if straight else flow.follow(x, y, head_x)) - head_y) / pitch
            if miss < 0.45:
                offers.append(((starts[j] - piece.x[-1]) / pitch + 2 * miss, i, j))
    following, linked, taken = np.zeros(len(pieces), int), np.zeros(len(pieces), bool), set()
    for _, i, j in sorted(offers):
        if not linked[i] and j not in taken:
            following[i], linked[i] = j, True
            taken.add(j)
    return [
        Band(*(np.hstack([getattr(pieces[i], name) for i in chain]) for name in vars(pieces[0])))
        for chain in chains(following, linked)
    ]


def _anchor(piece: Band, pitch: float, step: int) -> tuple[int, float]:
    """Return a point on the middle line, a little way in from the left (1) or right (-1) end."""
    index = min(round(0.4 * pitch), len(piece.x) // 2)
    index = index if step > 0 else -1 - index
    return int(piece.x[index]), float(piece.rows[:, index].mean())


def _without_strays(bands: list[Band]) -> list[Band]:
    """Beside a stack of layers, a short band that touches none of them is background."""
    touching = [(band.edges == Edge.SEAM).any(axis=0).mean() > 0.1 for band in bands]
    stacked = [len(band.x) for band, touches in zip(bands, touching, strict=True) if touches]
    longest = max(stacked, default=0)
    return [
        band
        for band, touches in zip(bands, touching, strict=True)
        if len(band.x) >= (0.04 if touches else 0.3) * longest
    ]


def _is_filament(band: Band, maps: Maps) -> bool:
    """Tell filaments from slivers, and from patches of bare concrete."""
    seen = band.edges <= Edge.FREE
    framed = (band.edges == Edge.FRAME).any(axis=0).mean() > 0.5
    thickness = np.median(band.thickness) / maps.pitch
    length = seen.any(axis=0).sum() / min(maps.pitch, maps.body.shape[1] / 3)
    if framed:
        return bool(length > 0.5 and thickness < 2.5)
    return bool(length > 1.5 and seen.any(axis=0).mean() > 0.3 and 0.25 < thickness < 4)
