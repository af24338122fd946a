"""One origin for the scene, because Blender's float32 has steps of 0.5 m at a UTM northing.

A cloud or model holds its geometry relative to its `anchor`, a float64 position in its own file's
coordinates, in metres. Measurements and exports go through the anchor, never through the scene.
"""

import bpy
import numpy as np

from . import objects
from .objects import Object, shift

ORIGIN = "asbuilt_origin"  # The scene's custom property: the site position of its (0, 0, 0).
_NEAR_M = 1_000.0  # A site within this distance of zero keeps its coordinates.
_SAME_SITE_M = 10_000.0


def anchor(target: Object) -> np.ndarray:
    return np.array(target.asbuilt["anchor"], float)


def scene_origin() -> np.ndarray:
    """Return the (3,) site position of the scene's zero."""
    return np.array(bpy.context.scene.get(ORIGIN, (0.0, 0.0, 0.0)), float)


def place(target: Object, position: np.ndarray, to_map: np.ndarray | None = None) -> bool:
    """Put a new cloud or model where it belongs; return False if it is from another site.

    position: its (3,) anchor. to_map: a model's (4, 4) conversion into map coordinates.
    """
    scene = bpy.context.scene
    others = [o for o in objects.of_kind("CLOUD") + objects.of_kind("MODEL") if o != target]
    if not others:
        far = np.linalg.norm(position) > _NEAR_M
        scene[ORIGIN] = (position.round() * far).tolist()
    target.asbuilt["anchor"] = position.tolist()
    conversions = [np.eye(4)] + [np.linalg.inv(m) for o in others if (m := _to_map(o)) is not None]
    if to_map is not None:
        target.asbuilt["to_map"] = to_map.ravel().tolist()
        conversions.append(to_map)
    poses = [shift(-scene_origin()) @ c @ shift(position) for c in conversions]
    centre = objects.pose(others[0])[:3, 3] if others else np.zeros(3)
    pose = min(poses, key=lambda matrix: np.linalg.norm(matrix[:3, 3] - centre))
    belongs = bool(np.linalg.norm(pose[:3, 3]) < _SAME_SITE_M)
    settle(target, pose if belongs else shift(centre))
    return belongs


def settle(target: Object, pose: np.ndarray) -> None:
    """Move a cloud or model, and remember that it was not the user who did."""
    objects.set_pose(target, pose)
    target.asbuilt["rest"] = pose.ravel().tolist()


def dragged(cloud: Object, model: Object) -> bool:
    """Return whether the user has moved one against the other."""
    now = _level(np.linalg.inv(objects.pose(model)) @ objects.pose(cloud))
    return not np.allclose(now, _level(np.linalg.inv(_rest(model)) @ _rest(cloud)), atol=1e-3)


def scan_to_model(cloud: Object, model: Object) -> np.ndarray:
    """Return the (4, 4) matrix from a cloud's file to model metres, as the scene shows them.

    Scanners are levelled and true to size, so only the position and heading count.
    """
    local = _level(np.linalg.inv(objects.pose(model)) @ objects.pose(cloud))
    return shift(anchor(model)) @ local @ file_to_local(cloud)


def register_onto(cloud: Object, model: Object, matrix: np.ndarray) -> None:
    """Move a cloud to where the (4, 4) `scan_to_model` of a result puts it."""
    local = shift(-anchor(model)) @ matrix @ np.linalg.inv(file_to_local(cloud))
    if not dragged(cloud, model):  # Else the next run needs its start as much as this one did.
        cloud.asbuilt["rest"] = (_rest(model) @ local).ravel().tolist()
    objects.set_pose(cloud, objects.pose(model) @ local)


def scene_to_site(cloud: Object | None) -> np.ndarray:
    """Return the (4, 4) matrix from the scene to a cloud's own coordinates, or the site's."""
    if cloud is None:
        return shift(scene_origin())
    return shift(anchor(cloud)) @ np.linalg.inv(objects.pose(cloud))


def file_to_local(cloud: Object) -> np.ndarray:
    """Return the (4, 4) matrix from a cloud's file, in its unit, to its object's coordinates."""
    return shift(-anchor(cloud)) @ np.diag([*[cloud.asbuilt["unit"]] * 3, 1.0])


def _level(matrix: np.ndarray) -> np.ndarray:
    """Return the nearest turn about the vertical, with the same translation."""
    turn = np.arctan2(matrix[1, 0] - matrix[0, 1], matrix[0, 0] + matrix[1, 1])
    levelled = shift(matrix[:3, 3])
    levelled[:2, :2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    return levelled


def _rest(target: Object) -> np.ndarray:
    return np.array(target.asbuilt["rest"]).reshape(4, 4)


def _to_map(target: Object) -> np.ndarray | None:
    values = target.asbuilt.get("to_map")
    return None if values is None else np.array(values).reshape(4, 4)
