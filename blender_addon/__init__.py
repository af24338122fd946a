"""The Blender side: panels, operators and Cycles rendering. It needs only bpy and numpy."""

from importlib import import_module

_PARTS = ("properties", "operators", "ui", "live", "headless")


def register() -> None:
    for part in _PARTS:
        import_module(f".{part}", __name__).register()


def unregister() -> None:
    for part in reversed(_PARTS):
        import_module(f".{part}", __name__).unregister()
