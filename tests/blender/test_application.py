"""The zip, the command line of the real application, and the demo's .blend."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

SCENE = """
import bpy, sys
wall, path = sys.argv[-2:]
bpy.ops.asbuilt.import_cloud(filepath=wall)
bpy.context.scene.asbuilt.gsd, bpy.context.scene.asbuilt.samples = 3, 1
bpy.ops.asbuilt.place_cameras()
bpy.data.objects["wall view 1"].asbuilt.pixels = 96, 48
bpy.context.collection.objects.link(own := bpy.data.objects["wall view 1"].copy())
own.parent, own.location = None, own.location + bpy.context.object.location
bpy.ops.mesh.primitive_cube_add(size=0.05, location=bpy.context.object.location)
bpy.context.collection.asbuilt.labelled = True
bpy.ops.wm.save_as_mainfile(filepath=path)
"""
SHOWN = """
import bpy, json, os, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
meshes = {o.name: list(o.data.attributes.keys()) for o in bpy.data.objects if o.type == "MESH"}
print("SHOWN", json.dumps([bpy.context.view_layer.objects.active.name, meshes]), flush=True)
os._exit(0)
"""


def test_the_zip_is_valid_and_loads_without_policy_warnings(installed):
    archive, run = installed
    assert "Success" in run("--command", "extension", "validate", archive)
    names = zipfile.ZipFile(archive).namelist()
    assert {"pyproject.toml", "assets/filaments.onnx"} <= set(names)
    assert not [name for name in names if name.startswith(("tests/", "docs/", "."))]
    script = "import addon_utils; print('WARNINGS', addon_utils._extensions_warnings_get())"
    said = run("-b", "--python-exit-code", "1", "--python-expr", script)
    assert "WARNINGS {}" in said and "Traceback" not in said


def test_the_command_line_uses_the_scene(installed, inputs, tmp_path):
    run, blend = installed[1], tmp_path / "scene.blend"
    run("-b", "--python-exit-code", "1", "--python-expr", SCENE, "--", inputs / "wall.ply", blend)

    run("-b", blend, "-c", "asbuilt", "project", "-o", tmp_path / "views")
    assert {Image.open(path).size for path in tmp_path.glob("views/views/*.png")} == {(96, 48)}

    options = ["-n", 2, "--size", 96, "--extras", "all", "-o", tmp_path / "set"]
    assert "rendered on" in run("-b", blend, "-c", "asbuilt", "synth", "scene", *options)
    mask = np.array(Image.open(tmp_path / "set/masks/train/000000-0.png"))
    assert mask.shape == (48, 96) and np.ptp(np.argwhere(mask)[:, 0]) in (11, 12)  # 4 mm a pixel.
    normals = np.load(tmp_path / "set/normals/train/000000-0.npy")
    assert np.median(normals[mask > 0, 2]) == pytest.approx(-np.cos(np.radians(30)), abs=0.02)
    assert np.isfinite(np.load(tmp_path / "set/depth/train/000000-0.npy")[mask > 0]).all()

    said = run("-b", blend, "-c", "asbuilt", "synth", "scene", "-o", tmp_path, status=2)
    assert "--count" in said and "Traceback" not in said


def test_without_a_scene_the_sets_are_random_and_from_cycles(installed, tmp_path):
    said = installed[1](
        "-b", "-c", "asbuilt", "synth", "filaments", "-n", 1, "--size", 48, "-o", tmp_path / "set"
    )
    assert "Cycles rendered on" in said and len(list(tmp_path.glob("set/masks/*/*.png"))) == 1


def test_the_demo_file_opens_labelled_without_the_extension(bpy_module, inputs, pictures, tmp_path):
    from asbuilt import jobs
    from asbuilt.jobs.blender.demo_file import save_blend

    jobs.filaments([inputs / "wall.ply"], tmp_path / "a")
    jobs.micrographs([inputs / "slab.png"], tmp_path / "b", masks=inputs / "masks")
    save_blend([tmp_path / "b", tmp_path / "a"], tmp_path / "demo.blend")
    command = [sys.executable, "-c", SHOWN, tmp_path / "demo.blend"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    active, meshes = json.loads(said.partition("SHOWN")[2].splitlines()[0])
    assert active == "wall" and {"instance", "display"} <= set(meshes["wall"])
    assert {"phase", "display"} <= set(meshes["slab"])
