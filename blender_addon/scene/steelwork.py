"""Steel models in the scene: members, their axes, section planes and as-built centre lines.

A member's object has its origin at the start of the axis, its z along it and its y along the web.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy
import mathutils
import numpy as np

from ...errors import InputError
from ...formats.results import Json
from ...geometry.members import Design, frame_along, sweep
from ...geometry.sections import find_profile
from ...synth.steel.hall import Hall, build_hall
from . import looks, meshes, objects, origin, painting, scans
from .objects import Object

_STEEL = (0.3, 0.35, 0.42, 1.0)
_LINE, _LINE_RADIUS_M = (1.0, 0.8, 0.0, 1.0), 0.025
_SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])


def add_model(loaded: Json) -> tuple[Object, bool]:
    """Return a new model from `jobs.blender.steel.load`, and whether it is on the scene's site."""
    model = add_root(f"{Path(loaded['path']).stem} model")
    model.asbuilt.source = str(loaded["path"])
    belongs = origin.place(model, loaded["anchor"], loaded["to_map"])
    _add_members(model, loaded["members"])
    return model, belongs


def add_root(name: str) -> Object:
    """Return the empty that a model's members hang from."""
    model = objects.add(name, None, "MODEL", group=name)
    model.empty_display_type = "ARROWS"
    bpy.context.scene.asbuilt.model = model
    objects.hide_startup_cube()
    return model


def members(model: Object) -> list[Object]:
    return objects.children(model, "MEMBER")


def selected_members(model: Object) -> list[Object]:
    return [member for member in members(model) if member.select_get()]


def design_source(model: Object) -> Json:
    """Return what the engine needs to get a model's design: `jobs.blender.steel.design_of`."""
    if model.asbuilt.generated:
        return {"hall": asdict(_hall(model))}
    return {"path": scans.require_file(model)}


def rebuild_hall(model: Object) -> None:
    """Replace a generated hall's members after its settings."""
    design: Design = build_hall(_hall(model))
    objects.remove([child for child in model.children_recursive if child.asbuilt.kind != "NONE"])
    _add_members(model, [vars(m) | {"profile": m.section.name} for m in design.members])


def rebuild_profile(target: Object) -> None:
    """Replace a single profile's mesh after its settings."""
    settings = target.asbuilt.profile
    if (section := find_profile(settings.profile)) is None:
        raise InputError(f'"{settings.profile}" is not in the table; try one such as HEA200')
    axis = np.array([0.0, 0.0, 1.0] if settings.upright else [1.0, 0.0, 0.0])
    along = np.linspace(0, 1, 17)
    poses = np.zeros((len(along), 3))
    poses[:, 0] = settings.bow / 1000 * np.sin(np.pi * along)
    with objects.editable(target) as mesh:
        meshes.fill(
            mesh, *sweep(section, 0 * axis, settings.length * axis, frame_along(axis), poses)
        )
    target["profile"] = section.name
    _colour(target, target.color[:] if target.data.materials else _STEEL)


def show_verdicts(model: Object, results: list[Json]) -> None:
    """Colour the members by verdict, and keep their centre lines. Others go back to plain steel."""
    by_guid = {result["guid"]: result for result in results}
    for member in members(model):
        result = by_guid.get(member["guid"])
        _colour(
            member,
            painting.linear(painting.verdict_colour(result["verdict"])) if result else _STEEL,
        )
        member["verdict"] = result["verdict"] if result else ""
        member["found_profile"] = (result and result["found_profile"]) or ""
        member["rotated"] = bool(result and result["rotated"])
        member.asbuilt.pop("lines", None)
        if result and result["built_line"]:
            built = np.array(result["built_line"], float)
            start, end = np.array(result["design_line"])
            lines = np.array([np.linspace(start, end, len(built)), built])
            member.asbuilt["lines"] = (lines - origin.anchor(model)).ravel().tolist()
    draw_centre_lines(model)


