"""The depth buffer of `projection`, compiled and on every core, for large clouds."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

from .camera import Camera


def draw(
    points: np.ndarray, camera: Camera, pixel: np.ndarray, depth: np.ndarray, packed: np.ndarray
) -> None:
    """Fill (n,) `pixel` and `depth` of the points, and keep each pixel's least key in `packed`."""
    cores = min(os.cpu_count() or 1, 16)
    lens = np.array([camera.scale, *camera.principal_point, camera.near, camera.far])
    fixed = camera.position, np.ascontiguousarray(camera.rotation), lens, camera.lens == "pinhole"

    def place(start: int, stop: int) -> None:
        rows = slice(start, stop)
        _place(points[rows], *fixed, camera.width, camera.height, pixel[rows], depth[rows])

    def keep(start: int, stop: int) -> None:  # Each core owns some pixels, so none needs a lock.
        _keep_nearest(pixel, depth.view(np.int32), packed, start, stop)

    with ThreadPoolExecutor(cores) as pool:
        for work, total in ((place, len(points)), (keep, camera.width * camera.height)):
            cuts = np.linspace(0, total, cores + 1).astype(int).tolist()
            list(pool.map(work, cuts[:-1], cuts[1:]))


@njit(cache=True, nogil=True, error_model="numpy")
def _place(
    points: np.ndarray,
    position: np.ndarray,
    rotation: np.ndarray,
    lens: np.ndarray,
    pinhole: bool,
    width: int,
    height: int,
    pixel: np.ndarray,
    depths: np.ndarray,
) -> None:
    scale, centre_x, centre_y, near, far = lens
    east, north, up = position
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = rotation
    for row in range(len(points)):
        x, y, z = points[row, 0] - east, points[row, 1] - north, points[row, 2] - up
        depth = cx * x + cy * y + cz * z
        zoom = scale / depth if pinhole else scale
        u = (ax * x + ay * y + az * z) * zoom + centre_x
        v = (bx * x + by * y + bz * z) * zoom + centre_y
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height) & (depth >= near) & (depth <= far)
        pixel[row] = np.int32(v) * width + np.int32(u) if inside else -1
        depths[row] = depth


@njit(cache=True, nogil=True)
def _keep_nearest(
    pixel: np.ndarray, bits: np.ndarray, packed: np.ndarray, start: int, stop: int
) -> None:
    # Picking a block's own points first, without a branch, lets their cache misses overlap.
    own = np.empty(1025, np.uint32)
    for first in range(0, len(pixel), 1024):
        count = 0
        for row in range(first, min(first + 1024, len(pixel))):
            own[count] = row
            count += (pixel[row] >= start) & (pixel[row] < stop)
        for row in own[:count]:
            place = np.uint32(pixel[row])
            packed[place] = min(packed[place], np.int64(bits[row]) << 32 | np.int64(row))
