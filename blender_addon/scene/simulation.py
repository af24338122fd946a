"""What a simulated scanner is pointed at, and how it is set."""

import bpy
import numpy as np

from ...errors import InputError
from ...formats.results import Json
from . import meshes, objects
from .objects import Object

_SOLID = ("NONE", "MEMBER", "WALL", "PROFILE")


def selected_subjects() -> list[Object]:
    """Return the selected objects that have a surface, or whose children do."""
    selected = [t for t in bpy.context.view_layer.objects.selected if t.asbuilt.kind != "CLOUD"]
    if not any(map(_solids, selected)):
        raise InputError("select the objects to scan first")
    return selected


def subjects_of(scan: Object) -> list[Object]:
    subjects = [entry.target for entry in scan.asbuilt.simulation.subjects]
    if not (subjects := list(filter(objects.alive, subjects))):
        raise InputError(f"the objects that {scan.name} was made from are gone")
    return subjects


def remember(scan: Object, subjects: list[Object]) -> None:
    """Note what a scan was made from. Walls are hidden, as their own points lie within them."""
    for subject in subjects:
        scan.asbuilt.simulation.subjects.add().target = subject
        if subject.asbuilt.kind == "WALL":
            subject.hide_set(True)


def settings_of(scan: Object | None, stand_in: Object) -> Json:
    """Return the settings of a scan, or the defaults, which any other object has."""
    settings = (scan or stand_in).asbuilt.simulation
    names = ("scanner", "stations", "density", "noise", "floor", "seed")
    empties = objects.children(scan, "STATION") if scan else []
    kept = [objects.pose(e)[:3, 3] for e in empties] if len(empties) == settings.stations else None
    return {name: getattr(settings, name) for name in names} | {
        "positions": kept and np.array(kept)
    }


def meshes_of(subjects: list[Object]) -> list[list[np.ndarray]]:
    """Return the (n, 3) scene positions and (m, 3) triangles of objects and their children."""
    found = []
    for solid in dict.fromkeys(solid for subject in subjects for solid in _solids(subject)):
        pose = objects.pose(solid)
        evaluated = solid.evaluated_get(bpy.context.evaluated_depsgraph_get())
        if (mesh := evaluated.to_mesh()) and mesh.polygons:
            found.append(
                [objects.transform(pose, meshes.positions(mesh)), meshes.triangles(mesh)[0]]
            )
        evaluated.to_mesh_clear()
    if not found:
        raise InputError("the objects to scan have no faces")
    return found


def _solids(subject: Object) -> list[Object]:
    family = [subject, *(child for child in subject.children_recursive if child.visible_get())]
    shaped = ("MESH", "CURVE", "SURFACE", "FONT", "META")
    return [target for target in family if target.type in shaped and target.asbuilt.kind in _SOLID]
