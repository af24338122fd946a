"""Asbuilt checks what was built against what was designed. The Python API is `asbuilt.jobs`."""


def register() -> None:
    """Add the extension to Blender."""
    from . import blender_addon

    blender_addon.register()


def unregister() -> None:
    """Remove the extension from Blender."""
    from . import blender_addon

    blender_addon.unregister()
