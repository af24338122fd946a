"""A first centre line, from where an outline matches best in a few thick slabs."""

from functools import cache
from itertools import combinations

import numpy as np

from .faces import Faces, correlate, raster
from .pose import Fit, Line

CELL = 0.004
_MOST_SLABS = 10
_STEPS = np.linspace(0, 1, 9)


def locate(
    xy: np.ndarray, along: np.ndarray, faces: Faces, line: Line, reach: float
) -> tuple[Fit, float]:
    """Return the rough pose of an outline within `reach` of the axis, and how well it matches.

    xy: (n, 2) metres across the member. along: (n,) fractions of its length.
    """
    length = line.length
    count = int(np.clip(min(length / 0.4, len(xy) / 60), 2, _MOST_SLABS))
    shifts = int(reach / CELL)
    half = shifts + int(faces.size.max() / 2 / CELL) + 4
    slab = np.minimum((along * count).astype(int), count - 1)
    images = [np.minimum(raster(xy[slab == n], half, CELL), 2) for n in range(count)]
    scores = np.array([correlate(image, faces, CELL, shifts) for image in images])
    raw_peaks = scores.max(axis=(1, 2))
    scores /= np.maximum(raw_peaks, max(0.5 * np.median(raw_peaks), 6))[:, None, None]
    steps = np.arange(-shifts, shifts + 1)
    scores *= 1 - 0.15 * np.hypot(steps, steps[:, None]) / shifts  # Of two equals, the nearer.
    middles = (np.arange(count) + 0.5) / count
    peaks = np.column_stack(
        np.unravel_index(scores.reshape(count, -1).argmax(axis=1), scores.shape[1:])
    )
    paths = _interpolators(count) @ peaks
    bows = np.abs(np.diff(paths, 2, axis=1)).max(axis=(1, 2), initial=0) * count**2 / 8 * CELL
    leans = np.abs(paths[:, -1] - paths[:, 0]).max(axis=1) * CELL
    at = np.rint(paths).astype(int).clip(0, 2 * shifts)
    totals = scores[np.arange(count), at[..., 0], at[..., 1]].mean(axis=1)
    totals -= (bows + leans / 4) / length * 3 + (bows > 0.01 + length / 80)
    best = int(totals.argmax())
    path = (paths[best, :, ::-1] - shifts) * CELL
    curve = np.vander(_STEPS, min(count, 3)) @ np.polyfit(middles, path, min(count, 3) - 1)
    terms = line.terms(_STEPS)
    pose = np.zeros((3, terms.shape[1]))
    pose[:2, :3] = np.linalg.lstsq(terms[:, :3], curve, rcond=None)[0].T
    return Fit(faces, line, pose), float(totals[best] * np.median(raw_peaks))


@cache
def _interpolators(count: int) -> np.ndarray:
    """Return (p, count, count): each draws the curve through one, two or three slabs' values."""
    places, matrices = np.arange(count) / count, []
    for size in (1, 2, 3):
        for chosen in map(list, combinations(range(count), size)):
            matrix = np.zeros((count, count))
            matrix[:, chosen] = np.vander(places, size) @ np.linalg.inv(
                np.vander(places[chosen], size)
            )
            matrices.append(matrix)
    return np.array(matrices)
