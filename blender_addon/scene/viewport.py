"""Pointing the 3D viewports at things."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import mathutils
import numpy as np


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
    low, high = points.min(axis=0), points.max(axis=0)
    radius = max(float(np.linalg.norm(high - low)) / 2, 0.01)
    for area in areas():
        space = area.spaces.active
        view = space.region_3d
        if view.view_perspective == "CAMERA":
            view.view_perspective = "PERSP"
        view.view_location = (low + high) / 2
        view.view_distance = radius * space.lens / 17
        space.clip_end = max(space.clip_end, 20 * radius)
        if facing is not None:
            view.view_rotation = mathutils.Vector(facing).to_track_quat("-Z", "Y")


def show_colours() -> None:
    """Let solid shading show meshes' colour attributes, and other objects' own colours."""
    for area in areas():
        area.spaces.active.shading.color_type = "VERTEX"


def open_sidebar() -> None:
    """Bring up the Asbuilt tab."""
    if bpy.app.background:
        return
    for area in areas():
        area.spaces.active.show_region_ui = True

    def choose_tab() -> None:  # The tabs exist only once the sidebar has been drawn.
        for region in (r for area in areas() for r in area.regions if r.type == "UI"):
            with suppress(AttributeError, TypeError):
                region.active_panel_category = "Asbuilt"
        redraw()

    bpy.app.timers.register(choose_tab, first_interval=0.3)
