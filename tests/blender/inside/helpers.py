"""Reading the scene and our files back without the extension's own code."""

import importlib
import json
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np

ops = bpy.ops.asbuilt


def ours(module):
    package = "bl_ext.user_default.asbuilt" if bpy.app.binary_path else "asbuilt"
    return importlib.import_module(f"{package}.{module}")


def active():
    return bpy.context.view_layer.objects.active


def settings():
    return bpy.context.scene.asbuilt


def of_kind(kind):
    return [target for target in bpy.context.scene.objects if target.asbuilt.kind == kind]


def select(*targets):
    bpy.context.view_layer.update()
    for target in bpy.context.view_layer.objects:
        target.select_set(target in targets)
    bpy.context.view_layer.objects.active = targets[0]


def values(target, name):
    attribute = target.data.attributes[name]
    field = {"FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color"}.get(attribute.data_type, "value")
    width = {"vector": 3, "color": 4, "value": 1}[field]
    found = np.empty(len(attribute.data) * width, np.int32 if attribute.data_type == "INT" else "f")
    attribute.data.foreach_get(field, found)
    return found.reshape(-1, width).squeeze()


def world(target):
    bpy.context.view_layer.update()
    matrix = np.array(target.matrix_world, float)
    return values(target, "position") @ matrix[:3, :3].T + matrix[:3, 3]


def read_ply(path):
    head, _, body = Path(path).read_bytes().partition(b"end_header\n")
    kinds = {"double": "<f8", "float": "<f4", "int": "<i4", "uchar": "u1"}
    lines = [line.split() for line in head.decode().splitlines() if line.startswith("property")]
    records = np.frombuffer(body, [(name, kinds[kind]) for _, kind, name in lines])
    return np.column_stack([records[axis] for axis in "xyz"]), records


def read_picture(path):
    """Return (h, w, 4) from 0 to 1 as stored, row 0 at the top."""
    image = bpy.data.images.load(str(path))
    image.colorspace_settings.name = "Non-Color"
    return np.array(image.pixels).reshape(image.size[1], image.size[0], 4)[::-1]


def result_of(scan):
    return json.loads(Path(scan.asbuilt.results, "result.json").read_text())


def import_wall(inputs, shown=None):
    if shown:
        settings().shown_millions = shown / 1e6
    ops.import_cloud(filepath=str(inputs / "wall.ply"))
    return active(), np.load(inputs / "wall.npz")


@contextmanager
def refusal(words):
    """Expect an operator to report one sentence with these words."""
    try:
        yield
    except RuntimeError as error:
        message = str(error).strip()
        assert words in message and "\n" not in message and message.endswith("."), message
    else:
        raise AssertionError(f"nothing said: {words}")
