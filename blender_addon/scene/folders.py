"""Where the panels write."""

from itertools import count
from pathlib import Path

import bpy

from .objects import Object


def chosen(setting: str) -> Path | None:
    """Return the path in a file or folder setting, or None if it is empty."""
    return Path(bpy.path.abspath(setting)).expanduser().absolute() if setting else None


def output_folder() -> Path:
    if folder := chosen(bpy.context.scene.asbuilt.output):
        return folder
    blend = Path(bpy.data.filepath)
    return (
        blend.with_name(f"{blend.stem}-asbuilt") if bpy.data.filepath else Path.home() / "Asbuilt"
    )


def results_folder(scan: Object, job: str) -> Path:
    """Return the folder that a rerun replaces. Another scan of the same name has another."""
    name = bpy.path.clean_name(scan.name)
    return output_folder() / f"{name}-{job}-{scan.asbuilt['fingerprint'][-4:]}"


def fresh(name: str, suffix: str = "") -> Path:
    """Return a path in the output folder that is not taken.

    A folder of only hidden files is not: a cancelled dataset left it, and can go on there.
    """
    places = (output_folder() / f"{bpy.path.clean_name(name)}-{n}{suffix}" for n in count(1))
    return next(place for place in places if not place.is_file() and not any(place.glob("[!.]*")))
