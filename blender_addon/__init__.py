"""The Blender side: panels, operators and Cycles rendering. It needs only bpy and numpy."""

import atexit
from importlib import import_module
from types import ModuleType

_PARTS = ("properties", "operators", "ui", "live", "headless")
_registered: list[ModuleType] = []


def register() -> None:
    import bpy

    if not bpy.app.binary_path:  # The bpy module can hang on exit with classes still registered.
        atexit.register(unregister)
    for name in _PARTS[len(_registered) :]:
        part = import_module(f".{name}", __name__)
        part.register()
        _registered.append(part)


def unregister() -> None:
    while _registered:
        _registered.pop().unregister()
