"""A section's outer faces, as the fit and the coarse search need them. Lengths are metres."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ...geometry.sections import Section, turn

_SQUARE = np.sin(np.radians(6))  # Tapered flanges slope by 4.6°.
_THICKEST_WALL = 0.045


@dataclass(frozen=True, eq=False)
class Faces:
    """The e straight faces of a section that stands `quarters` quarter turns from the design.

    normals, middles: (e, 2). lengths: (e,).
    bulges: (e,) zero for a flat face. A rounded corner is one face whose middle stands out so far:
    it explains points but does not steer the fit, because mills and models round differently.
    """

    section: Section
    quarters: int
    ring: np.ndarray
    normals: np.ndarray
    middles: np.ndarray
    lengths: np.ndarray
    bulges: np.ndarray

    @cached_property
    def size(self) -> np.ndarray:
        return np.ptp(self.ring, axis=0)

    @cached_property
    def tangents(self) -> np.ndarray:
        return turn(self.normals, np.pi / 2)

    @cached_property
    def is_flat(self) -> np.ndarray:
        return self.bulges == 0

    @cached_property
    def reaches(self) -> np.ndarray:
        """(e,) how far each face lies from the middle, along its normal."""
        return (self.normals * self.middles).sum(axis=1)

    @cached_property
    def spreading(self) -> np.ndarray:
        """(e, 2) how each face moves as the width and depth grow. Walls keep their thickness."""
        shares = self.middles / self.size
        return shares if self.section.is_round else np.rint(2 * shares) / 2

    @cached_property
    def is_narrow(self) -> np.ndarray:
        """(e,) the tips of flanges, whose points are mostly edge effects."""
        return (self.lengths < min(0.025, self.size.min() / 4)) & (not self.section.is_round)

    @cached_property
    def walls(self) -> np.ndarray:
        """(k, 2) shifts that put a thin wall's far face where its near face was."""
        shifts = []
        for axis in (0, 1):
            facing = self.normals[:, axis] * (self.lengths > 0.15 * self.size[1 - axis])
            gaps = self.middles[facing > 0.99, axis][:, None] - self.middles[facing < -0.99, axis]
            gaps = gaps[(gaps > 0) & (gaps < min(_THICKEST_WALL, self.size[axis] / 3))]
            if len(gaps):
                shifts += [sign * gaps.min() * np.eye(2)[axis] for sign in (1, -1)]
        return np.array(shifts).reshape(-1, 2)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Return the distance of (n, 2) points from the outline, to half a millimetre."""
        field, cell = _distance_field(self)
        at = (points / cell + np.array(field.shape[::-1]) / 2).astype(int)
        return field[at[:, 1].clip(0, len(field) - 1), at[:, 0].clip(0, field.shape[1] - 1)]


@lru_cache(4096)
def faces_of(section: Section, quarters: int = 0) -> Faces:
    ring = turn(section.rings[0], quarters * np.pi / 2)
    steps = np.roll(ring, -1, axis=0) - ring
    lengths = np.linalg.norm(steps, axis=1)
    is_square = (np.abs(steps).min(axis=1) < _SQUARE * lengths) & (lengths > 0.002)
    is_flat = is_square | (lengths > max(0.02, section.size.min() / 4)) | section.is_round
    if not is_flat.any():
        is_flat[:] = True
    firsts = np.flatnonzero(is_flat | np.roll(is_flat, 1))
    chords = ring[np.roll(firsts, -1)] - ring[firsts]
    spans = np.linalg.norm(chords, axis=1)
    normals = turn(chords / spans[:, None], -np.pi / 2)
    middles = ring[firsts] + chords / 2
    # A rounded corner lies between its chord and the sharp corner that it replaces.
    before = np.roll(normals, 1, axis=0)
    bulge = np.sign(before[:, 0] * normals[:, 1] - before[:, 1] * normals[:, 0]) * ~is_flat[firsts]
    bulges = 0.2 * spans * bulge
    middles += bulges[:, None] * normals
    if section.is_round:
        middles *= 1 + (np.pi / len(ring)) ** 2 / 3  # Each facet then halves its arc.
    return Faces(section, quarters, ring, normals, middles, spans, bulges)


@lru_cache(2048)
def template(faces: Faces, cell: float) -> np.ndarray:
    """Return the outline as a soft line on pixels of side `cell`, odd in number and centred."""
    half = np.ceil(faces.size / 2 / cell).astype(int) + 3
    image = np.zeros(2 * half[::-1] + 1, np.uint8)
    corners = np.rint((faces.ring / cell + half) * 16).astype(np.int32)
    cv2.polylines(image, [corners], True, (255,), 1, cv2.LINE_AA, 4)
    soft = cv2.GaussianBlur(image.astype(np.float32) / 255, (5, 5), 0.8)
    return np.minimum(soft / 0.5, 1)


def raster(points: np.ndarray, half: int, cell: float) -> np.ndarray:
    """Return the counts of (n, 2) points on a square of `2 * half + 1` pixels, row by row in y."""
    side = 2 * half + 1
    at = np.floor(points / cell + (half + 0.5)).astype(int)
    at = at[(np.minimum(at[:, 0], at[:, 1]) >= 0) & (np.maximum(at[:, 0], at[:, 1]) < side)]
    counts = np.bincount(at[:, 1] * side + at[:, 0], minlength=side * side)
    return counts.reshape(side, side).astype(np.float32)


def correlate(image: np.ndarray, faces: Faces, cell: float, reach: int) -> np.ndarray:
    """Return how much of a `raster` lies on the outline, for shifts of up to `reach` pixels."""
    kernel = template(faces, cell)
    rows, columns = np.array(kernel.shape) // 2 + reach
    padded = np.pad(image, max(0, max(rows, columns) - len(image) // 2))
    middle = len(padded) // 2
    window = padded[middle - rows : middle + rows + 1, middle - columns : middle + columns + 1]
    return cv2.matchTemplate(window, kernel, cv2.TM_CCORR)


@lru_cache(32)
def _distance_field(faces: Faces) -> tuple[np.ndarray, float]:
    cell = 0.001
    half = np.ceil(faces.size / 2 / cell).astype(int) + 60
    image = np.ones(2 * half[::-1] + 1, np.uint8)
    corners = np.rint((faces.ring / cell + half) * 16).astype(np.int32)
    cv2.polylines(image, [corners], True, (0,), 1, cv2.LINE_8, 4)
    return cv2.distanceTransform(image, cv2.DIST_L2, 5) * cell, cell
