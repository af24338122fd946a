"""Where on an outline a scanner's points can fall.

Seen along a straight member, each station is one direction, and it lights the faces that look its
way and lie in no shadow. A section's points are a mixture of such views. That rules out what
nearest distances cannot: the inside of a flange is never seen without the outside of the other.
"""

from functools import lru_cache

import numpy as np

from ...geometry.sections import Section, turn
from .faces import faces_of

BINS = 8  # Along each face.
_DIRECTIONS = turn(np.array([1.0, 0]), np.arange(48) * np.pi / 24).astype(np.float32)
_ROUNDS = 6


@lru_cache(1024)
def view_patterns(section: Section) -> np.ndarray:
    """Return (v, e * BINS): the share of each view's points in each bin, in any quarter turn."""
    faces = faces_of(section)
    steps = faces.tangents * faces.lengths[:, None]
    shares = (np.arange(2 * BINS) + 0.5) / (2 * BINS) - 0.5
    spots = (faces.middles + 1e-4 * faces.normals)[:, None] + shares[:, None] * steps[:, None]
    facing = np.maximum(_DIRECTIONS @ faces.normals.T - 1e-6, 0)
    lit = np.ones((*facing.shape, 2 * BINS), bool)
    inner = ((faces.ring @ faces.normals.T).max(axis=0) - faces.reaches > 0.002) & (
        not section.is_round
    )
    lit[:, inner] = ~_in_shadow(spots[inner], faces.middles[faces.is_flat], steps[faces.is_flat])
    lit = lit.reshape(*facing.shape, BINS, 2).mean(axis=3) * faces.lengths[:, None]
    # As scanned, and as thinned to an even spacing.
    patterns = np.vstack([lit * slant[..., None] for slant in (facing, np.minimum(facing, 0.3))])
    patterns = patterns.reshape(len(patterns), -1)
    return (patterns / patterns.sum(axis=1, keepdims=True)).astype(np.float32)


def learn_views(patterns: np.ndarray, counts: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    """Return the (k, v) mixtures of views that explain (k, e * BINS) counts of points."""
    even = np.float32(1 / len(patterns))
    views = np.full((1, len(patterns)), even) if start is None else start + even / 200
    for _ in range(_ROUNDS):
        views = views * ((counts / (views @ patterns + 1e-9)) @ patterns.T)
    return views / (views.sum(axis=1, keepdims=True) + 1e-9)


def _in_shadow(spots: np.ndarray, middles: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return (d, e, b): whether any of the faces lies between (e, b, 2) spots and a direction."""
    axes = np.stack([_DIRECTIONS, turn(_DIRECTIONS, np.pi / 2)]).astype(np.float32)
    ahead, aside = (axes @ spots.reshape(-1, 2).T.astype(np.float32))[:, :, None]
    (depth, offset), (slope, width) = (
        (axes @ values.T.astype(np.float32))[..., None] for values in (middles, steps)
    )
    share = (aside - offset) / np.where(np.abs(width) < 1e-7, np.float32(1e-7), width)
    hits = (np.abs(share) <= 0.5) & (depth + share * slope > ahead)
    return hits.any(axis=1).reshape(len(_DIRECTIONS), *spots.shape[:2])
