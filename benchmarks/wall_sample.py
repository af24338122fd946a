"""Make the demo's simulated prints: `assets/wall-scan.laz` and `assets/wall-photo.jpg`.

python benchmarks/wall_sample.py
"""

import numpy as np
from simulated_walls import Spec, simulate

from asbuilt.assets import ASSETS
from asbuilt.formats.clouds import write_cloud
from asbuilt.formats.images import write_image
from asbuilt.geometry.camera import Camera, look_along
from asbuilt.geometry.cloud import Cloud
from asbuilt.synth.fast import render_fast
from asbuilt.synth.filaments.wall import WallStyle, build_wall
from asbuilt.synth.scene import Material, Part, Scene, Sun
from asbuilt.synth.shapes import box

GSD_M = 0.0006


def scan() -> Cloud:
    """Return a closed, lobed wall whose 12 mm layers have slumped by 4 %, with two breaks."""
    spec = Spec(270_000, 16, 0.012 * 0.96, 1.2, 0.03, scatter=0.03, plan="lobed", breaks=2)
    return Cloud(simulate(spec, seed=4).points.round(4))


def photo() -> np.ndarray:
    """Return a sound wall of 12 mm layers at 0.6 mm a pixel."""
    x = np.linspace(0, 0.46, 100)
    path = np.column_stack([x, 0.25 * (x - 0.23) ** 2])
    wall = build_wall([[path]] * 18, WallStyle(scatter=0.03, tearing=0.1), np.random.default_rng(1))
    bed = Part(*box((-0.2, -0.06, -0.03), (0.7, 0.2, 0)), Material((0.3, 0.2, 0.1), mottle=0.1))
    sun = Sun(np.array([-0.35, -0.75, 0.56]), (1.5, 1.45, 1.35), 0.3)
    camera = Camera(
        "pinhole", 880, 460, np.array([0.23, -2.015, 0.11]), look_along((0, 1, 0)), 2 / GSD_M
    )
    render = render_fast(Scene([*wall.parts, bed], [sun], (0.3, 0.3, 0.33)), [camera])[0]
    light = np.where(render.part[..., None] < 0, (0.05, 0.06, 0.08), render.light)
    return (255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


if __name__ == "__main__":
    write_cloud(ASSETS / "wall-scan.laz", scan())
    write_image(ASSETS / "wall-photo.jpg", photo())
