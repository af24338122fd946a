"""The cameras of a scan. They are its children, so they keep their view when it is moved."""

import bpy
import numpy as np

from ...formats.results import Json
from ...geometry.camera import Camera
from . import lenses, objects, origin
from .objects import Object


def replace_cameras(scan: Object, cameras: list[Json], size: float) -> list[Object]:
    """Return new objects for cameras in a scan's own coordinates; `size` is how large to draw."""
    objects.remove(objects.children(scan, "CAMERA"))
    placed = []
    for number, fields in enumerate(cameras, 1):
        camera, name = Camera.from_json(fields), f"{scan.name} view {number}"
        made = objects.add(name, bpy.data.cameras.new(name), "CAMERA", scan)
        lenses.apply_camera(camera.moved(-origin.anchor(scan)), made)
        made.asbuilt.pixels = camera.width, camera.height
        made.data.display_size = size
        placed.append(made)
    scan.asbuilt["cameras"] = _signature(own_cameras(scan))
    return placed


def chosen_cameras(scan: Object) -> list[Object]:
    """Return a scan's cameras once the user has moved, changed, added or deleted one."""
    own = own_cameras(scan)
    now, placed = _signature(own), list(scan.asbuilt.get("cameras", []))
    return [] if len(now) == len(placed) and np.allclose(now, placed, atol=1e-4) else own


def own_cameras(scan: Object) -> list[Object]:
    """Return the cameras that were placed for a scan, or that the user made its children."""
    return [camera for camera in scene_cameras(scan) if camera.parent == scan]


def scene_cameras(scan: Object | None = None) -> list[Object]:
    """Return the scene's cameras, without those of other scans and Blender's untouched one."""

    def counts(camera: Object) -> bool:
        foreign = camera.parent and camera.parent.asbuilt.kind == "CLOUD" and camera.parent != scan
        return not (foreign or camera.hide_render or objects.is_startup(camera))

    cameras = [target for target in bpy.context.scene.objects if target.type == "CAMERA"]
    return sorted(filter(counts, cameras), key=lambda camera: (len(camera.name), camera.name))


def pixels(camera: Object) -> tuple[int, int]:
    """Return a camera's image size: its own if we placed it, else the scene's."""
    if camera.asbuilt.kind == "CAMERA":
        width, height = camera.asbuilt.pixels
        return width, height
    render = bpy.context.scene.render
    share = render.resolution_percentage / 100
    return max(int(render.resolution_x * share), 1), max(int(render.resolution_y * share), 1)


def _signature(cameras: list[Object]) -> list[float]:
    def numbers(camera: Object) -> list[float]:
        lens = camera.data
        optics = lens.type == "ORTHO", lens.lens, lens.ortho_scale, lens.shift_x, lens.shift_y
        return [
            *np.ravel(camera.matrix_basis),
            *optics,
            lens.clip_start,
            lens.clip_end,
            *pixels(camera),
        ]

    return [float(number) for camera in cameras for number in numbers(camera)]


def describe(cameras: list[Object], scan: Object | None) -> list[Json]:
    """Return cameras as they stand now, in metres: in a scan's coordinates, or the site's."""
    into = origin.scene_to_site(scan)
    return [lenses.read_camera(c, into @ objects.pose(c), *pixels(c)).to_json() for c in cameras]
