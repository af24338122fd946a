"""Panels, menus, preferences and the drawing of points."""

import bpy

from . import data_panels, inspect_panels, menus, points, preferences, scan_panels

_MODULES = preferences, menus, scan_panels, inspect_panels, data_panels
_register, _unregister = bpy.utils.register_classes_factory(
    [c for m in _MODULES for c in m.CLASSES]
)


def register() -> None:
    _register()
    for menu, draw in menus.ENTRIES.items():
        getattr(bpy.types, menu).append(draw)
    points.register()


def unregister() -> None:
    points.unregister()
    for menu, draw in menus.ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
    _unregister()
