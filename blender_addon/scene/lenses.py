"""Our cameras as Blender's, and back."""

import bpy
import mathutils
import numpy as np

from ...errors import InputError
from ...geometry.camera import Camera

_FLIP = np.array([1.0, -1.0, -1.0])  # Blender's cameras look along −z, with y up.


def apply_camera(camera: Camera, target: bpy.types.Object) -> None:
    """Make a camera object see what `camera` does, when rendered at that camera's size."""
    data = target.data
    data.sensor_fit = "HORIZONTAL"
    if camera.lens == "pinhole":
        data.type = "PERSP"
        data.lens = camera.scale * data.sensor_width / camera.width
    else:
        data.type = "ORTHO"
        data.ortho_scale = camera.width / camera.scale
    data.shift_x, data.shift_y = -camera.shift[0] / camera.width, camera.shift[1] / camera.width
    data.clip_start, data.clip_end = camera.near, camera.far
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = camera.rotation.T * _FLIP, camera.position
    target.matrix_basis = mathutils.Matrix(pose.tolist())


def read_camera(source: bpy.types.Object, pose: np.ndarray, width: int, height: int) -> Camera:
    """Return what a camera object sees at this size, when its (4, 4) matrix is `pose`."""
    data = source.data
    if data.type not in ("PERSP", "ORTHO"):
        raise InputError(f"{source.name} is neither a perspective nor an orthographic camera")
    span = {"HORIZONTAL": width, "VERTICAL": height, "AUTO": max(width, height)}[data.sensor_fit]
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    left, _, right = np.linalg.svd(pose[:3, :3])  # Blender ignores a camera's scale.
    return Camera(
        lens="pinhole" if data.type == "PERSP" else "orthographic",
        width=width,
        height=height,
        position=pose[:3, 3].copy(),
        rotation=(left @ right * _FLIP).T,
        scale=span * (data.lens / sensor if data.type == "PERSP" else 1 / data.ortho_scale),
        shift=(-data.shift_x * span, data.shift_y * span),
        near=data.clip_start,
        far=data.clip_end,
    )
