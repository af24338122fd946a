"""Choosing points. Filters return masks or indices, so the way back to the points stays."""

from typing import Any

import numpy as np

_BLOCK = 1 << 15
_WORTH_COMPILED = 200_000  # Points. With fewer, a k-d tree is done before numba has loaded.
# A cube's key is its index times these, modulo 2⁶⁴. So a stray point far away costs nothing, and
# the chance that any two cubes of a site scanned at 1 mm share a key is below 1 in 10,000.
_KEY_FACTORS = np.array([0xD1B54A32D192ED03, 0xABC98388FB8FAC03, 0x8CB92BA72F3D8DD7], np.uint64)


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
    """Return the ascending indices of the first point in each cube of edge `size`.

    The cubes have their corners at multiples of `size`.
    """
    heads, first = _runs_by_cube(points, size)
    return heads[first == np.arange(len(first), dtype=first.dtype)].astype(np.intp)


def voxel_groups(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Return `voxel_sample`'s indices, and (n,) the place among them of each point's cube."""
    heads, first = _runs_by_cube(points, size)
    kept = first == np.arange(len(first), dtype=first.dtype)
    group = (np.cumsum(kept, dtype=first.dtype) - 1)[first]
    return heads[kept].astype(np.intp), np.repeat(group, np.diff(heads, append=len(points)))


def radius_inliers(points: np.ndarray, radius: float, neighbours: int) -> np.ndarray:
    """Return (n,) bool: the points that have at least `neighbours` others nearer than `radius`."""
    if not radius > 0:
        raise ValueError(f"the radius must be above zero, not {radius}")
    if neighbours < 1 or not len(points):
        return np.ones(len(points), bool)
    if len(points) >= _WORTH_COMPILED:
        from .neighbour_grid import have_neighbours

        return have_neighbours(np.ascontiguousarray(points, np.float64), float(radius), neighbours)
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False)
    rank: Any = [neighbours + 1]  # A list asks for that neighbour alone.
    distance, _ = tree.query(points, rank, distance_upper_bound=radius, workers=-1)
    return np.isfinite(distance).ravel()


def _runs_by_cube(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of points in one cube starts, and the first run in each run's cube.

    In a scanner's order most points share the cube of the one before, and need no look-up.
    """
    if not size > 0:
        raise ValueError(f"the voxel size must be above zero, not {size}")
    heads, keys = np.empty(len(points), np.int32), np.empty(len(points), np.uint64)
    count = 0
    for start in range(0, len(points), _BLOCK):
        scaled = np.divide(points[start : start + _BLOCK], size, dtype=np.float64)
        x, y, z = np.floor(scaled, out=scaled).astype(np.int64).view(np.uint64).T
        block = x * _KEY_FACTORS[0] + y * _KEY_FACTORS[1] + z * _KEY_FACTORS[2]
        new = np.flatnonzero(np.append(True, block[1:] != block[:-1]))
        heads[count : count + len(new)], keys[count : count + len(new)] = new + start, block[new]
        count += len(new)
    return heads[:count], _first_with_key(keys[:count])


def _first_with_key(keys: np.ndarray) -> np.ndarray:
    """Return (n,) int32, where each key first appears. The keys are scrambled in place."""
    # A hash table in which the earliest key wins each slot, and the others try again in a new one.
    bits = max(len(keys).bit_length(), 8)
    table = np.full(1 << bits, len(keys), np.int32)
    first = np.empty(len(keys), np.int32)
    clashes = [np.empty(0, np.int32)]
    for start in range(0, len(keys), _BLOCK):
        block = keys[start : start + _BLOCK]
        block ^= block >> np.uint64(29)  # Both steps are one to one, so distinct keys stay so.
        block *= _KEY_FACTORS[0]
        rows = np.arange(start, start + len(block), dtype=np.int32)
        slots = (block >> np.uint64(64 - bits)).view(np.int64)
        np.minimum.at(table, slots, rows)
        first[start : start + _BLOCK] = owners = table.take(slots)
        clashes.append(rows[keys.take(owners) != block])
    del table
    if len(again := np.concatenate(clashes)):
        first[again] = again[_first_with_key(keys[again])]
    return first
