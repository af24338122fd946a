"""Reading the steel members of an IFC2X3, IFC4 or IFC4X3 file, zipped or not."""

import os
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.geom
import numpy as np

from ... import progress
from ...errors import InputError
from ...geometry.grid import grid_position
from ...geometry.members import Design, Member, Mesh
from ...geometry.prisms import Prism, name_section, recover_prism
from ..results import Json
from .labels import Labels, foreign_material, is_steel, read_labels, role_of
from .site import read_grids, read_map_conversion, read_storeys

MAX_BYTES = 2**31
MAX_MEMBERS = 65_535
_LINEAR = ("IfcBeam", "IfcColumn", "IfcMember", "IfcBuildingElementProxy")
_FITTINGS = ("IfcPlate", "IfcDiscreteAccessory")
_SMALL, _SOLID = "nuts, bolts and small parts", "plates, bars and solid sections"
_UNREADABLE = "without readable geometry"
_LEFT_OUT = {"IfcPlate": _SOLID, "IfcFastener": _SMALL, "IfcMechanicalFastener": _SMALL}


def open_ifc(path: Path) -> ifcopenshell.file:
    """Open an IFC file, refusing one that is cut short."""
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            return _open_text(path, path)
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                inside = [
                    entry
                    for entry in archive.infolist()
                    if entry.filename.lower().endswith(".ifc") and "__MACOSX" not in entry.filename
                ]
                if len(inside) != 1:
                    raise InputError(f"{path}: holds {len(inside)} .ifc files instead of one")
                _check_size(path, inside[0].file_size)
                unpacked = Path(archive.extract(inside[0], folder))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: a damaged or encrypted archive: {error}") from error
        return _open_text(unpacked, path)


def read_design(path: Path, fittings: bool = False) -> Design:
    """Return the steel members of a file in metres; with `fittings`, also its plates and bolts."""
    return design_of(open_ifc(path), path, fittings)


def design_of(model: ifcopenshell.file, path: Path, fittings: bool = False) -> Design:
    """Return what `read_design` does, for a model that is already open."""
    try:
        design = _read(model, fittings)
    except (RuntimeError, AttributeError, TypeError, IndexError) as error:
        # The parser leaves a missing or mistyped attribute to fail where it is used.
        raise InputError(f"{path}: a damaged IFC model: {error}") from error
    if len(design.members) > MAX_MEMBERS:
        raise InputError(f"{path}: has more than {MAX_MEMBERS:,} steel members")
    return design


def describe_ifc(path: Path) -> Json:
    """Return what `asbuilt info` says of a model."""
    model = open_ifc(path)
    design = design_of(model, path)
    members = [
        {
            "id": number,
            "guid": member.guid,
            "mark": member.mark,
            "grid": member.grid,
            "role": member.role,
            "design_profile": member.section.name,
            "length_mm": round(member.length * 1000, 1),
            "note": member.note,
        }
        for number, member in enumerate(design.members, 1)
    ]
    return {
        "ifc_schema": model.schema,
        "georeferenced": design.model_to_map is not None,
        "profiles": dict(sorted(Counter(m.section.name for m in design.members).items())),
        "left_out": design.left_out,
        "members": members,
    }


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES >> 30} GiB; export the steel alone")


