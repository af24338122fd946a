"""Keeping generated things up to date while the user works."""

from typing import Any

import bpy

from .notices import noticing
from .scene import objects, walls

_stale_walls: set[str] = set()
_stale_scans: set[str] = set()


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_watch_guides)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_watch_guides)
    for timer in (catch_up, _scan_again):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


def scan_again_soon(scan: objects.Object) -> None:
    """Simulate a scan again, once its settings have been left alone for a moment."""
    if bpy.app.background:  # No timers run there; a script calls `simulate_scan(again=...)`.
        return
    _stale_scans.add(scan.name)
    if bpy.app.timers.is_registered(_scan_again):
        bpy.app.timers.unregister(_scan_again)
    bpy.app.timers.register(_scan_again, first_interval=0.8)


def _scan_again() -> float | None:
    if _stale_scans:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            if not bpy.ops.asbuilt.simulate_scan.poll():
                return 0.5
            bpy.ops.asbuilt.simulate_scan("EXEC_DEFAULT", True, again=_stale_scans.pop())
    return 0.5 if _stale_scans else None


@bpy.app.handlers.persistent
def _watch_guides(scene: bpy.types.Scene, depsgraph: Any) -> None:
    changed = {
        update.id.original
        for update in depsgraph.updates
        if update.is_updated_geometry or update.is_updated_transform
    }
    for wall in objects.of_kind("WALL", scene.objects) if changed else ():
        if wall.asbuilt.wall.guide in changed:
            _stale_walls.add(wall.name)
    if _stale_walls and not bpy.app.background and not bpy.app.timers.is_registered(catch_up):
        bpy.app.timers.register(catch_up, first_interval=0.1)


def catch_up() -> None:
    """Rebuild the walls whose guides have changed. Without a window, each operator does this."""
    bpy.context.view_layer.update()
    for wall in objects.of_kind("WALL"):
        if wall.name in _stale_walls:
            with noticing():
                walls.rebuild(wall)
    _stale_walls.clear()
