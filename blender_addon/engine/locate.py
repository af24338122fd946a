"""Where the engine is."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError

PACKAGE = __name__.rsplit(".", 3)[0]  # "asbuilt", or "bl_ext.<repository>.asbuilt".


def preferences() -> Any:
    """Return the extension's preferences, or None when it was registered from a script."""
    addon = bpy.context.preferences.addons.get(PACKAGE)
    return addon and addon.preferences


def user_folder() -> Path:
    """Return the folder that is the extension's own and survives its updates."""
    if PACKAGE.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(PACKAGE))
    return Path(bpy.utils.user_resource("DATAFILES", path="asbuilt"))


def own_environment() -> Path:
    """Return where the Install button puts the engine. It lives on Blender's Python."""
    return user_folder() / "engine-{}.{}".format(*sys.version_info)


def program(environment: Path, name: str) -> Path:
    """Return the path of a program in a virtual environment."""
    return environment / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def chosen_path() -> str:
    """Return the path that the preferences name, or an empty string."""
    return bpy.path.abspath(preferences().engine) if preferences() else ""


def find_engine() -> Path | None:
    """Return the `asbuilt` command: by the preferences, `ASBUILT_ENGINE`, then the PATH."""
    if chosen := chosen_path():
        places = [chosen, Path(chosen, "asbuilt"), program(Path(chosen), "asbuilt")]
    else:
        places = [
            program(own_environment(), "asbuilt"),
            os.environ.get("ASBUILT_ENGINE", ""),
            "asbuilt",
            Path(sys.executable).with_name("asbuilt"),  # Beside the bpy module.
        ]
    found = next(filter(None, (shutil.which(str(place)) for place in places)), None)
    return Path(found).absolute() if found else None


def require_engine() -> Path:
    """Return the `asbuilt` command, or say how to get it."""
    if engine := find_engine():
        return engine
    if chosen := chosen_path():
        raise InputError(f"the engine is not at {chosen}: correct its path in the preferences")
    raise InputError("the engine is missing: press Install Engine in Asbuilt's preferences")
