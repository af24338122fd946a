"""Which profile a section's points show. Points are (n, 2) metres, about the section's middle."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...geometry.sections import Section, same_shape
from .assignment import Slabs
from .faces import Faces, correlate, faces_of, raster
from .fit import EVIDENCE, refine
from .pose import Fit, Line

_DECISIVE = 10.0
_RIGID = Line(rigid=True)


def even_sample(xy: np.ndarray, slab: np.ndarray, most: int = 1000) -> np.ndarray:
    """Return some of the points, so that no crowded face and no connection outweighs the rest."""
    if not len(xy):
        return xy
    cells = np.floor(xy / 0.02).astype(int) + 512
    keys = (slab.astype(int) << 20) + (cells[:, 0] << 10) + cells[:, 1]
    _, cell_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(counts[cell_of], max(np.percentile(counts[cell_of], 35), 2))
    totals = np.bincount(slab, weights)
    weights *= np.minimum(1, np.median(totals[totals > 0]) / totals[slab]) ** 2
    weights /= weights.max()
    chance = weights * min(2, most / weights.sum())
    return xy[np.random.default_rng(0).random(len(xy)) < chance]


def in_every_turn(sections: Sequence[Section]) -> list[Faces]:
    return [
        faces_of(section, quarters) for section in sections for quarters in range(section.turns)
    ]


def nearest_in_size(size: np.ndarray, choices: Sequence[Faces], count: int) -> list[Faces]:
    """Return the `count` choices whose width and depth are nearest to (2,) `size`."""
    gaps = np.linalg.norm(np.reshape([faces.size for faces in choices], (-1, 2)) - size, axis=1)
    return [choices[index] for index in np.argsort(gaps, kind="stable")[:count]]


def shortlist(xy: np.ndarray, choices: Sequence[Faces], count: int, reach: float) -> list[Faces]:
    """Return the choices that cover most of the points with least outline."""
    extent = np.ptp(np.percentile(xy, (1, 99), axis=0), axis=0)
    cell = max(0.003, extent.max() / 120)
    cell = round(cell, 3)
    image = raster(xy, int(np.abs(xy).max() / cell) + 1, cell) / len(xy)
    possible = [faces for faces in choices if (faces.size < 2 * extent + 0.05).all()]
    scores = [
        correlate(image, faces, cell, int(reach / cell)).max()
        - 0.12 * faces.size.sum() / extent.sum()
        for faces in possible
    ]
    return [possible[index] for index in np.argsort(scores)[::-1][:count]]


def rank(
    xy: np.ndarray, choices: Sequence[Faces], reach: float, rivals: Sequence[Faces] = ()
) -> list[tuple[float, Fit]]:
    """Return each choice's score and fit, best first. Scores are natural logarithms of odds.

    The first two also try each thin wall's other side, and profiles of about the winner's size
    try its place. `rivals` try only that.
    """
    cell, half = 0.002, float(np.abs(xy).max())
    slabs = Slabs.of(xy, np.zeros(len(xy)), 1, len(xy), max(2 * half, 0.2) ** 2)
    image, shifts = raster(xy, int(half / cell) + 1, cell), int(reach / cell)
    evidence = min(len(xy), EVIDENCE)

    def advance(fit: Fit) -> tuple[float, Fit]:
        if fit.bins is not None and fit.offsets is None:  # Not before the views are known.
            fit = replace(fit, offsets=np.zeros(len(fit.faces.lengths)))
        fit = refine(fit, slabs, [0] * (3 if fit.bins is None else 2))
        return evidence * fit.likelihood - fit.oddness, fit

    def settle(fits: Sequence[Fit], best: float) -> list[tuple[float, Fit]]:
        """Go on with each fit until it rests, or is too far behind to catch up."""
        entries = sorted(map(advance, fits), key=_worse)
        for number, (score, fit) in enumerate(entries):
            gain = 0.15 * evidence
            for _ in range(7):
                if gain < 0.6 or score + 3 * gain < best - _DECISIVE:
                    break
                gain, (score, fit) = -score, advance(fit)
                gain += score
            entries[number], best = (score, fit), max(best, score)
        return sorted(entries, key=_worse)

    def place(faces: Faces) -> Fit:
        scores = correlate(image, faces, cell, shifts)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        pose = np.array([[column - shifts], [row - shifts], [0]]) * cell
        return Fit(faces, _RIGID, pose, noise=0.002)

    ranked = settle([place(faces) for faces in dict.fromkeys(choices)], -np.inf)
    best = ranked[0][0]
    close = [fit for score, fit in ranked[:2] if score > best - 0.3 * evidence]
    ranked += settle([fit.shifted(wall) for fit in close for wall in _doubtful_walls(fit)], best)
    best, winner = min(ranked, key=_worse)
    others = (_in_place_of(winner, faces) for faces in dict.fromkeys([*choices, *rivals]))
    ranked += settle([fit for fit in others if fit], best)
    return sorted(ranked, key=_worse)


def lead(ranked: Sequence[tuple[float, Fit]]) -> float:
    """Return by how much the first profile beats every other shape."""
    best = ranked[0][1].faces.section
    others = (score for score, fit in ranked if not same_shape(fit.faces.section, best))
    return ranked[0][0] - next(others, -np.inf)


def _worse(entry: tuple[float, Fit]) -> float:
    return -entry[0]


def _in_place_of(fit: Fit, faces: Faces) -> Fit | None:
    """Return another outline with its faces on those that were seen, if the two are much alike."""
    own = fit.faces
    if faces is own or (faces.quarters, faces.lengths.shape) != (own.quarters, own.lengths.shape):
        return None
    if np.abs(faces.size - own.size).max() > 0.025:
        return None
    weights = fit.counts[0, :, None] * own.is_flat[:, None] * own.normals
    gaps = own.reaches - faces.reaches + (own.normals * own.spreading) @ fit.growth
    shift = gaps @ weights / ((weights * own.normals).sum(axis=0) + 1)
    misses = np.abs(gaps - own.normals @ shift)[own.is_flat & ~own.is_narrow & (fit.counts[0] > 30)]
    if misses.max(initial=0) > 0.008 and np.abs(fit.growth).max() < 0.003:
        return None
    return replace(fit, faces=faces, pose=fit.shifted(shift).pose, growth=np.zeros(2), offsets=None)


def _doubtful_walls(fit: Fit) -> list[np.ndarray]:
    """Return the shifts worth trying: across walls that were not clearly seen from both sides."""
    sides = ((wall, *fit.sides_seen(wall)) for wall in fit.faces.walls)
    return [
        wall
        for wall, ahead, behind in sides
        if behind < 0.2 * ahead or np.linalg.norm(wall) < 3 * fit.noise
    ]
