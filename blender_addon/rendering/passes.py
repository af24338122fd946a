"""One Cycles render that gives light, object index and depth together.

Cycles sends each pixel's first sample through its centre and takes index and depth from that
sample alone, so the labels are exact and need no render of their own.
"""

import struct
from functools import cache
from pathlib import Path

import bpy
import numpy as np

from ...synth.scene import Render
from .. import compat

MAX_INDEX = 32767  # Of `Object.pass_index`.
Channels = dict[str, np.ndarray]  # Each (h, w) channel of a render, by a name such as "Depth.Z".


@cache
def choose_device() -> str:
    """Enable the GPUs of the best back end that has any, and return what will render."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built = [entry[0] for entry in preferences.get_device_types(bpy.context)]
    for kind in ("OPTIX", "CUDA", "METAL", "HIP", "ONEAPI"):
        devices = preferences.get_devices_for_type(kind) if kind in built else []
        if names := [device.name for device in devices if device.type == kind]:
            preferences.compute_device_type = kind
            for device in devices:
                device.use = device.type == kind
            return f"{', '.join(names)} ({kind})"
    return "CPU"


def configure(scene: bpy.types.Scene, samples: int, seed: int) -> None:
    """Set everything that the labels depend on."""
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    cycles.device = "CPU" if choose_device() == "CPU" else "GPU"
    cycles.samples, cycles.seed = samples, seed % 2**31
    cycles.use_sample_subset = False
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    render.resolution_percentage = 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    render.use_border = render.use_motion_blur = render.use_multiview = False
    render.use_compositing = render.use_sequencer = render.use_stamp = False
    render.use_persistent_data = True
    compat.use_multilayer_exr(render.image_settings)
    for layer in scene.view_layers:
        layer.use = layer == bpy.context.view_layer
        layer.samples, layer.pass_alpha_threshold = 0, 0.5
        layer.use_pass_combined = layer.use_pass_z = layer.use_pass_object_index = True


def render(scene: bpy.types.Scene, width: int, height: int, folder: Path) -> Channels:
    """Render the scene's camera."""
    path = folder / "passes.exr"
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    passes = _read_passes(path, width, height)
    path.unlink()
    return passes


def labelled(passes: Channels, transparent: bool) -> Render:
    """Return light, depth and labels. `Render.part` is each object's `pass_index` less one."""
    light = np.dstack([passes[f"Combined.{channel}"] for channel in "RGB"])
    depth = passes[compat.DEPTH_PASS]
    hit = (depth > 0) & (depth < 1e9)
    if transparent:  # Else edges would be darkened by the black behind them.
        light *= (hit / passes["Combined.A"].clip(1e-6))[..., None]
    part = passes[compat.INDEX_PASS].astype(np.int32) - 1
    return Render(light, part, np.where(hit, depth, np.float32(np.inf)))


def normals(passes: Channels) -> np.ndarray:
    """Return (h, w, 3) unit shading normals, averaged over each pixel; 0 where there is none."""
    mean = np.dstack([passes[f"Normal.{axis}"] for axis in "XYZ"])
    return mean / np.linalg.norm(mean, axis=2, keepdims=True).clip(1e-9)


def save_picture(scene: bpy.types.Scene, path: Path) -> None:
    """Write the last render as a PNG, through the scene's view transform."""
    compat.use_png(scene.render.image_settings)
    bpy.data.images["Render Result"].save_render(str(path), scene=scene)


def _read_passes(path: Path, width: int, height: int) -> Channels:
    """Return the (h, w) channels of the uncompressed float EXR that `configure` asks for.

    Blender's Python has no access to passes, and not every build has OpenImageIO.
    """
    content = path.read_bytes()
    key = b"channels\0chlist\0"
    at = content.index(key) + len(key) + 4
    names = []
    while content[at]:
        end = content.index(0, at)
        assert struct.unpack_from("<i", content, end + 1) == (2,), "not a 32-bit float channel"
        names.append(".".join(content[at:end].decode().split(".")[-2:]))
        at = end + 17
    line = np.dtype([("y", "<i4"), ("size", "<i4"), ("values", "<f4", (len(names), width))])
    lines = np.frombuffer(content, line, height, len(content) - height * line.itemsize)
    assert (lines["y"] == np.arange(height)).all(), "not one scan line per block"
    return {name: lines["values"][:, index] for index, name in enumerate(names)}
