"""Finding, making and selecting our objects. `object.asbuilt.kind` says what each one is."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from typing import Any

import bpy
import mathutils
import numpy as np

from ...errors import InputError

Object = Any  # bpy.types.Object, with the `asbuilt` properties.
SCHEMA = 1  # Of what our objects store in a .blend.


class Handle:
    """A reference to an object that survives undo and renaming."""

    def __init__(self, target: Object) -> None:
        self._name, self._uid = target.name, target.session_uid

    def get(self) -> Object:
        for candidate in bpy.data.objects:
            if candidate.session_uid == self._uid and candidate.users_collection:
                return candidate
        raise InputError(f"{self._name} was removed while the job ran")


def of_kind(kind: str, among: Iterable[Object] | None = None) -> list[Object]:
    """Return the scene's objects of one kind, or those `among` some."""
    candidates = bpy.context.scene.objects if among is None else among
    return [candidate for candidate in candidates if candidate.asbuilt.kind == kind]


def children(parent: Object, kind: str) -> list[Object]:
    """Return an object's children of one kind that are in the scene."""
    return [child for child in of_kind(kind) if child.parent == parent]


def alive(target: Object | None) -> Object | None:
    """Return `target` unless it was deleted: our pointers keep it in the file even then."""
    return target if target and target.users_collection else None


def current(kind: str) -> Object | None:
    """Return the "CLOUD", "MODEL" or "PICTURE" that is active, owns what is, or was last used."""
    target = bpy.context.view_layer.objects.active
    while target and target.asbuilt.kind != kind:
        target = target.parent
    last = alive(getattr(bpy.context.scene.asbuilt, kind.lower()))
    return target or last or next(iter(of_kind(kind)), None)


def require(kind: str) -> Object:
    """Return `current(kind)`, or say how to get one."""
    if target := current(kind):
        return target
    raise InputError("import a scan first" if kind == "CLOUD" else "import an IFC model first")


def add(
    name: str, data: bpy.types.ID | None, kind: str, parent: Object | None = None, group: str = ""
) -> Object:
    """Return a new object: in its parent's collection, or in a new one called `group`."""
    made = bpy.data.objects.new(name, data)
    made.asbuilt.kind, made.parent = kind, parent
    made.asbuilt["schema"] = SCHEMA
    collection = parent.users_collection[0] if parent else bpy.context.scene.collection
    if group:
        nested = next((c for c in collection.children if parent and c.name.startswith(group)), None)
        if nested is None:
            nested = bpy.data.collections.new(group)
            collection.children.link(nested)
        collection = nested
    collection.objects.link(made)
    return made


def remove(targets: Iterable[Object]) -> None:
    """Delete objects, and the data that only they use."""
    targets = list(targets)
    bpy.data.batch_remove(targets + [t.data for t in targets if t.data and t.data.users == 1])


def select(targets: list[Object], activate: bool = True) -> None:
    """Select just these objects, and make the first one active."""
    layer = bpy.context.view_layer
    layer.update()
    if activate:
        leave_edit_mode()
    for other in list(layer.objects.selected):
        other.select_set(False)
    targets = [target for target in targets if target.name in layer.objects]
    for target in targets:
        target.select_set(True)
    if activate and targets:
        layer.objects.active = targets[0]


def leave_edit_mode() -> None:
    active = bpy.context.view_layer.objects.active
    if active and active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


@contextmanager
def editable(target: Object) -> Generator[bpy.types.Mesh]:
    """Yield an object's mesh outside Edit Mode, where its attributes can be reached in bulk."""
    editing = target.mode == "EDIT"
    if editing:
        leave_edit_mode()
    try:
        yield target.data
    finally:
        if editing:
            bpy.ops.object.mode_set(mode="EDIT")


def pose(target: Object) -> np.ndarray:
    """Return an object's up-to-date (4, 4) float64 matrix into the scene."""
    bpy.context.view_layer.update()
    # An object that is disabled in the viewport gets no fresh `matrix_world`.
    if target.hide_viewport and not target.constraints:
        above = pose(target.parent) if target.parent else np.eye(4)
        return above @ np.array(target.matrix_parent_inverse) @ np.array(target.matrix_basis)
    return np.array(target.matrix_world, float)


def set_pose(target: Object, matrix: np.ndarray) -> None:
    target.matrix_world = mathutils.Matrix(matrix.tolist())


def shift(offset: Any) -> np.ndarray:
    """Return the (4, 4) matrix that moves by a (3,) offset."""
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., 3) points moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def corners(targets: Iterable[Object]) -> np.ndarray:
    """Return the (n, 3) scene positions of the corners of objects' bounding boxes."""
    return np.concatenate([transform(pose(t), np.array(t.bound_box)) for t in targets])


def is_startup(target: Object) -> bool:
    """Return whether this is the cube or camera of Blender's startup file, never touched."""
    if target.name == "Camera":
        return np.allclose(target.location, (7.3589, -6.9258, 4.9583), atol=1e-3)
    if target.name != "Cube" or target.type != "MESH" or target.modifiers:
        return False
    placed = target.matrix_basis != mathutils.Matrix() or target.dimensions[:] != (2, 2, 2)
    own = [material and material.name for material in target.data.materials] != ["Material"]
    return not (placed or own or len(target.data.vertices) != 8)


def hide_startup_cube() -> None:
    """Hide the cube that would swallow anything small near the origin."""
    cube = bpy.context.view_layer.objects.get("Cube")
    if cube and is_startup(cube):
        cube.hide_set(True)
        cube.hide_render = True
