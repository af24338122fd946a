"""Taking back Apply Transform and Set Origin, which would part a scan or model from its file.

Nothing moves in the scene: the transform goes from the vertices back into the object's matrix.
"""

import mathutils
import numpy as np

from . import meshes, objects
from .objects import Object

_LANDMARKS = 64
_ATTRIBUTE = ".asbuilt_landmark"  # Each landmark's number from 1, so that it survives deleting.


def mark(scan: Object) -> None:
    """Remember where some of a scan's vertices are."""
    with objects.editable(scan) as mesh:
        points = meshes.positions(mesh)
        rows = np.unique(np.random.default_rng(0).integers(len(points), size=_LANDMARKS))
        numbers = np.zeros(len(points), np.int32)
        numbers[rows] = np.arange(1, len(rows) + 1)
        meshes.write(mesh, _ATTRIBUTE, numbers)
    scan.asbuilt["landmarks"] = points[rows].ravel().tolist()


def reseat_all() -> None:
    for scan in objects.of_kind("CLOUD"):
        if scan.mode == "OBJECT" and (applied := _applied(scan)) is not None:
            back = np.linalg.inv(applied)
            points = objects.transform(back, meshes.positions(scan.data))
            meshes.write(scan.data, "position", points)
            scan.data.update()
            _reseat(scan, objects.pose(scan) @ applied)
    for axes in objects.of_kind("AXES"):  # They cannot be selected, so they keep the true matrix.
        if axes.parent and not np.allclose(
            objects.pose(axes), objects.pose(axes.parent), atol=1e-4
        ):
            _reseat(axes.parent, objects.pose(axes))


def _applied(scan: Object) -> np.ndarray | None:
    """Return the (4, 4) matrix that has moved all of a scan's vertices, if one has."""
    if _ATTRIBUTE not in scan.data.attributes:
        return None
    numbers = meshes.read(scan.data, _ATTRIBUTE)
    rows = np.flatnonzero(numbers)
    before = np.array(scan.asbuilt["landmarks"]).reshape(-1, 3)[numbers[rows] - 1]
    now = np.array([scan.data.vertices[row].co for row in rows[:_LANDMARKS].tolist()])
    if not 4 < len(rows) <= _LANDMARKS or abs(now - before).max() < 1e-4:
        return None
    basis = np.column_stack([before, np.ones(len(rows))])
    # Fitted as a change, so that a direction in which a flat scan has no extent stays as it is.
    matrix = np.eye(4)
    matrix[:3] += np.linalg.lstsq(basis, now - before, rcond=1e-6)[0].T
    fits = abs(objects.transform(matrix, before) - now).max() < 1e-3 * np.ptp(now, axis=0).max()
    return matrix if fits and abs(np.linalg.det(matrix)) > 1e-12 else None


def _reseat(target: Object, pose: np.ndarray) -> None:
    """Give an object another matrix, and leave its children where they are."""
    places = {child: np.linalg.inv(pose) @ objects.pose(child) for child in target.children}
    objects.set_pose(target, pose)
    for child, place in places.items():
        child.matrix_parent_inverse = mathutils.Matrix()
        child.matrix_basis = mathutils.Matrix(place.tolist())
