"""Which filaments of different faces are one layer."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from ..heights import Filament

_FARTHEST_M = 0.6  # Between faces of one print: across a cavity, or behind an obstacle.
_SCRAP_SHARE = 0.15  # Of the usual layer's length.
_RISE_WEIGHT = 10.0  # How much more a difference in level counts than a distance in plan.


def number_layers(faces: Sequence[Sequence[Filament]], pitch: float) -> list[np.ndarray]:
    """Return the layer id of each face's filaments, counted from 1 at the lowest.

    Faces are joined in order of how much they share. Two filaments that lie one above the other
    in a face are never joined, so a helix is cut into turns. A scrap that joins nothing gets 0.
    """
    if not faces:
        return []
    starts = np.cumsum([0, *map(len, faces)])
    filaments = [filament for face in faces for filament in face]
    face_of = np.repeat(np.arange(len(faces)), np.diff(starts))
    samples = [_sample(face, start) for face, start in zip(faces, starts, strict=False)]
    votes = [_votes(a, b, pitch) for a, b in combinations(samples, 2)]
    group = np.arange(len(filaments))

    def stacked(i: int, j: int) -> bool:
        a, b = filaments[i].along, filaments[j].along
        return face_of[i] == face_of[j] and min(a[-1], b[-1]) - max(a[0], b[0]) > 2 * pitch

    for pair in sorted(votes, key=lambda pair: -sum(pair.values())):
        for (i, j), _ in pair.most_common():
            if group[i] != group[j]:
                ours, theirs = (np.flatnonzero(group == group[k]) for k in (i, j))
                if not any(stacked(a, b) for a in ours for b in theirs):
                    group[theirs] = group[i]
    lengths = np.array([np.ptp(filament.along) for filament in filaments])
    levels = np.array([np.median(filament.centre[:, 2]) for filament in filaments])
    if len(faces) > 1:
        _join_by_level(group, filaments, levels, lengths, pitch)
    _, layer = np.unique(group, return_inverse=True)
    total = np.bincount(layer, lengths)
    level = np.bincount(layer, levels * lengths) / total
    usual = np.median(total)
    real = np.flatnonzero(total >= min(_SCRAP_SHARE * usual, 12 * pitch))
    number = np.zeros(len(total), int)
    # One face is in order already, by a rule that follows the layers' slope.
    number[real if len(faces) == 1 else real[np.argsort(level[real])]] = np.arange(len(real)) + 1
    return np.split(number[layer], starts[1:-1])


def _join_by_level(
    group: np.ndarray,
    filaments: Sequence[Filament],
    levels: np.ndarray,
    lengths: np.ndarray,
    pitch: float,
) -> None:
    """Join, in place, nearby groups at one level that no two faces showed side by side."""
    names, index = np.unique(group, return_inverse=True)
    total = np.bincount(index, lengths)
    level = np.bincount(index, levels * lengths) / total
    plans = [
        np.concatenate([filaments[i].centre[::24, :2] for i in np.flatnonzero(group == name)])
        for name in names
    ]
    kept: list[int] = []
    for own in np.argsort(-total):
        for other in sorted(kept, key=lambda other: abs(level[other] - level[own]))[:3]:
            same_level = abs(level[other] - level[own]) < 0.45 * pitch
            if same_level and np.min(KDTree(plans[other]).query(plans[own])[0]) < _FARTHEST_M:
                group[group == names[own]] = names[other]
                break
        else:
            kept.append(own)


def _sample(face: Sequence[Filament], start: int) -> tuple[KDTree, np.ndarray]:
    """Return a face's centre lines as a tree, and the filament of each point in it."""
    points = [filament.centre[::6] * (1, 1, _RISE_WEIGHT) for filament in face]
    owners = np.repeat(np.arange(len(face)) + start, [len(line) for line in points])
    return KDTree(np.concatenate(points)), owners


def _votes(
    a: tuple[KDTree, np.ndarray], b: tuple[KDTree, np.ndarray], pitch: float
) -> Counter[tuple[int, int]]:
    """Return for pairs of filaments how much of their length runs side by side."""
    (tree, ours), (other, theirs) = a, b
    gap = np.maximum(tree.mins - other.maxes, other.mins - tree.maxes)[:2].max()
    if gap > _FARTHEST_M:
        return Counter()
    nearest = np.asarray(tree.query(other.data)[1])
    offset = tree.data[nearest] - other.data
    apart = np.hypot(offset[:, 0], offset[:, 1])
    level = (np.abs(offset[:, 2]) < 0.4 * pitch * _RISE_WEIGHT) & (apart < _FARTHEST_M)
    keys, index = np.unique(ours[nearest[level]] << 32 | theirs[level], return_inverse=True)
    weights = np.bincount(index, 1 / (1 + (apart[level] / 0.02) ** 2))
    pairs = zip(keys.tolist(), weights.tolist(), strict=True)
    return Counter({(key >> 32, key & 0xFFFFFFFF): weight for key, weight in pairs})
