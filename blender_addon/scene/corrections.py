"""Correcting the labels of the selected points or faces."""

import numpy as np

from ...errors import InputError
from . import meshes, objects, painting, scans
from .objects import Object


def correct(scan: Object, action: str, label: int) -> str:
    """Apply "ASSIGN" (of `label`), "NEW", "MERGE" or "ERASE", and return what happened."""
    on = painting.domain(scan)
    with objects.editable(scan) as mesh:
        elements = mesh.polygons if on == "FACE" else mesh.vertices
        chosen = np.empty(len(elements), bool)
        elements.foreach_get("select", chosen)
        if not chosen.any():
            raise InputError(
                f"select some {on.lower()}s first: press Select Points, then drag a box"
            )
        known = "instance" in mesh.attributes
        ids = meshes.read(mesh, "instance") if known else np.zeros(len(chosen), np.int32)
        if action == "MERGE":
            touched = np.setdiff1d(ids[chosen], [0])
            if len(touched) < 2:
                raise InputError("to merge, the selection has to touch at least two labels")
            chosen, label = np.isin(ids, touched), int(touched[0])
        elif action == "NEW":
            label = 1 + max([int(ids.max()), *(row.label for row in scan.asbuilt.findings)])
        elif action == "ERASE":
            label = 0
        ids[chosen] = label
        meshes.write(mesh, "instance", ids, on)
        for name in scans.RESULT_ATTRIBUTES[1:]:  # They were measured with the old labels.
            if name in mesh.attributes and action != "MERGE":
                meshes.write(mesh, name, np.where(chosen, np.nan, meshes.read(mesh, name)), on)
        meshes.select(mesh, np.zeros_like(chosen), on == "FACE")  # It would hide the new colours.
        scan.asbuilt.highlight = 0
        scan.asbuilt.show = "LABELS"
    return f"{chosen.sum():,} {on.lower()}s now have {f'label {label}' if label else 'no label'}."


def pick(scan: Object, label: int) -> np.ndarray:
    """Select and highlight one label; return its (n, 3) scene positions."""
    faces = painting.domain(scan) == "FACE"
    with objects.editable(scan) as mesh:
        if "instance" not in mesh.attributes:
            return np.empty((0, 3))
        chosen = meshes.read(mesh, "instance") == label
        points = (meshes.face_centres if faces else meshes.positions)(mesh)[chosen]
        meshes.select(mesh, chosen, faces)
        scan.asbuilt.highlight = label
        painting.paint(scan)
    return objects.transform(objects.pose(scan), points)
