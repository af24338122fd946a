"""Importing a large cloud into Blender beside Blender's own PLY importer, and loading its labels.

    python benchmarks/blender_import.py [--points 10000000] [--cpu]

Needs the "blender" extra. The cloud is a simulated wall with colours, as a binary PLY. Each time is
the best of three, from the operator's call until the scene is evaluated, and includes the start of
the engine. Drawing is left out, as there is no window.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

import asbuilt
from asbuilt.formats.clouds import write_cloud, write_labelled_ply
from asbuilt.formats.results import write_result
from asbuilt.geometry.cloud import Cloud

PITCH = 0.012


def write_inputs(folder: Path, count: int) -> None:
    """Write wall.ply, and a result with its true labels and heights."""
    rng = np.random.default_rng(0)
    along, up = rng.uniform(0, 4, count), rng.uniform(0, 2.4, count)
    points = np.column_stack([along, 0.004 * np.abs(np.sin(np.pi * up / PITCH)), up])
    cloud = Cloud(points, rng.integers(100, 200, (count, 3), np.uint8))
    write_cloud(folder / "wall.ply", cloud)
    heights = rng.normal(12, 0.3, count).astype(np.float32)
    write_labelled_ply(folder / "labels/wall.ply", cloud, up // PITCH + 1, height_mm=heights)
    record = {"file": "wall.ply", "path": folder / "wall.ply", "labels": "labels/wall.ply"}
    record |= {"kind": "cloud", "filaments": [], "defects": [], "plan": None, "note": None}
    write_result(folder, "filaments", None, {}, {"inputs": [record]})


def cpu_time() -> float:
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    clock = cpu_time if options.cpu else time.perf_counter

    def timed(operator: Callable[..., object], **arguments: str) -> float:
        start = clock()
        operator(**arguments)
        bpy.context.view_layer.update()
        return clock() - start

    asbuilt.register()
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), options.points)
        wall, runs = str(Path(scratch, "wall.ply")), []
        for _ in range(3):
            bpy.ops.wm.read_homefile(use_empty=True)
            theirs = timed(bpy.ops.wm.ply_import, filepath=wall)
            bpy.ops.wm.read_homefile(use_empty=True)
            ours = timed(bpy.ops.asbuilt.import_cloud, filepath=wall)
            runs.append((theirs, ours, timed(bpy.ops.asbuilt.load_results, directory=scratch)))
            assert bpy.context.object.data.attributes["instance"].data[0].value > 0
    names = "Blender's PLY importer", "Import Scan", "Load Results: labels and heights"
    print(f"\n| {options.points:,} points, Blender {bpy.app.version_string} | Seconds |\n|---|---|")
    for name, seconds in zip(names, np.min(runs, axis=0), strict=True):
        print(f"| {name} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
