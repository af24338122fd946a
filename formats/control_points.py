"""Control points: the same places in the scan and in the model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from .tables import read_table

_SCAN = ("scan", "cloud", "source", "src", "measured", "from", "s")
_MODEL = ("model", "ifc", "design", "bim", "target", "dst", "to", "m")
_EXAMPLE = "name,scan_x,scan_y,scan_z,model_x,model_y,model_z"


@dataclass(frozen=True)
class ControlPoints:
    """scan, model: (n, 3) metres."""

    path: Path
    names: list[str]
    scan: np.ndarray
    model: np.ndarray


def read_control_points(path: Path, scan_unit: float = 1.0) -> ControlPoints:
    """Read a table of at least two points. Without titles the scan's three columns come first.

    Unless a title gives a unit, the scan's columns are in `scan_unit` and the model's in metres.
    """
    table = read_table(path)
    layout = table.layout
    scan, model = (
        [column for column in layout.axes(*words) if column is not None]
        for words in (_SCAN, _MODEL)
    )
    others = [column for column in layout.numeric if column not in scan + model]
    if len(scan) == 3 and not model and len(others) in (3, 4):
        model = others[-3:]
    elif len(model) == 3 and not scan and len(others) in (3, 4):
        scan = others[-3:]
    elif not scan and not model and (len(others) == 6 or (len(others) == 7 and others[0] == 0)):
        scan, model = others[-6:-3], others[-3:]
    if len(scan) != 3 or len(model) != 3:
        raise InputError(f"{path}: needs three scan and three model coordinates, as in {_EXAMPLE}")
    values = table.numbers(scan + model)
    for line, row in zip(table.lines, values, strict=True):
        if not np.isfinite(row).all():
            raise InputError(f"{path}: line {line} lacks a coordinate")
    if len(values) < 2:
        raise InputError(f"{path}: needs at least two control points, and three show mistakes")
    units = [
        layout.unit(column) or (scan_unit if column in scan else 1.0) for column in scan + model
    ]
    label = layout.column("name", "id", "point", "label")
    label = (
        next((c for c in range(layout.width) if c not in scan + model), None)
        if label is None
        else label
    )
    names = (
        [str(number) for number in range(1, len(values) + 1)]
        if label is None
        else table.texts(label)
    )
    return ControlPoints(path, names, *np.hsplit(values * units, 2))
