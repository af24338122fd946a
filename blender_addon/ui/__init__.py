"""Panels, menus, preferences and the drawing of points."""

import bpy

from ..engine import locate
from ..scene import viewport
from . import data_panels, inspect_panels, menus, points, preferences, scan_panels, swatches

_MODULES = preferences, menus, scan_panels, inspect_panels, data_panels
_register, _unregister = bpy.utils.register_classes_factory(
    [c for m in _MODULES for c in m.CLASSES]
)


def register() -> None:
    _register()
    for menu, draw in menus.ENTRIES.items():
        getattr(bpy.types, menu).append(draw)
    points.register()
    swatches.register()
    if not bpy.app.background:
        bpy.app.timers.register(_welcome, first_interval=0.5)


def unregister() -> None:
    swatches.unregister()
    points.unregister()
    for menu, draw in menus.ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
    _unregister()


def _welcome() -> None:
    """Show a newcomer the button that installs the engine."""
    if locate.find_engine() is None:
        viewport.open_sidebar()
