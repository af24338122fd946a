"""Slabs across steel members as pictures, for `asbuilt project --view sections`."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..formats.views import Picture
from ..geometry.camera import Camera
from ..geometry.cloud import spread_sample
from ..geometry.members import frame_along
from ..geometry.slabs import WINDOW
from .inputs import Scan

_THICKNESS = 0.1
_LEAST_POINTS = 20
_Axis = tuple[np.ndarray, np.ndarray, float]  # A member's start, its frame and its length.


def section_pictures(
    scan: Scan, ifc: Path | None, count: int, size: int
) -> Iterator[tuple[str, Picture]]:
    """Yield `count` slabs of each member by name. Without a model the cloud is one member."""
    points = scan.work.points
    axes = _designed_axes(points, ifc) if ifc else [_own_axis(points)]
    order = np.argsort(points[:, 0])
    eastings, reach = points[order, 0], np.array([-0.75, 0.75]) * WINDOW
    for number, (start, frame, length) in enumerate(axes, 1):
        for slab in range(count):
            top = start + frame[2] * (length * (slab + 0.5) / count + _THICKNESS / 2)
            rotation = frame * [[1], [-1], [-1]]
            camera = Camera(
                "orthographic", size, size, top, rotation, size / WINDOW, near=0, far=_THICKNESS
            )
            near = order[slice(*np.searchsorted(eastings, top[0] + reach))]
            position, depth = camera.project(points[near])
            inside = (
                ((position >= 0) & (position < size)).all(axis=1)
                & (depth >= 0)
                & (depth <= _THICKNESS)
            )
            if inside.sum() >= _LEAST_POINTS:
                x, y = position[inside].astype(np.int32).T
                image = np.zeros((size, size, 3), np.uint8)
                image[y, x] = 255
                rows = near[inside] if isinstance(scan.rows, slice) else scan.rows[near[inside]]
                yield f"member-{number}-{slab + 1}", Picture(camera, image, rows, y * size + x)


def _designed_axes(points: np.ndarray, ifc: Path) -> list[_Axis]:
    """Return the model's members in the scan's coordinates."""
    from ..formats.ifc import read_design
    from ..infer.steel.placement import place_automatically

    design = read_design(ifc)
    if not design.members:
        raise InputError(f"{ifc}: has no steel members")
    back = np.linalg.inv(place_automatically([points], design).matrix)
    turn = back[:3, :3].T
    return [(m.start @ turn + back[:3, 3], m.frame @ turn, m.length) for m in design.members]


def _own_axis(points: np.ndarray) -> _Axis:
    """Return the longest direction, with the frame turned so that the flanges lie square."""
    sample = spread_sample(points, 50_000)
    middle = sample.mean(axis=0)
    frame = frame_along(np.linalg.svd(sample - middle, full_matrices=False)[2][0])
    local = (sample - middle) @ frame.T
    centre, _, degrees = cv2.minAreaRect(local[:, :2].astype(np.float32))
    start = middle + np.array([*centre, local[:, 2].min()]) @ frame
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return start, np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ frame, np.ptp(local[:, 2])
