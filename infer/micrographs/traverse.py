"""Counting a class mask: a linear traverse along every row and column, and the voids' areas."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ...geometry.phases import AGGREGATE, AIR, OUTSIDE, PASTE

_GRID = 5  # Blocks along each side. How much they differ gives the sampling uncertainty.
_STRIP_PIXELS = 4_000_000


@dataclass(frozen=True)
class Tally:
    """Counts for each of n blocks, which add up.

    pixels: (n, 3) of paste, aggregate and air.
    whole: (n, longest + 1) chords with both ends in view, by length in pixels. The last column
        also has all that are longer.
    cut: the same for chords of which one end is at the frame or at the specimen's edge.
    """

    pixels: np.ndarray
    whole: np.ndarray
    cut: np.ndarray

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.pixels, self.whole, self.cut

    def merged(self) -> "Tally":
        """Return all the blocks as one."""
        return Tally(*(counts.sum(axis=0, keepdims=True) for counts in self.arrays()))

    @staticmethod
    def joined(tallies: Sequence["Tally"]) -> "Tally":
        return Tally(*map(np.concatenate, zip(*(t.arrays() for t in tallies), strict=True)))


def traverse(labels: np.ndarray, longest: int) -> Tally:
    """Return the counts of (h, w) uint8 classes, for those blocks that have any specimen."""
    rows, columns = (_block_edges(labels.min(axis=axis) != OUTSIDE) for axis in (1, 0))
    pixels = np.array(
        [
            [np.count_nonzero(labels[a:b, c:d] == value) for value in (PASTE, AGGREGATE, AIR)]
            for a, b in pairwise(rows)
            for c, d in pairwise(columns)
        ]
    )
    counts = np.zeros((3, _GRID**2, longest + 1), np.int64)  # By the number of ends in view.
    for turned, lines in enumerate((labels, labels.T)):
        step = max(_STRIP_PIXELS // lines.shape[1], 1)
        for first in range(0, len(lines), step):
            strip = (
                cv2.transpose(labels[:, first : first + step]) if turned else lines[first:][:step]
            )
            line, start, length, ends = _chords(strip)
            y, x = (first + line, start + length // 2)[:: -1 if turned else 1]
            block = np.digitize(y, rows[1:-1]) * _GRID + np.digitize(x, columns[1:-1])
            np.add.at(counts, (ends, block, np.minimum(length, longest)), 1)
    used = pixels.any(axis=1)
    return Tally(pixels[used], counts[2, used], counts[1, used])


def void_areas(labels: np.ndarray) -> np.ndarray:
    """Return the pixels in each connected void of (h, w) uint8 classes."""
    step = max(_STRIP_PIXELS // labels.shape[1], 1)
    areas, links, above, count = [], [], None, 0
    for top in range(0, len(labels), step):  # Ids for a whole scan would take gigabytes.
        air = (labels[top : top + step] == AIR).view(np.uint8)
        _, ids, stats, _ = cv2.connectedComponentsWithStats(air, connectivity=4)
        first, last = (np.where(row > 0, row + count - 1, -1) for row in (ids[0], ids[-1]))
        if above is not None:
            links.append(np.stack([above, first])[:, (above >= 0) & (first >= 0)])
        areas.append(stats[1:, cv2.CC_STAT_AREA])
        above, count = last, count + len(stats) - 1
    if not links or not count:
        return np.concatenate(areas)
    from scipy.sparse import coo_array, csgraph  # Slow to import, and small images do without.

    pairs = np.hstack(links)
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count))
    return np.bincount(csgraph.connected_components(graph)[1], np.concatenate(areas))


def _block_edges(occupied: np.ndarray) -> np.ndarray:
    """Return the edges of equal blocks from the first occupied line to the last."""
    first, last = occupied.argmax(), len(occupied) - occupied[::-1].argmax()
    return np.linspace(first, last, _GRID + 1).astype(int)


def _chords(strip: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, first column, length and number of ends in view of each run of air."""
    padded = np.pad(strip, [(0, 0), (1, 1)], constant_values=OUTSIDE).ravel()
    air = padded == AIR
    before, last = np.flatnonzero(air[1:] != air[:-1]).reshape(-1, 2).T
    ends = (padded[before] != OUTSIDE).astype(int) + (padded[last + 1] != OUTSIDE)
    row, column = np.divmod(before, strip.shape[1] + 2)
    return row, column, last - before, ends
