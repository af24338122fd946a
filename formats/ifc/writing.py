"""Writing a design as IFC4, and results into a copy of a model."""

import uuid
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.guid
import numpy as np

from ...geometry.members import Design, GridLine, Member
from ...geometry.sections import Section

_CLASSES = {"column": "IfcColumn", "beam": "IfcBeam", "other": "IfcMember"}
_VALUE_TYPES = {bool: "IfcBoolean", int: "IfcInteger", float: "IfcReal", str: "IfcText"}


def write_with_properties(
    model: ifcopenshell.file, path: Path, name: str, properties: dict[str, dict[str, Any]]
) -> None:
    """Write `model` with a property set for each GUID, in place of any earlier one of that name."""
    for relation in model.by_type("IfcRelDefinesByProperties"):
        earlier = relation.RelatingPropertyDefinition
        if getattr(earlier, "Name", None) == name:
            for entity in (relation, *earlier.HasProperties, earlier):
                model.remove(entity)
    for guid, values in properties.items():
        element = model.by_guid(guid)
        items = [
            model.create_entity(
                "IfcPropertySingleValue",
                key,
                None,
                model.create_entity(_VALUE_TYPES[type(value)], value),
            )
            for key, value in values.items()
            if value is not None
        ]
        owner = element.OwnerHistory
        group = _rooted(model, "IfcPropertySet", OwnerHistory=owner, Name=name, HasProperties=items)
        _rooted(
            model,
            "IfcRelDefinesByProperties",
            OwnerHistory=owner,
            RelatedObjects=[element],
            RelatingPropertyDefinition=group,
        )
    _save(model, path)


def write_design(path: Path, design: Design) -> None:
    """Write members, fittings, storeys and grids as IFC4 in metres."""
    model = ifcopenshell.file(schema="IFC4")
    new = model.create_entity
    context = new("IfcGeometricRepresentationContext", None, "Model", 3, 1e-5, _axes(model))
    units = new("IfcUnitAssignment", [new("IfcSIUnit", UnitType="LENGTHUNIT", Name="METRE")])
    project = _rooted(
        model, "IfcProject", Name=path.stem, RepresentationContexts=[context], UnitsInContext=units
    )
    site = _rooted(model, "IfcSite", Name="Site", ObjectPlacement=_place(model))
    building = _rooted(model, "IfcBuilding", Name="Hall", ObjectPlacement=_place(model))
    storeys = [
        _rooted(
            model,
            "IfcBuildingStorey",
            Name=name,
            Elevation=z,
            ObjectPlacement=_place(model, (0, 0, z)),
        )
        for name, z in design.storeys or [("Ground", 0.0)]
    ]
    for whole, parts in ((project, [site]), (site, [building]), (building, storeys)):
        _rooted(model, "IfcRelAggregates", RelatingObject=whole, RelatedObjects=parts)
    steel = [_member(model, context, member) for member in design.members]
    for vertices, faces in design.fittings:
        points = new("IfcCartesianPointList3D", vertices.tolist())
        mesh = new("IfcTriangulatedFaceSet", Coordinates=points, CoordIndex=(faces + 1).tolist())
        body = _body(model, context, "Tessellation", mesh)
        steel.append(
            _rooted(
                model, "IfcPlate", Name="Plate", ObjectPlacement=_place(model), Representation=body
            )
        )
    grids = [
        _rooted(
            model,
            "IfcGrid",
            ObjectPlacement=_place(model),
            UAxes=_lines(model, u),
            VAxes=_lines(model, v),
        )
        for u, v in design.grids
    ]
    material = new("IfcMaterial", "S355", None, "steel")
    _rooted(model, "IfcRelAssociatesMaterial", RelatedObjects=steel, RelatingMaterial=material)
    _rooted(
        model,
        "IfcRelContainedInSpatialStructure",
        RelatedElements=steel + grids,
        RelatingStructure=storeys[0],
    )
    _save(model, path)


def _save(model: ifcopenshell.file, path: Path) -> None:
    # The library's own writer does not report a full disk.
    path.write_bytes(model.to_string().encode())


def _rooted(model: ifcopenshell.file, kind: str, **attributes: Any) -> Any:
    attributes.setdefault("GlobalId", ifcopenshell.guid.compress(uuid.uuid4().hex))
    return model.create_entity(kind, **attributes)


def _point(model: ifcopenshell.file, position: Any) -> Any:
    return model.create_entity("IfcCartesianPoint", np.asarray(position, float).tolist())


def _axes(
    model: ifcopenshell.file, origin: Any = (0, 0, 0), frame: np.ndarray | None = None
) -> Any:
    rows = [] if frame is None else frame[[2, 0]].tolist()
    directions = [model.create_entity("IfcDirection", row) for row in rows]
    return model.create_entity("IfcAxis2Placement3D", _point(model, origin), *directions)


def _place(
    model: ifcopenshell.file, origin: Any = (0, 0, 0), frame: np.ndarray | None = None
) -> Any:
    return model.create_entity("IfcLocalPlacement", None, _axes(model, origin, frame))


def _polyline(model: ifcopenshell.file, points: np.ndarray, closed: bool = True) -> Any:
    corners = [_point(model, point) for point in points]
    return model.create_entity("IfcPolyline", corners + corners[: int(closed)])


def _lines(model: ifcopenshell.file, lines: list[GridLine]) -> list[Any]:
    return [
        model.create_entity("IfcGridAxis", line.label, _polyline(model, line.ends, False), True)
        for line in lines
    ]


def _body(model: ifcopenshell.file, context: Any, kind: str, item: Any) -> Any:
    shape = model.create_entity("IfcShapeRepresentation", context, "Body", kind, [item])
    return model.create_entity("IfcProductDefinitionShape", Representations=[shape])


def _profile(model: ifcopenshell.file, section: Section) -> Any:
    if section.is_i and section.dimensions:
        depth, width, *others = map(float, section.dimensions)
        return model.create_entity(
            "IfcIShapeProfileDef", "AREA", section.name, None, width, depth, *others
        )
    outline, *holes = (_polyline(model, ring) for ring in section.rings)
    if holes:
        return model.create_entity(
            "IfcArbitraryProfileDefWithVoids", "AREA", section.name, outline, holes
        )
    return model.create_entity("IfcArbitraryClosedProfileDef", "AREA", section.name, outline)


def _member(model: ifcopenshell.file, context: Any, member: Member) -> Any:
    along = model.create_entity("IfcDirection", (0.0, 0.0, 1.0))
    profile = _profile(model, member.section)
    solid = model.create_entity("IfcExtrudedAreaSolid", profile, None, along, float(member.length))
    return _rooted(
        model,
        _CLASSES[member.role],
        GlobalId=member.guid,
        Name=member.name,
        ObjectType=member.section.name,
        Tag=member.mark,
        ObjectPlacement=_place(model, member.start, member.frame),
        Representation=_body(model, context, "SweptSolid", solid),
    )
