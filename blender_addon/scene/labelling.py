"""Which of the user's objects a dataset labels, and as what."""

import bpy

from .objects import Object

_VISIBLE = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD")
_OWN_CLASSES = {"WALL": "filament", "MEMBER": "member", "PROFILE": "member"}


def collections() -> list[bpy.types.Collection]:
    """Return the scene's collections, each after the one that holds it."""
    return list(dict.fromkeys(bpy.context.scene.collection.children_recursive))


def classes(every: bool = False) -> dict[str, str]:
    """Return the class of each labelled object, by its name.

    Walls and steel from the Add menu or an IFC file have classes of their own. Another object has
    that of the innermost collection round it that is ticked; with `every`, all count as ticked.
    """
    found: dict[Object, str] = {}
    for collection in collections():
        if every or collection.asbuilt.labelled:
            found |= {t: collection.name for t in collection.all_objects if _is_drawn(t)}
    for target in bpy.context.scene.objects:
        if target.asbuilt.kind in _OWN_CLASSES and (every or target not in found):
            found[target] = _OWN_CLASSES[target.asbuilt.kind]
    shown = bpy.context.view_layer.objects
    return {t.name: name for t, name in found.items() if t.name in shown and not t.hide_render}


def _is_drawn(target: Object) -> bool:
    drawn = target.type in _VISIBLE or target.instance_collection
    return bool(drawn) and target.asbuilt.kind not in ("AXES", "SECTION", "LINES")
