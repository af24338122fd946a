"""Filaments: the bands of body between one seam and the next."""

from dataclasses import replace

import cv2
import numpy as np

from .bands import Band, Edge
from .grooves import settle_seams
from .maps import Maps
from .ridges import chains
from .seams import Flow, Seams, trace_seams
from .sifting import CLEAR_IN_PHOTO, CLEAR_IN_RELIEF, believable

_LONGEST_GAP = 15.0  # Pitches over which a hidden or broken filament keeps its id.
_ONE_LAYER = 1.45  # Pitches: two bands that are lower together are parts of one.
_SURE_FLOW = 6.0  # Pitches beyond which the level is a better guide than the neighbours.


def trace_bands(maps: Maps, relief: np.ndarray | None = None) -> list[Band]:
    """Return the filaments, lowest first.

    relief: (h, w) for a scan's level view, where a layer can be followed across any gap.
    """
    seams, level = trace_seams(maps), relief is not None
    if relief is not None and len(seams.rows):
        seams = replace(seams, rows=settle_seams(seams.rows, relief, maps.pitch))
    cuts = _cut_columns(maps, seams)
    pieces = [cuts.take(run) for run in _link_columns(cuts) if len(run) > 0.25 * maps.pitch]
    joined = _splice(_join(pieces, seams.flow, maps.pitch, level), maps.pitch)
    bands = believable(joined, maps, CLEAR_IN_RELIEF if level else CLEAR_IN_PHOTO)
    return sorted(bands, key=lambda band: -np.median(band.middle - seams.flow.drift[band.x]))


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

    sums = np.diff(cv2.integral(body), axis=1)  # Of each column, down to each row.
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
    return [Band.joined([pieces[i] for i in chain]) for chain in chains(following, linked)]


def _splice(bands: list[Band], pitch: float) -> list[Band]:
    """Unite bands that share one layer for a stretch, where a seam was traced twice."""
    kept: list[Band] = []
    for band in sorted(bands, key=lambda band: -len(band.x)):
        while (
            other := next((k for k in kept if _share_a_layer(k, band, pitch)), None)
        ) is not None:
            kept = [k for k in kept if k is not other]
            band = _union(other, band)
        kept.append(band)
    return kept


def _share_a_layer(one: Band, other: Band, pitch: float) -> bool:
    (top, bottom), (other_top, other_bottom) = one.bounds, other.bounds
    if top > other_bottom + 1 or other_top > bottom + 1:
        return False
    _, ours, theirs = np.intersect1d(one.x, other.x, assume_unique=True, return_indices=True)
    if not 0 < len(ours) < 0.6 * max(len(one.x), len(other.x)):
        return False
    a, b = one.take(ours), other.take(theirs)
    both = np.maximum(a.rows[1], b.rows[1]) - np.minimum(a.rows[0], b.rows[0])
    framed = (a.edges == Edge.FRAME).any() or (b.edges == Edge.FRAME).any()
    return not framed and np.quantile(both, 0.8) < _ONE_LAYER * pitch


def _union(one: Band, other: Band) -> Band:
    both = Band.joined([one, other])
    x, rows, edges = both.x, both.rows, both.edges
    starts = np.flatnonzero(np.diff(np.sort(x), prepend=-1))
    outermost = [
        np.lexsort((sign * line, x))[starts] for line, sign in zip(rows, (1, -1), strict=True)
    ]
    picked = np.array([[0], [1]]), np.array(outermost)
    return Band(x[outermost[0]], rows[picked], edges[picked])


def _anchor(piece: Band, pitch: float, step: int) -> tuple[int, float]:
    """Return a point on the middle line, a little way in from the left (1) or right (-1) end."""
    index = min(round(0.4 * pitch), len(piece.x) // 2)
    index = index if step > 0 else -1 - index
    return int(piece.x[index]), float(piece.rows[:, index].mean())
