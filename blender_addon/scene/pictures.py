"""Photos and micrographs as labelled surfaces: a grid of vertices, one metre on its longer side."""

from pathlib import Path

import bpy
import numpy as np

from ...formats.results import Json
from ...geometry.phases import PASTE, phase_colours
from ..notices import in_panel_words
from . import looks, meshes, objects, painting, viewport
from .objects import Object

_GAP_M = 0.1
_IN_A_ROW = 4


def add_pictures(loaded: list[Json], folder: Path) -> list[Object]:
    """Show what `jobs.blender.surfaces.describe` gave, in place of that folder's former ones."""
    former = [p for p in objects.of_kind("PICTURE") if p.asbuilt.results == str(folder)]
    objects.remove(former)
    others = [t for t in bpy.context.scene.objects if t.asbuilt.kind != "NONE" and t.type == "MESH"]
    left = objects.corners(others)[:, 0].max() + _GAP_M if others else -0.5
    pictures = []
    for number, fields in enumerate(loaded):
        picture = _add_picture(fields, folder)
        row, column = divmod(number, _IN_A_ROW)
        picture.location.x = left + 0.5 + column * (1 + _GAP_M)
        if is_section(picture):
            picture.location.y = -row * (1 + _GAP_M)
        else:
            picture.location.z, picture.rotation_euler.x = 0.5 + row * (1 + _GAP_M), np.pi / 2
        pictures.append(picture)
    return pictures


def is_section(picture: Object) -> bool:
    return "phase" in picture.data.attributes


def present(pictures: list[Object]) -> None:
    """Make the first picture the active one, and bring all into view."""
    objects.hide_startup_cube()
    bpy.context.scene.asbuilt.picture = pictures[0]
    objects.select(pictures[:1])
    facing = (0.15, 0.65, -0.75) if is_section(pictures[0]) else (0, 1, 0)
    viewport.frame(objects.corners(pictures), np.array(facing))
    viewport.show_colours()
    viewport.open_sidebar()


def paint(picture: Object) -> None:
    """Tint a picture by its labels, as strongly as its settings say. Paste stays as it is."""
    with objects.editable(picture) as mesh:
        colours = meshes.read(mesh, "colour")
        if is_section(picture):
            labels = meshes.read(mesh, "phase")
            tints, tinted = painting.linear(phase_colours(labels)), labels != PASTE
        else:
            labels = meshes.read(mesh, "instance")
            tints, tinted = painting.label_colours(labels), labels > 0
        share = (
            np.float32(picture.asbuilt.tint**2) * tinted[:, None]
        )  # Squared, as light is linear.
        painting.show(mesh, colours + (tints - colours) * share, "POINT")


def displace(picture: Object) -> None:
    """Raise and sink a section's vertices by its `relief` attribute."""
    with objects.editable(picture) as mesh:
        points = meshes.positions(mesh)
        points[:, 2] = meshes.read(mesh, "relief") * picture.asbuilt.relief
        meshes.write(mesh, "position", points)
        mesh.update()


def _add_picture(fields: Json, folder: Path) -> Object:
    height, width = fields["labels"].shape
    cell = 1 / max(height, width)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    points = np.column_stack([columns - (width - 1) / 2, (height - 1) / 2 - rows, 0 * rows]) * cell
    corners = np.arange(height * width).reshape(height, width)[:-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, width, width + 1, 1])
    mesh = meshes.fill(bpy.data.meshes.new(fields["name"]), points, faces, smooth=True)
    picture = objects.add(fields["name"], mesh, "PICTURE")
    flat = fields["relief"] is None
    mesh.materials.append(looks.attribute_material(glowing=flat))
    meshes.write(mesh, "colour", painting.linear(fields["colours"].reshape(-1, 3)))
    meshes.write(mesh, "instance" if flat else "phase", fields["labels"].ravel())
    if not flat:
        meshes.write(mesh, "relief", fields["relief"].ravel() * cell)
        displace(picture)
    paint(picture)
    picture.asbuilt.results, picture.asbuilt.summary = (
        str(folder),
        in_panel_words(fields["summary"]),
    )
    for name, value in fields["rows"]:
        finding = picture.asbuilt.findings.add()
        finding.name, finding.value = name, value
    return picture
