"""A filament in an image: the rows of its top and bottom in each column."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np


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

    @classmethod
    def joined(cls, pieces: list["Band"]) -> "Band":
        parts = ([getattr(piece, name) for piece in pieces] for name in ("x", "rows", "edges"))
        return cls(*map(np.hstack, parts))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Its least and greatest row."""
        return float(self.rows[0].min()), float(self.rows[1].max())

    @property
    def is_unbroken(self) -> bool:
        return self.x[-1] - self.x[0] + 1 == len(self.x)

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.rows[0] + self.rows[1]) / 2

    @cached_property
    def thickness(self) -> np.ndarray:
        """(n,) rows from top to bottom."""
        return self.rows[1] - self.rows[0]

    def runs(self) -> list[slice]:
        """Return each stretch of neighbouring columns."""
        if self.is_unbroken:
            return [slice(None)]
        cuts = [0, *(np.flatnonzero(np.diff(self.x) > 1) + 1).tolist(), len(self.x)]
        return [slice(*ends) for ends in pairwise(cuts)]

    def bridged(self) -> "Band":
        """Return the band in every column between its ends, guessed straight across its gaps."""
        if self.is_unbroken:
            return self
        x = np.arange(self.x[0], self.x[-1] + 1)
        edges = np.full((2, len(x)), Edge.GUESS, self.edges.dtype)
        edges[:, self.x - x[0]] = self.edges
        return Band(x, np.array([np.interp(x, self.x, rows) for rows in self.rows]), edges)

    def slope(self, pitch: float) -> np.ndarray:
        """Return (n,) rows for each column, averaged over two pitches."""
        steps = np.gradient(self.bridged().middle)
        return cv2.blur(steps[None], (2 * round(pitch) + 1, 1))[0, self.x - self.x[0]]

    def sample(self, image: np.ndarray, share: float) -> np.ndarray:
        """Return (n,) an image's values at a `share` of the way from the top to the bottom."""
        rows = (self.rows[0] + share * self.thickness).astype(int)
        return image[np.minimum(np.maximum(rows, 0), len(image) - 1), self.x]

    def take(self, columns: np.ndarray) -> "Band":
        return Band(self.x[columns], self.rows[:, columns], self.edges[:, columns])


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
            top, bottom = top.astype(np.float32), bottom.astype(np.float32)
            y = np.arange(max(low, 0), high, dtype=np.float32)[:, None] + 0.5
            np.copyto(
                labels[max(low, 0) : high, first:stop], label, where=(y >= top) & (y < bottom)
            )
    return labels
