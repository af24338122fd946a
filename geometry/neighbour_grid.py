"""Counting neighbours in large clouds, compiled. Importing this loads numba.

Points are sorted into the buckets of a hashed grid whose cubes are one radius wide, so a point's
neighbours are in 27 buckets. Most points find enough in their own.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

_PARTS = 64


def have_neighbours(points: np.ndarray, radius: float, neighbours: int) -> np.ndarray:
    """Return (n,) bool, as `filters.radius_inliers` does, for C-ordered float64 points."""
    size = 1 << max(len(points).bit_length() - 1, 12)
    # Cubes in a row along x get buckets in a row; these strides keep all 27 buckets apart.
    strides = np.array([1, int(size * 0.7548777) | 1, int(size * 0.5698403) | 1])
    steps = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    offsets = steps[np.argsort(np.abs(steps).sum(axis=1), kind="stable")] @ strides
    points = points.view()
    points.flags.writeable = False  # numba compiles anew for each kind of array.
    starts, order = _sort_into_buckets(points, radius, strides, size)
    result = np.zeros(len(points), bool)

    def search(first: int) -> None:
        last = first + size // _PARTS
        _search(points, starts, order, offsets, radius, int(neighbours), first, last, result)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(search, range(0, size, size // _PARTS)))
    return result


@njit(cache=True, nogil=True)
def _sort_into_buckets(
    points: np.ndarray, radius: float, strides: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts` and `order`: bucket b holds the points order[starts[b]:starts[b + 1]]."""
    buckets = np.empty(len(points), np.int32)
    for point in range(len(points)):
        key = 0
        for axis in range(3):
            key += int(np.floor(points[point, axis] / radius)) * strides[axis]
        buckets[point] = key & (size - 1)
    starts = np.zeros(size + 2, np.int32)
    for bucket in buckets:
        starts[bucket + 2] += 1
    for bucket in range(size):
        starts[bucket + 2] += starts[bucket + 1]
    order = np.empty(len(points), np.int32)
    for point in range(len(points)):
        order[starts[buckets[point] + 1]] = point
        starts[buckets[point] + 1] += 1
    return starts, order


@njit(cache=True, nogil=True)
def _search(
    points: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    radius: float,
    neighbours: int,
    first: int,
    last: int,
    result: np.ndarray,
) -> None:
    mask = len(starts) - 3
    for bucket in range(first, last):
        for place in range(starts[bucket], starts[bucket + 1]):
            point = order[place]
            x, y, z = points[point, 0], points[point, 1], points[point, 2]
            found = -1  # The point finds itself.
            for offset in offsets:
                near = (bucket + offset) & mask
                for at in range(starts[near], starts[near + 1]):
                    other = order[at]
                    dx, dy, dz = points[other, 0] - x, points[other, 1] - y, points[other, 2] - z
                    found += dx * dx + dy * dy + dz * dz < radius * radius
                    if found >= neighbours:
                        break
                if found >= neighbours:
                    result[point] = True
                    break
