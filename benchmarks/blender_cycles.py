"""What labels add to a Cycles image, and the memory of a long run.

    python benchmarks/blender_cycles.py labels [--count 4] [--size 512]
    python benchmarks/blender_cycles.py memory [--count 500] [--size 64]

Needs the "blender" extra, and for `memory` Linux. `labels` renders each random wall to a plain PNG,
and with the passes, mask and polygons that a dataset has. It counts CPU time, and leaves out the
building of the scene, which both share.
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from asbuilt import jobs, progress
from asbuilt.formats.datasets import Sample, encode_sample, renumber, write_files
from asbuilt.geometry.camera import Camera
from asbuilt.synth.cycles import SAMPLES
from asbuilt.synth.filaments.samples import filament_samples
from asbuilt.synth.scene import Render, Scene


def labels(folder: Path, count: int, size: int) -> None:
    import bpy

    from asbuilt.blender_addon import compat
    from asbuilt.blender_addon.rendering import generated, passes
    from asbuilt.blender_addon.scene import lenses

    times = []

    def both_ways(scene: Scene, cameras: list[Camera]) -> list[Render]:
        with generated.staged(scene, SAMPLES, 0) as stage:
            lenses.apply_camera(cameras[0], stage.camera)
            passes.render(stage, 8, 8, folder)  # Builds the scene.
            start = time.process_time()
            render = passes.labelled(passes.render(stage, size, size, folder), transparent=True)
            mask, present = renumber(render.per_pixel([part.instance for part in scene.parts]))
            image = (255 * render.light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
            write_files(
                folder, encode_sample("train", "a", Sample(image, mask, [0] * len(present)))
            )
            middle = time.process_time()
            layer = bpy.context.view_layer
            layer.use_pass_z = layer.use_pass_object_index = False
            compat.use_png(stage.render.image_settings)
            stage.view_settings.view_transform = "Standard"
            stage.render.filepath = str(folder / "plain.png")
            bpy.ops.render.render(write_still=True)
            times.append((time.process_time() - middle, middle - start))
        return [render]

    bpy.ops.wm.read_factory_settings(use_empty=True)
    for index in range(count):
        filament_samples(np.random.default_rng([0, index]), 1, size, both_ways)
    plain, labelled = np.mean(times, axis=0)
    print(f"Plain {plain:.2f} s, labelled {labelled:.2f} s: {labelled / plain - 1:+.1%}")


def memory(folder: Path, count: int, size: int) -> None:
    def megabytes(process: str) -> float:
        status = Path("/proc", process, "status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    own, rows = str(os.getpid()), []

    def note(step: str, fraction: float | None) -> None:
        if fraction and step == "Generating samples":
            (blender,) = Path(f"/proc/{own}/task/{own}/children").read_text().split()
            rows.append((megabytes(blender), megabytes(own)))

    with progress.listening(note):
        jobs.synth_filaments(folder / "set", count, renderer="cycles", size=size)
    for number, fifth in enumerate(np.array_split(rows, 5), 1):
        blender, engine = np.median(fifth, axis=0)
        print(f"Fifth {number}: Blender {blender:.0f} MB, engine {engine:.0f} MB (medians)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=("labels", "memory"))
    parser.add_argument("--count", type=int)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    run, count, size = {"labels": (labels, 4, 512), "memory": (memory, 500, 64)}[options.what]
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), options.count or count, options.size or size)