def _open_text(source: Path, path: Path) -> ifcopenshell.file:
    size = source.stat().st_size
    _check_size(path, size)
    with source.open("rb") as file:
        if b"ISO-10303-21" not in file.read(4096):
            raise InputError(f"{path}: not an IFC file (.ifc or .ifczip), or a truncated archive")
        file.seek(max(0, size - 4096))
        if b"END-ISO-10303-21" not in file.read():  # The parser would accept what is there.
            raise InputError(f"{path}: truncated: the IFC file has no end marker")
    try:
        model = ifcopenshell.open(source, ".ifc")
    except (ifcopenshell.Error, OSError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as IFC: {error}") from error
    assert isinstance(model, ifcopenshell.file)
    return model


def _read(model: ifcopenshell.file, with_fittings: bool) -> Design:
    left_out: Counter[str] = Counter()
    linear, plates = [], []
    for element in model.by_type("IfcElement"):
        if element.is_a("IfcElementAssembly") or element.is_a("IfcFeatureElement"):
            continue
        if any(element.is_a(kind) for kind in _LINEAR):
            if reason := foreign_material(element):
                left_out[reason] += 1
            else:
                linear.append(element)
        else:
            left_out[_LEFT_OUT.get(element.is_a(), "walls, slabs and other elements")] += 1
            if with_fittings and any(element.is_a(kind) for kind in _FITTINGS):
                plates.append(element)
    meshes = dict(_meshes(model, linear))
    fittings = [mesh for _, mesh in _meshes(model, plates)]
    grids, members = read_grids(model), []
    for element in progress.track(
        sorted(linear, key=lambda e: e.id()), "Reading the model", len(linear)
    ):
        mesh = meshes.get(element.id())
        found = _UNREADABLE if mesh is None else _member(element, mesh)
        if isinstance(found, Member):
            members.append(replace(found, grid=grid_position(found, grids) or found.grid))
        else:
            left_out[found] += 1
            if with_fittings and mesh and not element.is_a("IfcBuildingElementProxy"):
                fittings.append(mesh)
    storeys, conversion = read_storeys(model), read_map_conversion(model)
    return Design(members, dict(left_out.most_common()), storeys, grids, conversion, fittings)


def _meshes(model: ifcopenshell.file, elements: list[Any]) -> Iterator[tuple[int, Mesh]]:
    """Yield the STEP id and the mesh, in metres, of each element that has one."""
    elements = [element for element in elements if element.Representation]
    if not elements:
        return
    settings: Any = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    settings.set("no-normals", True)
    shapes: Any = ifcopenshell.geom.iterator(
        settings,
        model,
        os.cpu_count() or 1,
        include=elements,
        geometry_library="hybrid-cgal-simple-opencascade",  # Up to nine times faster on BReps.
    )
    more = shapes.initialize()
    while more:
        shape = shapes.get()
        vertices = np.frombuffer(shape.geometry.verts_buffer, np.float64).reshape(-1, 3)
        faces = np.frombuffer(shape.geometry.faces_buffer, np.int32).reshape(-1, 3)
        if len(faces) and np.isfinite(vertices).all():
            yield shape.id, (vertices, faces)
        more = shapes.next()


def _member(element: Any, mesh: Mesh) -> Member | str:
    """Return the member that an element is, or why it is none."""
    if np.linalg.norm(np.ptp(mesh[0], axis=0)) < 0.12:
        return _SMALL
    prism = recover_prism(*mesh)
    if prism is None:
        return "curved, tapered or of several pieces"
    if prism.is_solid:
        return _SOLID
    labels = read_labels(element)
    prism, section = name_section(prism, labels.named, labels.profile or _by_size(prism))
    if section.series is None:
        if prism.length < max(0.25, 1.2 * prism.size.max()) or prism.size.max() < 0.025:
            return _SMALL
        is_massive = 2 * prism.shape.area / prism.shape.length > 0.045
        if (is_massive or element.is_a("IfcBuildingElementProxy")) and not is_steel(element):
            return "not marked as steel"
        if labels.named:  # It is not what its name says, so must not pass for it.
            section = replace(section, name=_by_size(prism))
    return Member(
        element.GlobalId,
        element.Name or "",
        labels.mark,
        role_of(element, prism.frame[2], section),
        section,
        prism.start,
        prism.frame,
        prism.length,
        *mesh,
        grid=labels.grid,
        note=_contradiction(labels, section.name),
    )


def _by_size(prism: Prism) -> str:
    return "{:.0f}x{:.0f}".format(*sorted(prism.size * 1000, reverse=True))


def _contradiction(labels: Labels, found: str) -> str | None:
    if labels.named and labels.named.name != found:
        return f"named {labels.named.name} in the model, but drawn as {found}"
    return None
