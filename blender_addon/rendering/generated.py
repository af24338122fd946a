"""Rendering the generators' scenes."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import bpy
import mathutils
import numpy as np

from ...errors import InputError
from ...geometry.camera import Camera
from ...synth.scene import Render, Scene, Sun
from .. import compat
from ..scene import lenses, meshes
from ..scene.surfaces import surface
from . import passes


def render_scene(
    scene: Scene, cameras: list[Camera], samples: int, seed: int, folder: Path
) -> list[Render]:
    """Return each camera's picture of `scene`."""
    renders = []
    with staged(scene, samples, seed) as stage:
        for camera in cameras:
            lenses.apply_camera(camera, stage.camera)
            channels = passes.render(stage, camera.width, camera.height, folder)
            renders.append(passes.labelled(channels, transparent=True))
    return renders


@contextmanager
def staged(scene: Scene, samples: int, seed: int) -> Generator[bpy.types.Scene]:
    """Build `scene` in an empty file, and leave the file empty again."""
    if len(scene.parts) > passes.MAX_INDEX:
        raise InputError(f"Cycles can label at most {passes.MAX_INDEX} parts in a scene")
    stage = bpy.context.scene
    passes.configure(stage, samples, seed)
    stage.render.film_transparent = True
    stage.cycles.max_bounces = 4
    stage.cycles.use_light_tree = False  # It only pays with many lights.
    stage.cycles.caustics_reflective = stage.cycles.caustics_refractive = False
    _add_parts(scene)
    for sun in scene.suns:
        add_sun(sun)
    stage.world = bpy.data.worlds.new("Sky")
    compat.node_tree(stage.world).nodes["Background"].inputs[0].default_value = (*scene.ambient, 1)
    stage.camera = link(bpy.data.cameras.new("Camera"))
    yield stage
    data = bpy.data
    kinds = data.objects, data.meshes, data.materials, data.lights, data.cameras, data.worlds
    data.batch_remove([block for kind in kinds for block in kind])


def add_sun(sun: Sun) -> bpy.types.Object:
    light = bpy.data.lights.new("Sun", "SUN")
    peak = max(*sun.colour, 1e-9)
    light.color = [channel / peak for channel in sun.colour]
    light.energy, light.angle = np.pi * peak, sun.softness
    lamp = link(light)
    lamp.rotation_euler = mathutils.Vector(sun.direction).to_track_quat("Z").to_euler()
    return lamp


def link(data: bpy.types.ID) -> bpy.types.Object:
    """Return a new object in the scene."""
    made = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(made)
    return made


def _add_parts(scene: Scene) -> None:
    surfaces = {material: surface(material) for material in {part.material for part in scene.parts}}
    for index, part in enumerate(scene.parts, 1):
        mesh = meshes.fill(bpy.data.meshes.new("Part"), part.vertices, part.faces, part.smooth)
        mesh.materials.append(surfaces[part.material])
        if part.shade is not None:
            meshes.write(mesh, "tint", part.shade - 1.0)
        link(mesh).pass_index = index
