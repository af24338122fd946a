"""The operators: `bpy.ops.asbuilt`."""

import bpy

from . import adding, base, files, inspecting, learning, setup, viewing

_MODULES = adding, files, inspecting, learning, setup, viewing
register, _unregister = bpy.utils.register_classes_factory([c for m in _MODULES for c in m.CLASSES])


def unregister() -> None:
    for _, process in base.running.values():
        process.close()
    base.running.clear()
    _unregister()
