"""A model's storeys, grids and place on the map, in metres."""

from typing import Any

import ifcopenshell
import numpy as np
from ifcopenshell.util import element, geolocation, placement, unit

from ...geometry.members import GridLine

_MAP_UNITS = np.array([1.0, 0.001, 0.3048])


def read_storeys(model: ifcopenshell.file) -> list[tuple[str, float]]:
    """Return the name and level of each storey, from the lowest."""
    metres = unit.calculate_unit_scale(model)
    storeys = model.by_type("IfcBuildingStorey")
    levels = [_placement(storey)[2, 3] for storey in storeys]
    if len(set(levels)) == 1:  # Some exporters place every storey at the building's origin.
        lowest = min((storey.Elevation or 0 for storey in storeys), key=abs)
        levels = [levels[0] + (storey.Elevation or 0) - lowest for storey in storeys]
    named = [(s.Name or "", float(z * metres)) for s, z in zip(storeys, levels, strict=True)]
    return sorted(named, key=lambda storey: storey[1])


def read_grids(model: ifcopenshell.file) -> list[tuple[list[GridLine], list[GridLine]]]:
    """Return the two sets of straight lines of each grid."""
    metres = unit.calculate_unit_scale(model)

    def lines(axes: Any, matrix: np.ndarray) -> list[GridLine]:
        ends = [(axis.AxisTag, _ends(axis.AxisCurve)) for axis in axes or ()]
        return [
            GridLine(label, (points @ matrix[:2, :2].T + matrix[:2, 3]) * metres)
            for label, points in ends
            if label and points is not None and np.ptp(points, axis=0).any()
        ]

    grids = [(grid, _placement(grid)) for grid in model.by_type("IfcGrid")]
    return [(lines(grid.UAxes, matrix), lines(grid.VAxes, matrix)) for grid, matrix in grids]


def read_map_conversion(model: ifcopenshell.file) -> np.ndarray | None:
    """Return the (4, 4) matrix from model metres to map metres, if the file has one."""
    helmert = (
        geolocation.get_helmert_transformation_parameters(model)
        if model.by_type("IfcProject")
        else None
    )
    if helmert is None:
        return None
    metres = unit.calculate_unit_scale(model)
    # The scale should turn model units into map units, but exporters often leave that part out.
    ratios = np.r_[1.0, metres / _MAP_UNITS, _MAP_UNITS / metres]
    ratio = ratios[np.abs(np.log(abs(helmert.scale) / ratios)).argmin()]
    scale = helmert.scale / ratio * np.array([helmert.factor_x, helmert.factor_y, helmert.factor_z])
    angle = np.arctan2(helmert.xao, helmert.xaa)
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = np.eye(4)
    matrix[:3, :3] = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * scale
    offset = np.array([helmert.e, helmert.n, helmert.h])
    matrix[:3, 3] = offset * _map_unit(model, offset, metres)
    return matrix


def _map_unit(model: ifcopenshell.file, offset: np.ndarray, model_unit: float) -> float:
    """Return the metres in one unit of the eastings and northings."""
    if model.schema == "IFC2X3":
        crs = element.get_pset(model.by_type("IfcProject")[0], "ePSet_ProjectedCRS") or {}
        if str(crs.get("MapUnit")).upper() in ("METRE", "METER", "M"):
            return 1.0
    elif stated := next((crs.MapUnit for crs in model.by_type("IfcProjectedCRS")), None):
        factor = 1.0
        if stated.is_a("IfcConversionBasedUnit"):
            factor = stated.ConversionFactor.ValueComponent.wrappedValue
            stated = stated.ConversionFactor.UnitComponent
        return factor * unit.get_prefix_multiplier(stated.Prefix)
    # Unstated, it is the model's unit, but many files in millimetres give map metres all the same.
    return 1.0 if model_unit < 0.1 and np.abs(offset).max() < 4e7 else model_unit


def _placement(product: Any) -> np.ndarray:
    local = product.ObjectPlacement
    return (
        placement.get_local_placement(local)
        if local and local.is_a("IfcLocalPlacement")
        else np.eye(4)
    )


def _ends(curve: Any) -> np.ndarray | None:
    if curve.is_a("IfcPolyline"):
        return np.array([curve.Points[0].Coordinates[:2], curve.Points[-1].Coordinates[:2]])
    if curve.is_a("IfcIndexedPolyCurve"):
        return np.array(curve.Points.CoordList)[[0, -1], :2]
    if curve.is_a("IfcTrimmedCurve"):
        return _ends(curve.BasisCurve)
    if curve.is_a("IfcLine"):
        point = np.array(curve.Pnt.Coordinates[:2])
        return np.array([point, point + curve.Dir.Orientation.DirectionRatios[:2]])
    return None
