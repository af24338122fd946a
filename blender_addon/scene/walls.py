"""Printed walls that follow a curve, or the slices of a mesh, and are rebuilt as it changes."""

from dataclasses import replace

import bpy
import numpy as np

from ...errors import InputError
from ...geometry import polylines
from ...synth.filaments.wall import WallStyle, build_wall
from . import meshes, objects, painting
from .objects import Object
from .surfaces import surface

MAX_LAYERS = 2_000
_CONCRETE = (0.75, 0.72, 0.66, 1.0)  # In solid shading, which is darker than daylight.
_RINGS = 25_000  # Cross-sections in a wall that still rebuilds while a slider is dragged.
_LONGEST = 400_000  # Total length of the beads, in layer heights.


def can_guide(target: Object | None) -> bool:
    """Return whether a wall can follow this object."""
    usable = target and target.type in ("CURVE", "MESH") and not objects.is_startup(target)
    return bool(usable and target and target.asbuilt.kind in ("NONE", "PROFILE"))


def add_wall(guide: Object | None) -> Object:
    """Return a new wall along `guide`, or along a new curve at the 3D cursor."""
    wall = objects.add("Printed wall", bpy.data.meshes.new("Printed wall"), "WALL", group="Wall")
    wall.data.materials.append(surface(WallStyle().material, "Printed concrete"))
    if guide is None:
        guide = _default_path()
        wall.users_collection[0].objects.link(guide)
    elif guide.type == "MESH":
        guide.display_type, guide.hide_render = "WIRE", True
        pitch = max(12.0, round(max(guide.dimensions) * 1000 / 80))
        wall.asbuilt.wall.layer_height, wall.asbuilt.wall.width = pitch, 3 * pitch
    wall.asbuilt.wall.guide = guide
    return wall


def rebuild(wall: Object) -> None:
    """Replace a wall's mesh after its settings. Its face attribute `instance` is the layer."""
    settings = wall.asbuilt.wall
    if not (guide := objects.alive(settings.guide)):
        return
    pitch = settings.layer_height / 1000
    layers, base = _layers(guide, pitch, settings.layers)
    layers = [[line for line in lines if polylines.length(line) > pitch] for lines in layers]
    run = sum(polylines.length(line) for lines in layers for line in lines) / pitch
    if not 0 < run <= _LONGEST:
        cause = "large" if run else "small"
        raise InputError(f"{guide.name} is too {cause} for layers of {settings.layer_height:g} mm")
    shape = ("groove", "squareness", "wobble", "tearing", "fused", "breaks")
    style = replace(
        WallStyle(pitch, settings.width / settings.layer_height),
        resolution=float(np.clip(_RINGS / run, 0.3, 7)),
        **{name: getattr(settings, name) for name in shape},
    )
    parts = build_wall(layers, style, np.random.default_rng(settings.seed)).parts
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    vertices = np.concatenate([part.vertices for part in parts]) + np.array([0, 0, base])
    faces = np.concatenate([part.faces + at for part, at in zip(parts, starts, strict=False)])
    shade = np.concatenate([part.shade for part in parts if part.shade is not None])
    ids = [part.instance for part in parts]
    colours = np.tile(np.array(_CONCRETE, np.float32), (len(vertices), 1))
    if settings.show_labels:
        colours = painting.label_colours(np.repeat(ids, np.diff(starts)))
    colours[:, :3] *= shade[:, None]
    with objects.editable(wall) as mesh:
        meshes.fill(mesh, vertices, faces, smooth=True)
        meshes.write(mesh, "tint", shade - 1)
        meshes.write(mesh, "instance", np.repeat(ids, [len(part.faces) for part in parts]), "FACE")
        painting.show(mesh, colours, "POINT")


def is_sliced(guide: Object | None) -> bool:
    """Return whether a guide gives each layer a path of its own."""
    return bool(guide and guide.type == "MESH" and guide.data.polygons)


def _layers(guide: Object, pitch: float, count: int) -> tuple[list[list[np.ndarray]], float]:
    """Return each layer's polylines in plan, and the level of the bed."""
    pose = objects.pose(guide)
    if guide.type == "CURVE":
        vertices, links = _bare_curve(guide)
    else:
        mesh = guide.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
        vertices = meshes.positions(mesh)
        links = meshes.triangles(mesh)[0] if mesh.polygons else meshes.edges(mesh)
    if not len(links):
        raise InputError(f"{guide.name} has no edges for a wall to follow")
    vertices = objects.transform(pose, vertices)
    base, top = vertices[:, 2].min(), vertices[:, 2].max()
    if links.shape[1] == 2:
        return [polylines.chain(vertices[:, :2], links)] * count, base
    if top - base > MAX_LAYERS * pitch:
        raise InputError(f"{guide.name} would need more than {MAX_LAYERS:,} layers")
    levels = np.arange(base + pitch / 2, top, pitch)
    return [polylines.cut(vertices, links, level) for level in levels], base


def _bare_curve(guide: Object) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and edges of a curve without its bevel, extrusion and filling."""
    guide.update_from_editmode()
    curve = guide.data.copy()
    curve.dimensions, curve.bevel_mode, curve.bevel_depth, curve.extrude = "3D", "ROUND", 0, 0
    curve.resolution_u = max(curve.resolution_u, 32)
    bare = bpy.data.objects.new("Path", curve)
    mesh = bare.to_mesh()
    arrays = (
        (meshes.positions(mesh), meshes.edges(mesh))
        if mesh
        else (np.empty((0, 3)), np.empty((0, 2)))
    )
    objects.remove([bare])
    return arrays


def _default_path() -> Object:
    curve = bpy.data.curves.new("Wall path", "CURVE")
    curve.dimensions = "3D"
    points = curve.splines.new("BEZIER").bezier_points
    points.add(2)
    for point, position in zip(points, [(-0.4, 0, 0), (0, -0.03, 0), (0.4, 0, 0)], strict=True):
        point.co = position
        point.handle_left_type = point.handle_right_type = "AUTO"
    path = bpy.data.objects.new(curve.name, curve)
    path.location, path.show_in_front = bpy.context.scene.cursor.location, True
    return path
