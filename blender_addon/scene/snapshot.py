"""The scene as the engine needs it for a dataset of the user's own objects."""

from pathlib import Path

import bpy

from ...errors import InputError
from ...formats.results import Json
from . import cameras, labelling, lenses, objects


def snapshot(folder: Path, size: int, every: bool = False) -> Json:
    """Save a copy of the file, and return the arguments of `own_scene.synth_scene` that tell of it.

    Each camera keeps its shape, with `size` pixels on its longer side.
    """
    classes = labelling.classes(every)
    if not classes:
        raise InputError("nothing is labelled: tick a collection, or add a wall or some steel")
    views = []
    for camera in cameras.scene_cameras():
        shape = cameras.pixels(camera)
        width, height = (max(round(side * size / max(shape)), 1) for side in shape)
        views.append(lenses.read_camera(camera, objects.pose(camera), width, height).to_json())
    blend = folder / "scene.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True, compress=False, relative_remap=True)
    return {"blend": blend, "classes": classes, "cameras": views, "size": size}
