"""Rendering a copy of the user's own scene with labels. The original is never touched."""

from pathlib import Path

import bpy
import numpy as np

from ...errors import InputError
from ...formats.results import Json
from ...geometry.camera import Camera
from ...synth.scene import Sun
from ..scene import lenses, meshes, objects
from ..scene.objects import Object
from . import generated, passes


def open_scene(blend: Path, classes: dict[str, str]) -> list[Json]:
    """Open a file and give each instance a pass index. Return the class and corners of each."""
    bpy.ops.wm.open_mainfile(filepath=str(blend), load_ui=False, use_scripts=False)
    objects.leave_edit_mode()
    for target in bpy.data.objects:
        target.pass_index = 0
    depsgraph = bpy.context.evaluated_depsgraph_get()
    copies: dict[str, list[tuple[bpy.types.Mesh, np.ndarray]]] = {}
    shapes: dict[int, bpy.types.Mesh] = {}
    for item in depsgraph.object_instances:
        if item.is_instance and item.parent.name in classes and item.object.type == "MESH":
            key = item.object.data.as_pointer()
            shapes[key] = shapes.get(key) or bpy.data.meshes.new_from_object(item.object)
            copies.setdefault(item.parent.name, []).append(
                (shapes[key], np.array(item.matrix_world))
            )
    groups = [
        (name, group)
        for owner, name in classes.items()
        for group in _instances(bpy.context.scene.objects[owner], copies.get(owner, []))
    ]
    if len(groups) > passes.MAX_INDEX:
        raise InputError(f"Cycles can label at most {passes.MAX_INDEX:,} objects in a scene")
    for index, (_, group) in enumerate(groups, 1):
        for target in group:
            target.pass_index = index
    bpy.context.scene.timeline_markers.clear()  # They would switch cameras.
    bpy.context.scene.camera = generated.link(bpy.data.cameras.new("Camera"))
    return [{"class": name, "corners": objects.corners(group)} for name, group in groups]


def render_view(
    camera: Camera, sun: Sun | None, samples: int, seed: int, normals: bool, folder: Path
) -> Json:
    """Return `Render`'s part and depth, (h, w, 3) normals on request, and the picture's path.

    The picture has the scene's own light and colour management, and `sun` besides.
    """
    scene = bpy.context.scene
    passes.configure(scene, samples, seed)
    lenses.apply_camera(camera, scene.camera)
    lamps = [generated.add_sun(sun)] if sun else []
    bpy.context.view_layer.use_pass_normal = normals
    channels = passes.render(scene, camera.width, camera.height, folder)
    objects.remove(lamps)
    passes.save_picture(scene, folder / "picture.png")
    render = passes.labelled(channels, scene.render.film_transparent)
    return {
        "part": render.part,
        "depth": render.depth,
        "normals": passes.normals(channels) if normals else None,
        "picture": folder / "picture.png",
    }


def _instances(
    owner: Object, copies: list[tuple[bpy.types.Mesh, np.ndarray]]
) -> list[list[Object]]:
    """Return the objects of each instance that `owner` stands for, making them where needed."""
    if copies and owner.type in ("MESH", "EMPTY"):
        made = [generated.link(mesh) for mesh, _ in copies]
        for target, (_, pose) in zip(made, copies, strict=True):
            objects.set_pose(target, pose)
        if owner.type == "EMPTY":  # An instance of a collection is one thing.
            owner.hide_render = True
            return [made]
        return [[target] for target in made + _own_faces(owner)]
    attribute = owner.data.attributes.get("instance") if owner.type == "MESH" else None
    if attribute and (attribute.domain, attribute.data_type) == ("FACE", "INT"):
        return [[piece] for piece in _split(owner)]
    return [[owner]]


def _own_faces(owner: Object) -> list[Object]:
    """Replace an object by its own faces, without what it scatters."""
    mesh = bpy.data.meshes.new_from_object(
        owner.evaluated_get(bpy.context.evaluated_depsgraph_get())
    )
    owner.hide_render = True
    if not mesh.polygons or (owner.instance_type != "NONE" and not owner.show_instancer_for_render):
        return []
    made = generated.link(mesh)
    objects.set_pose(made, objects.pose(owner))
    return [made]


def _split(owner: Object) -> list[Object]:
    """Replace a mesh by one for each of its face labels, and return the labelled ones."""
    mesh = owner.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    vertices, (triangles, faces) = meshes.positions(mesh), meshes.triangles(mesh)
    ids = meshes.read(mesh, "instance")[faces]
    tint = meshes.read(mesh, "tint") if "tint" in mesh.attributes else np.zeros(len(vertices))
    pose, owner.hide_render, pieces = objects.pose(owner), True, []
    for label in np.unique(ids):
        used, corners = np.unique(triangles[ids == label], return_inverse=True)
        piece = bpy.data.meshes.new(owner.name)
        meshes.fill(piece, vertices[used], corners.reshape(-1, 3), smooth=True)
        meshes.write(piece, "tint", tint[used])
        piece.materials.append(owner.active_material)
        made = generated.link(piece)
        objects.set_pose(made, pose)
        pieces += [made] * bool(label)
    return pieces