def draw_centre_lines(model: Object) -> None:
    """Draw the as-built centre lines with their offsets exaggerated, if they are asked for."""
    objects.remove(objects.children(model, "LINES"))
    if not model.asbuilt.centre_lines:
        return
    vertices, faces, count = [], [], 0
    for member in members(model):
        if "lines" in member.asbuilt:
            design, built = np.array(member.asbuilt["lines"]).reshape(2, -1, 3)
            line = design + (built - design) * model.asbuilt.exaggeration
            along = design[-1] - design[0]
            ring = _SQUARE * _LINE_RADIUS_M @ frame_along(along / np.linalg.norm(along))
            vertices.append((line[:, None] + ring).reshape(-1, 3))
            rows = count + np.arange(4 * len(line)).reshape(-1, 4)
            beside = np.roll(rows, -1, axis=1)
            faces.append(np.dstack([rows[:-1], beside[:-1], beside[1:], rows[1:]]).reshape(-1, 4))
            count += rows.size
    if vertices:
        mesh = bpy.data.meshes.new("As-built centre lines")
        meshes.fill(mesh, np.concatenate(vertices), np.concatenate(faces))
        lines = objects.add(mesh.name, mesh, "LINES", model)
        lines.show_in_front = lines.hide_select = True
        _colour(lines, _LINE)


def place_sections(member: Object, count: int) -> list[Object]:
    """Replace a member's section planes by evenly spread ones, which slide along its axis."""
    objects.remove(objects.children(member, "SECTION"))
    planes = []
    for number in range(count):
        name = f"{member.name} section {number + 1}"
        outline = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
        mesh = meshes.fill(bpy.data.meshes.new(name), _SQUARE * 0.5, outline)
        plane = objects.add(name, mesh, "SECTION", member)
        plane.location.z = member.asbuilt["length"] * (number + 0.5) / count
        plane.lock_location, plane.lock_rotation = (True, True, False), (True,) * 3
        plane.lock_scale, plane.show_in_front = (True,) * 3, True
        planes.append(plane)
    return planes


def sections(model: Object) -> list[Object]:
    """Return the section planes of a model's members."""
    return [p for p in objects.of_kind("SECTION") if p.parent and p.parent.parent == model]


def describe_section(plane: Object) -> Json:
    """Return the member that a plane cuts, and at what fraction of its length."""
    member = plane.parent
    along = (np.linalg.inv(objects.pose(member)) @ objects.pose(plane))[2, 3]
    return {"guid": member["guid"], "fraction": np.clip(along / member.asbuilt["length"], 0, 1)}


def _hall(model: Object) -> Hall:
    return Hall(**{name: getattr(model.asbuilt.hall, name) for name in asdict(Hall())})


def _add_members(model: Object, records: list[Json]) -> None:
    anchor, ends = origin.anchor(model), []
    for record in records:
        start, frame = record["start"], record["frame"]
        words = record["mark"] or record["name"], record["profile"]
        name = words[0] if words[1] in words[0] else " ".join(words)
        local = (record["vertices"] - start) @ frame.T
        mesh = meshes.fill(bpy.data.meshes.new(name), local, record["faces"])
        member = objects.add(name, mesh, "MEMBER", model)
        pose = objects.shift(start - anchor)
        pose[:3, :3] = frame.T
        member.matrix_basis = mathutils.Matrix(pose.tolist())
        member.asbuilt["length"] = record["length"]
        for key in ("guid", "profile", "role", "mark", "grid"):
            member[key] = record[key] or ""
        _colour(member, _STEEL)
        ends += [start - anchor, start - anchor + record["length"] * frame[2]]
    name = f"{model.name} axes"
    edges = np.arange(len(ends)).reshape(-1, 2)
    mesh = meshes.fill(bpy.data.meshes.new(name), np.array(ends), edges)
    axes = objects.add(name, mesh, "AXES", model)
    axes.show_in_front = axes.hide_select = True


def _colour(target: Object, colour: Any) -> None:
    """Give an object one linear RGBA colour, whichever way the viewport shades it."""
    target.color = colour
    with objects.editable(target) as mesh:
        if not mesh.materials:
            mesh.materials.append(looks.object_material())
        painting.show(mesh, np.tile(np.array(colour, np.float32), (len(mesh.vertices), 1)), "POINT")
