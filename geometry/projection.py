"""Points seen through a camera, and the way back from pixels to points."""

from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera
from .cloud import spread_sample

_CHUNK = 1 << 16  # Points at a time: their temporaries then stay in the processor's cache.
_WORTH_COMPILED = 4_000_000
_EMPTY = 0x7F7FFFFF_FFFFFFFF  # The largest float32 as its depth, and -1 as its row.


@dataclass(frozen=True)
class View:
    """What a camera sees of a cloud.

    depth: (h, w) float32 metres to the surface, with the gaps between points closed; NaN if none.
    index: (h, w) int32 row of the point that a pixel shows (in a gap, the nearest one); -1 if none.
    pixel: (n,) int32 position of each point in the flattened image; -1 if hidden or out of frame.
    """

    camera: Camera
    depth: np.ndarray
    index: np.ndarray
    pixel: np.ndarray

    def to_image(self, values: np.ndarray) -> np.ndarray:
        """Return an image of per-point values (n, ...), with 0 where there is no surface."""
        if not len(values):
            return np.zeros(self.index.shape + values.shape[1:], values.dtype)
        image = values.take(self.index, axis=0)
        image[self.index < 0] = 0
        return image

    def to_points(self, labels: np.ndarray) -> np.ndarray:
        """Return (n,) the label under every visible point of an (h, w) image, and 0 for others."""
        return np.append(labels.ravel(), labels.dtype.type(0))[self.pixel]


def point_spacing(points: np.ndarray) -> float:
    """Return the typical distance between neighbours on a scanned surface, from a sample."""
    from scipy.spatial import KDTree  # Loading it takes as long as inspecting twenty photos.

    sample = np.unique(spread_sample(points, 40_000), axis=0)
    if len(sample) < 2:
        return 0.0
    neighbours = min(6, len(sample) - 1)
    radii = np.asarray(KDTree(sample).query(sample[::8], neighbours + 1)[0])[:, -1]
    thinning = 1.0 if len(points) <= 40_000 else 40_000 / len(points)
    return float(np.median(radii) * np.sqrt(np.pi / neighbours * thinning))


def project(points: np.ndarray, camera: Camera, spacing: float) -> View:
    """Draw (n, 3) points that lie about `spacing` apart, leaving out those behind a surface."""
    pixel, point_depth, depth, index = nearest_points(points, camera)
    drawn = index >= 0
    if not drawn.any():
        return View(camera, np.full_like(depth, np.nan), index, pixel)
    gsd = float(camera.gsd(np.median(depth[drawn][::16])))
    radius = int(np.clip(np.ceil(1.8 * spacing / gsd), 1, 24))
    kernel = np.ones((2 * radius + 1,) * 2, np.uint8)
    # Opening the depths closes the gaps in the front surface, through which the far side shows.
    front = cv2.morphologyEx(depth, cv2.MORPH_OPEN, kernel)
    tolerance = np.float32(5 * max(spacing, gsd))
    covered = front < np.finfo(np.float32).max
    drawn &= depth <= np.minimum(front, 1e30) + tolerance
    nearest = _nearest_pixel(drawn)
    depth = np.where(covered, depth.take(nearest), np.float32(np.nan))
    index = np.where(covered, index.take(nearest), np.int32(-1))
    # On a steep face one pixel spans all the depths up to its neighbour's.
    behind = cv2.dilate(np.nan_to_num(depth), np.ones((3, 3), np.uint8))
    limit = np.minimum(behind, depth + 2 * tolerance) + tolerance / 2
    pixel[~(point_depth <= limit.take(pixel))] = -1
    return View(camera, depth, index, pixel)


def nearest_points(points: np.ndarray, camera: Camera) -> tuple[np.ndarray, ...]:
    """Return each point's pixel and depth, and each pixel's least depth and that point's row."""
    area = camera.width * camera.height
    pixel, point_depth = np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    # Positive floats sort as their bits do, so one minimum finds both the depth and its row.
    packed = np.full(area + 1, _EMPTY)
    draw = _draw
    if len(points) >= _WORTH_COMPILED:
        from .depth_kernel import draw
    draw(points, camera, pixel, point_depth, packed)
    halves = (
        packed[:area].astype("<i8", copy=False).view("<i4").reshape(camera.height, camera.width, 2)
    )
    index, bits = cv2.split(halves)
    return pixel, point_depth, bits.view(np.float32), index


def _draw(
    points: np.ndarray, camera: Camera, pixel: np.ndarray, depth: np.ndarray, packed: np.ndarray
) -> None:
    for start in range(0, len(points), _CHUNK):
        rows = slice(start, start + _CHUNK)
        position, depth[rows] = camera.project(points[rows])
        x, y = np.floor(position.T)
        inside = (x >= 0) & (x < camera.width) & (y >= 0) & (y < camera.height)
        inside &= (depth[rows] >= camera.near) & (depth[rows] <= camera.far)
        with np.errstate(invalid="ignore"):
            pixel[rows] = np.where(inside, y * camera.width + x, -1)
        keys = depth[rows].view(np.int32).astype(np.int64) << 32
        np.minimum.at(packed, pixel[rows], keys | np.arange(start, start + len(keys)))


def _nearest_pixel(known: np.ndarray) -> np.ndarray:
    """Return (h, w) the flat position of the nearest pixel that is `known`."""
    _, order = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.flatnonzero(known).take(order - 1)
