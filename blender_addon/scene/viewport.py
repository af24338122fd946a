"""Pointing the 3D viewports at things."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import mathutils
import numpy as np

TAB = "Asbuilt"
_SIDEBAR_PX, _SENSOR_MM = 280, 72  # Blender's own: the sidebar's width, and the viewport's sensor.
_MARGIN = 1.15


def redraw() -> None:
    """Have every panel and viewport drawn again."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


def redraw_panels() -> None:
    """Have the sidebars and preferences drawn again, but not the scene, which may be heavy."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or area.type == "PREFERENCES":
                    region.tag_redraw()


def areas() -> Iterator[Any]:
    """Yield the 3D viewports that are on screen."""
    for window in bpy.context.window_manager.windows:
        yield from (area for area in window.screen.areas if area.type == "VIEW_3D")


def frame(points: np.ndarray, facing: np.ndarray | None = None) -> None:
    """Fit (n, 3) scene positions into view, looking along a (3,) direction if one is given."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    for area in areas():
        space = area.spaces.active
        view = space.region_3d
        if view.view_perspective == "CAMERA":
            view.view_perspective = "PERSP"
        if facing is not None:
            view.view_rotation = mathutils.Vector(facing).to_track_quat("-Z", "Y")
        axes = np.array(view.view_rotation.to_matrix())
        right, up, near = ((points - middle) @ axes).T
        # The sidebar lies over the viewport, so the points go in the middle of what is left.
        sidebar = _SIDEBAR_PX * bpy.context.preferences.system.ui_scale
        free = max(area.width - 1.3 * sidebar, area.width / 2, 1)
        focal = max(area.width, area.height, 1) * space.lens / _SENSOR_MM
        reach = np.maximum(abs(right) / free, abs(up) / max(area.height, 1)) * 2 * _MARGIN * focal
        view.view_distance = distance = max(float((near + reach).max()), 0.03)
        view.view_location = middle + axes[:, 0] * distance * 0.4 * sidebar / focal
        space.clip_end = max(space.clip_end, 10 * distance)


def show_colours() -> None:
    """Let solid shading show meshes' colour attributes."""
    for area in areas():
        area.spaces.active.shading.color_type = "VERTEX"
        area.spaces.active.overlay.show_relationship_lines = False  # One from every member.


def see_through(on: bool) -> None:
    for area in areas():
        area.spaces.active.shading.show_xray = on


def open_sidebar() -> None:
    """Bring up the Asbuilt tab."""
    if bpy.app.background:
        return
    for area in areas():
        area.spaces.active.show_region_ui = True

    tries = iter(range(20))

    def choose_tab() -> float | None:  # The tabs exist only once the sidebar has been drawn.
        regions = [r for area in areas() for r in area.regions if r.type == "UI"]
        for region in regions:
            with suppress(AttributeError, TypeError):
                region.active_panel_category = TAB
        redraw_panels()
        done = all(region.active_panel_category == TAB for region in regions)
        return None if done or next(tries, None) is None else 0.2

    bpy.app.timers.register(choose_tab, first_interval=0.1)
