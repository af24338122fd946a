"""Blenders to test in, and simulated inputs whose truth is known without our own code."""

import importlib.util
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

INSIDE = Path(__file__).parent / "inside"
UTM = np.array([604_123.456, 5_792_345.678, 71.5])
PITCH, LAYERS = 0.012, 10
PATIENCE_S = 300


@pytest.fixture(scope="session")
def bpy_module():
    if importlib.util.find_spec("bpy") is None:
        pytest.skip('the "blender" extra is not installed')


@pytest.fixture(scope="session")
def application(shared):
    return shared / "tools" / "blender-app"


@pytest.fixture(scope="session")
def blender_environment(tmp_path_factory):
    """Variables that keep Blender out of the user's folders, and name the engine."""
    engine = Path(sys.executable).with_name("asbuilt")
    resources = tmp_path_factory.mktemp("blender-user")
    return os.environ | {"BLENDER_USER_RESOURCES": str(resources), "ASBUILT_ENGINE": str(engine)}


@pytest.fixture(scope="session")
def installed(application, root, blender_environment, tmp_path_factory):
    """Build the zip, install it, and return it with a function that runs that Blender."""

    def run(*arguments, status=0):
        command = [application, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=root, env=blender_environment
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    archive = tmp_path_factory.mktemp("zip") / "asbuilt.zip"
    run("--command", "extension", "build", "--output-filepath", archive)
    run("--command", "extension", "install-file", "--repo", "user_default", "--enable", archive)
    return archive, run


class Blender:
    """A Blender that runs the checks in `inside/`, one at a time."""

    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, text=True, **pipes, **options)

    def check(self, name, inputs, folder):
        print(json.dumps([name, str(inputs), str(folder)]), file=self.process.stdin, flush=True)
        said, watchdog = [], threading.Timer(PATIENCE_S, self.process.kill)
        watchdog.start()
        for line in self.process.stdout:
            said += [] if line.startswith("Fra:") else [line]  # Cycles' progress.
            if line.rstrip().endswith(("CHECK PASSED", "CHECK FAILED")):
                break
        watchdog.cancel()
        text = "".join(said)
        if "CHECK PASSED" not in text or "Traceback" in text:  # Callbacks only print theirs.
            pytest.fail(text, pytrace=False)

    def close(self):
        self.process.communicate(timeout=30)


@pytest.fixture(scope="session")
def in_module(bpy_module, blender_environment):
    blender = Blender([sys.executable, INSIDE / "serve.py"], env=blender_environment)
    yield blender
    blender.close()


@pytest.fixture(scope="session")
def in_application(installed, application, root, blender_environment):
    command = [application, "-b", "--python-exit-code", "1", "-P", INSIDE / "serve.py"]
    blender = Blender(command, cwd=root, env=blender_environment)
    yield blender
    blender.close()


def wall_surface(along, up):
    """Return points of a wall of round beads, turned by 30°, and the layer of each."""
    phase = up / PITCH % 1
    out = 0.004 * np.sqrt(1 - (2 * phase - 1) ** 2) + 0.0005 * np.sin(along * 20 + up * 90)
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    points = np.column_stack([along * cos + out * sin, along * sin - out * cos, up])
    return points, (up // PITCH).astype(int) + 1


def write_ply(path, points, colours=None, faces=()):
    fields = [(axis, "<f8") for axis in "xyz"]
    fields += [(name, "u1") for name in ("red", "green", "blue") if colours is not None]
    columns = [*points.T, *(() if colours is None else colours.T)]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property {'uchar' if kind == 'u1' else 'double'} {name}" for name, kind in fields]
    body = np.rec.fromarrays(columns, dtype=fields).tobytes()
    if len(faces):
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        body += np.rec.fromarrays([[3] * len(faces), faces], dtype="u1,(3,)<i4").tobytes()
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + body)


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A folder with a scanned wall at a UTM site, the same with a break, and as a mesh in mm."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    points, layer = wall_surface(
        rng.uniform(0, 0.3, 80_000), rng.uniform(0, LAYERS * PITCH, 80_000)
    )
    points += rng.normal(0, 0.0001, points.shape) + UTM
    colours = np.column_stack([200 + layer, 60 + layer, 20 + layer]).astype(np.uint8)
    write_ply(folder / "wall.ply", points, colours)
    gap = (layer == 5) & (abs(points[:, 0] - UTM[0] - 0.13) < 0.02)
    write_ply(folder / "broken.ply", points + np.outer(gap, (-0.01, 0.017, 0)))
    np.savez(folder / "wall.npz", points=points, layer=layer, gap=gap)

    along, up = np.meshgrid(np.linspace(0, 0.25, 40), np.arange(LAYERS * 12) * PITCH / 12)
    corner = np.arange(along.size).reshape(along.shape)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack([corner + np.array([0, 1, 41]), corner + np.array([0, 41, 40])])
    write_ply(folder / "mesh.ply", wall_surface(along.ravel(), up.ravel())[0] * 1000, faces=faces)
    return folder


@pytest.fixture(scope="session")
def hall(inputs):
    """Add a hall's model and its simulated scan, in a frame of its own at the UTM site."""
    pytest.importorskip("embreex", reason='the "synth" extra is not installed')
    from asbuilt import jobs
    from asbuilt.formats.clouds import read_cloud, write_cloud
    from asbuilt.synth.steel.hall import Hall

    design = Hall(bays=1, bay=4, span=6, height=3.5)
    jobs.simulate_scan(inputs / "hall", hall=design, step_deg=0.25, swapped=0, turned=0, hidden=0)
    cloud = read_cloud(inputs / "hall/scan.e57")
    cloud = cloud.select((cloud.points[:, 2] > 0.02) | (np.arange(len(cloud)) % 20 == 0))
    write_cloud(inputs / "hall/scan.e57", cloud)  # With less of the floor.
    points = read_cloud(inputs / "hall/scan.e57").points
    cos, sin = np.cos(2.0), np.sin(2.0)
    write_ply(inputs / "hall/site.ply", points @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + UTM)
    np.save(inputs / "hall/points.npy", points)


@pytest.fixture(scope="session")
def pictures(inputs):
    """Add a photo of eight beads, and a section with a void and a stone beside its mask."""
    from PIL import Image

    beads = np.sin(np.pi * (np.arange(320) % 40 + 0.5) / 40) ** 0.5
    grain = np.random.default_rng(0).normal(0, 5, (320, 480))
    Image.fromarray((25 + 170 * beads[:, None] + grain).astype(np.uint8)).save(inputs / "photo.png")
    y, x = np.mgrid[:120, :200]
    mask = np.select([np.hypot(x - 50, y - 30) < 20, x > 150], [2, 1]).astype(np.uint8)
    (inputs / "masks").mkdir()
    Image.fromarray(mask).save(inputs / "masks/slab.png")
    Image.fromarray(120 + 50 * mask).save(inputs / "slab.png")
