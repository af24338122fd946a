"""Choosing points. Filters return masks or indices, so the way back to the points stays."""

import numpy as np

from ..errors import InputError

_BLOCK = 1 << 16


def bounds(points: np.ndarray) -> np.ndarray:
    """Return (2, 3), the least and greatest coordinates of at least one point."""
    # Reducing (n, 3) along n is slow in numpy, and fast when many points share a row.
    whole = len(points) // 256 * 256 if points.flags.c_contiguous else 0
    wide, rest = points[:whole].reshape(-1, 768), points[whole:]
    if whole:
        rest = np.vstack([wide.min(axis=0).reshape(-1, 3), wide.max(axis=0).reshape(-1, 3), rest])
    return np.array([rest.min(axis=0), rest.max(axis=0)], np.float64)


def inside_box(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return (n,) bool: the points that the 4×4 `matrix` takes into the cube from -1 to 1."""
    matrix = np.asarray(matrix, np.float64)
    inside = np.empty(len(points), bool)
    for start in range(0, len(points), _BLOCK):
        local = matrix[:3, :3] @ points[start : start + _BLOCK].T + matrix[:3, 3:]
        inside[start : start + _BLOCK] = np.abs(local).max(axis=0) <= 1
    return inside


def voxel_sample(points: np.ndarray, size: float) -> np.ndarray:
    """Return the ascending indices of the first point in each cube of edge `size`."""
    return voxel_groups(points, size)[0]


def voxel_groups(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Return `voxel_sample`'s indices, and (n,) the place among them of each point's cube."""
    keys = np.floor((points - bounds(points)[0]) / size).astype(np.int64) if len(points) else points
    _, first, inverse = np.unique(
        keys @ [1 << 42, 1 << 21, 1], return_index=True, return_inverse=True
    )
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def radius_inliers(points: np.ndarray, radius: float, neighbours: int) -> np.ndarray:
    """Return (n,) bool: the points that have at least `neighbours` others within `radius`."""
    from scipy.spatial import KDTree

    if radius <= 0:
        raise InputError("the radius must be above zero")
    distance, _ = KDTree(points).query(points, [neighbours + 1], distance_upper_bound=radius)
    return np.isfinite(distance[:, 0])
