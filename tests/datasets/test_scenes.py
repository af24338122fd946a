"""Walls and the fast renderer, against geometry that is worked out here."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.datasets import open_dataset
from asbuilt.formats.images import read_mask
from asbuilt.formats.toolpaths import read_toolpath
from asbuilt.geometry.camera import Camera, look_along
from asbuilt.synth.filaments.toolpaths import toolpath_wall
from asbuilt.synth.filaments.wall import WallStyle, build_wall
from asbuilt.synth.photo import defocus
from asbuilt.synth.scene import Material, Part, Scene, Sun
from asbuilt.synth.shapes import box

pytest.importorskip("embreex")
from asbuilt.synth.fast import render_fast

EVEN = WallStyle(pitch=0.01, scatter=0, wobble=0, sway=0, lumps=0, variety=0)
LINE = np.array([[0, 0], [0.2, 0]])


def front(size, scale, height):
    return Camera(
        "orthographic", size, size, np.array([0.1, -1, height]), look_along((0, 1, 0)), scale
    )


def helix_file(path, turns=4):
    angle = np.linspace(0, 2 * np.pi * turns, 90 * turns + 1)
    points = np.column_stack([100 * np.cos(angle), 100 * np.sin(angle), 10 + angle / np.pi * 5])
    np.savetxt(path, points, "%.4f", ",", header="x,y,z", comments="")
    return path


def test_each_pixel_has_the_layer_at_its_height():
    wall = build_wall([[LINE]] * 6, EVEN, np.random.default_rng(0))
    (render,) = render_fast(Scene(wall.parts), [front(80, 1000, 0.04)])
    ids = render.per_pixel([part.instance for part in wall.parts])
    assert ids[:, 40].tolist() == [0] * 20 + np.repeat([6, 5, 4, 3, 2, 1], 10).tolist()
    assert render.depth[75, 40] == pytest.approx(1 - 0.015, abs=2e-4)  # Half of its width.


@given(st.integers(0, 1000))
def test_the_true_heights_are_those_that_show(seed):
    wall = build_wall([[LINE]] * 4, replace(EVEN, scatter=0.2), np.random.default_rng(seed))
    camera = replace(front(1, 10_000, 0.04), height=800)
    (render,) = render_fast(Scene(wall.parts), [camera])
    assert np.bincount(render.part[render.part >= 0]) / 10_000 == pytest.approx(
        wall.heights, abs=2e-4
    )


@pytest.mark.parametrize("zoom", [1, 8])
def test_light_follows_lambert_and_casts_shadows(zoom):
    matt = Material((0.5, 0.5, 0.5), roughness=1.0)
    parts = [Part(*box((-2, -2, -1), (2, 2, 0)), matt), Part(*box((0, -2, 0), (0.1, 2, 0.5)), matt)]
    sun = Sun(np.array([0.6, 0, 0.8]), softness=0.0)
    camera = Camera(
        "orthographic",
        64 * zoom,
        64 * zoom,
        np.array([0, 0, 3.0]),
        look_along((0, 0, -1), (0, 1, 0)),
        32 * zoom,
    )
    light = render_fast(Scene(parts, [sun], (0, 0, 0)), [camera])[0].light[32, ::zoom, 0]
    assert light[[5, 16, 50]] == pytest.approx(0.5 * 0.8, abs=0.012)
    assert light[23:30].max() < 0.01  # The shadow is 0.375 m long: columns 20 to 31.


def test_a_helix_is_one_bead_that_rises_a_layer_in_each_turn(tmp_path):
    toolpath = read_toolpath(helix_file(tmp_path / "helix.csv"))
    style = replace(EVEN, wobble=0.1, sway=0.1, scatter=0.05)
    turns = [
        part.vertices.reshape(-1, 22, 3)
        for part in toolpath_wall(toolpath, style, np.random.default_rng(0)).parts
    ]
    assert len(turns) == 4
    for lower, upper in pairwise(turns[1:]):
        assert lower[-1, :, 2] == pytest.approx(upper[0, :, 2], abs=3e-4)
        assert lower[-1, :, 2].mean() - lower[0, :, 2].mean() == pytest.approx(0.01, abs=0.003)
        assert lower[:-20, :, 2].max(axis=1) == pytest.approx(
            upper[:-20, :, 2].min(axis=1), abs=1e-5
        )


def test_a_wall_follows_its_g_code(shared):
    toolpath = read_toolpath(shared / "data/toolpaths/cube.gcode")
    toolpath = replace(toolpath, layers=toolpath.layers[1:])
    style = replace(EVEN, pitch=toolpath.pitch, width=2.0, resolution=3.0)
    wall = toolpath_wall(toolpath, style, np.random.default_rng(0))
    assert wall.heights == pytest.approx(0.0075)
    corners = np.vstack([path[:, :2] for layer in toolpath.layers for path in layer.paths])
    surface = KDTree(np.vstack([part.vertices[:, :2] for part in wall.parts]))
    assert surface.query(corners)[0].max() < 0.0075


@pytest.mark.parametrize("kind", ["helix", "square"])
def test_a_set_from_a_toolpath_has_its_layer_height(tmp_path, kind):
    path = helix_file(tmp_path / "plan.csv", 8)
    if kind == "square":
        ring = [(0, 0), (300, 0), (300, 300), (0, 300), (0, 0)]
        path.write_text("".join(f"{x};{y};{z}\n" for z in range(10, 90, 10) for x, y in ring))
    recipe = tmp_path / "even.toml"
    recipe.write_text(
        "scan.share = 0\nscene.printing_chance = 0\n"
        "wall = {layers = 8, scatter = 0, high_start_chance = 0}\n"
        "camera = {turn_deg = 0, tilt_deg = 0, layers_in_frame = 6, distance = 5}\n"
    )
    jobs.synth_filaments(tmp_path / "set", 3, size=96, toolpaths=path, recipe=recipe)
    for _, files in open_dataset(tmp_path / "set").samples():
        rows = np.bincount(read_mask(files.mask)[:, 48])[2:-1]
        assert np.median(rows) * files.mm_per_px() == pytest.approx(10, abs=1.5)


def test_a_table_of_heights_is_no_wall(tmp_path):
    (tmp_path / "plan.csv").write_text("z\n10\n20\n30\n")
    with pytest.raises(InputError, match="only heights"):
        jobs.synth_filaments(tmp_path / "set", 1, toolpaths=tmp_path / "plan.csv")


def test_depth_of_field_spares_what_is_in_focus():
    light = np.random.default_rng(0).random((40, 60, 3), np.float32)
    offset = np.tile(np.repeat(np.float32([0, 0.2, 1]), 20), (40, 1))
    sharp, near, far = np.split(defocus(light, offset, offset >= 0, 3), 3, axis=1)
    assert np.array_equal(sharp, light[:, :20])
    assert far.std() < near.std() / 2 < sharp.std() / 2
