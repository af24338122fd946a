"""The build direction of a print, from the way that its seams run."""

import numpy as np
from scipy.spatial import KDTree

from ....geometry.camera import UP

_NEIGHBOURS = 14
_NORMALS = 14_000
_AGREEMENT = np.sin(np.radians(7))
_LEAST_TILT = np.radians(2)  # Less than this changes no height, and may be the estimate's noise.
_STEEPEST_LEAN = np.sin(np.radians(40))
_BEYOND_WALL_M = 0.05


def find_up(points: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Return the (3,) unit build direction: Z, unless the seams or the bed show otherwise.

    points: (n, 3) metres in small, evenly thinned patches of the cloud.
    patch: (n,) which patch each belongs to.
    """
    if len(points) < 20 * _NEIGHBOURS:
        return UP
    centres, spread, axes = _patch_shapes(points, patch)
    # Along a bead the surface's normal does not turn; across it, it does.
    beaded = (spread[:, 1] > 1.6 * spread[:, 0]) & (spread[:, 1] > 0.02 * spread[:, 2])
    if beaded.sum() < max(5, 0.08 * len(beaded)):  # So few may be a plain wall's edges.
        return UP
    plain = ~beaded & (spread[:, 1] < 0.2 * spread[:, 2])
    along = axes[beaded, :, 0]
    up = _square_to(along)
    along = along[np.abs(along @ up) < _AGREEMENT]
    turning, (_, _, run) = _principal(along)
    if len(along) < 5 or len(along) < 0.5 * beaded.sum():
        return UP
    if turning[1] < 0.03 * turning[2]:  # A straight wall's seams leave the turn about them open.
        up = _about_seams(run, axes[beaded, :, 2], axes[plain, :, 2])
    level = plain & (np.abs(axes[..., 2] @ up) > 0.95)
    up = up * _upward_sign(up, centres[beaded], centres[level])
    return UP if up[2] > np.cos(_LEAST_TILT) else up


def _patch_shapes(points: np.ndarray, patch: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each patch's centre, and the ascending spreads and axes (columns) of its normals."""
    step = max(len(points) // _NORMALS, 1)
    near = points[KDTree(points, balanced_tree=False).query(points[::step], _NEIGHBOURS)[1]]
    near -= near.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][..., 0]
    _, first, which, counts = np.unique(patch[::step], True, True, True)
    tensors = np.zeros((len(first), 3, 3))
    np.add.at(tensors, which, normals[:, :, None] * normals[:, None])
    full = counts >= max(0.4 * np.median(counts), 12)
    return points[::step][first[full]], *np.linalg.eigh(tensors[full])


def _square_to(along: np.ndarray) -> np.ndarray:
    """Return a direction square to most of the (n, 3) seams; Z has the benefit of the doubt."""
    tried = np.cross(along, np.roll(along, len(along) // 2, axis=0))
    tried = np.vstack([UP, tried / np.linalg.norm(tried, axis=1, keepdims=True).clip(1e-12)])
    support = (np.abs(tried @ along.T) < _AGREEMENT).sum(axis=1) * tried.any(axis=1)
    up = UP if support[0] >= 0.8 * support.max() else tried[support.argmax()]
    for _ in range(3):
        near = along[np.abs(along @ up) < 1.5 * _AGREEMENT]
        up = np.linalg.eigh(near.T @ near - 0.002 * len(near) * np.outer(up, up))[1][:, 0]
    return up


def _about_seams(run: np.ndarray, faces: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Return the up of a straight wall, given (n, 3) normals of its face and of plain surfaces."""
    level = abs(run[2]) < np.sin(_LEAST_TILT)
    if level and (np.abs(planes[:, 2]) > np.cos(_LEAST_TILT)).sum() >= max(4, 0.2 * len(planes)):
        return UP
    # The foot and the top of a low wall face halfway up, so the commonest normal counts.
    alike = np.abs(faces @ faces.T) > 0.94
    facing = _principal(faces[alike[alike.sum(axis=1).argmax()]])[1][2]
    beds = planes[(np.abs(planes @ run) < _AGREEMENT) & (np.abs(planes @ facing) < _STEEPEST_LEAN)]
    if len(beds) >= 4:
        together = np.abs(beds @ beds.T) > 0.995
        if together.sum(axis=1).max() >= max(4, 0.6 * len(beds)):
            return _principal(beds[together[together.sum(axis=1).argmax()]])[1][2]
    if level and abs(facing[2]) < _STEEPEST_LEAN:
        return UP
    up = np.cross(facing, run)
    return up / np.linalg.norm(up)


def _upward_sign(up: np.ndarray, wall: np.ndarray, level: np.ndarray) -> float:
    """Return 1 or -1, so that level surfaces beside the wall lie below it. Both are (n, 3)."""
    if len(level):
        plan = np.eye(3) - np.outer(up, up)
        across = _principal((wall - wall.mean(axis=0)) @ plan)[1][1:]
        low, high = (wall @ across.T).min(axis=0), (wall @ across.T).max(axis=0)
        outside = np.maximum(low - level @ across.T, level @ across.T - high).max(axis=1)
        above = level[outside > _BEYOND_WALL_M] @ up > np.median(wall @ up)
        if len(above) >= 3 and not 0.2 < above.mean() < 0.8:
            return -1 if above.mean() > 0.5 else 1
    return float(np.sign(up @ (0.01, 0.1, 1))) or 1


def _principal(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending spreads of (n, 3) vectors of either sign, and their axes as rows."""
    spread, axes = np.linalg.eigh(vectors.T @ vectors)
    return spread, axes.T
