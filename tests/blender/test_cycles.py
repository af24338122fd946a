"""Cycles against our own camera model and against geometry worked out by hand."""

from itertools import pairwise

import numpy as np
import pytest

from asbuilt.geometry.camera import Camera, look_along
from asbuilt.synth import cycles
from asbuilt.synth.scene import Material, Part, Scene, Sun

QUAD = np.array([[0, 1, 2], [0, 2, 3]])
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@pytest.fixture(scope="module", params=["module", "application"], autouse=True)
def blender(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("ASBUILT_BLENDER", raising=False)
        if request.param == "module":
            request.getfixturevalue("bpy_module")
        else:
            patch.setenv("ASBUILT_BLENDER", str(request.getfixturevalue("application")))
        cycles.close_blender()
        yield
        cycles.close_blender()


def oblique_camera(lens, width, height):
    position = np.array([0.7, -2.0, 0.9])
    rotation = look_along(-position, up=(0.2, 0, 1))
    scale = 130.0 if lens == "pinhole" else 55.0
    return Camera(lens, width, height, position, rotation, scale, shift=(4.3, -7.6))


@pytest.mark.parametrize("lens", ["pinhole", "orthographic"])
@pytest.mark.parametrize("size", [(96, 64), (64, 96)], ids=["landscape", "portrait"])
def test_markers_land_where_our_camera_projects_them(lens, size):
    camera = oblique_camera(lens, *size)
    markers = np.array([[0.2, 0.1, 0.25], [-0.3, -0.1, -0.2], [0.25, 0.0, -0.3]])
    # Each marker is a square that faces the camera and fades from its centre to its edge.
    fan = np.array([[4, side, (side + 1) % 4] for side in range(4)])
    square = np.vstack([CORNERS, [0, 0]]) * 0.1 @ camera.rotation[:2]
    shade = np.array([0.0, 0, 0, 0, 1])
    white, black = Material((1, 1, 1), 1.0), Material((0, 0, 0), 1.0)
    parts = [Part(marker + square, fan, white, shade=shade) for marker in markers]
    parts.append(Part((CORNERS * 3 @ camera.rotation[:2]) + camera.rotation[2], QUAD, black))
    sun = Sun(-camera.rotation[2], softness=0.0)
    (render,) = cycles.render_cycles(Scene(parts, [sun], (0, 0, 0)), [camera], samples=32)

    y, x = np.mgrid[: size[1], : size[0]] + 0.5
    for expected in camera.project(markers)[0]:
        near = np.maximum(abs(x - expected[0]), abs(y - expected[1])) < 9
        weight = (render.light[..., 0] - 0.1).clip(0) * near
        found = np.array([(weight * x).sum(), (weight * y).sum()]) / weight.sum()
        print("marker error, px:", np.linalg.norm(found - expected))
        assert np.linalg.norm(found - expected) < 0.1


@pytest.mark.parametrize("lens", ["pinhole", "orthographic"])
def test_parts_and_depth_are_those_of_the_pixel_centres(lens):
    camera = oblique_camera(lens, 80, 60)
    edges = np.linspace(-0.4, 0.4, 41)  # Strips about one pixel high, in the plane y = 0.
    strips = [
        Part(np.array([[-0.5, 0, low], [0.5, 0, low], [0.5, 0, high], [-0.5, 0, high]]), QUAD)
        for low, high in pairwise(edges)
    ]
    (render,) = cycles.render_cycles(Scene(strips), [camera], samples=4)

    origins, directions = camera.rays()
    depth = -origins[:, 1] / directions[:, 1]
    x, _, z = (origins + directions * depth[:, None]).T
    hit = (abs(x) < 0.5) & (abs(z) < 0.4)
    expected = np.where(hit, np.digitize(z, edges) - 1, -1)
    clear = (abs(z[:, None] - edges).min(axis=1) > 1e-4) & (abs(abs(x) - 0.5) > 1e-4)
    assert hit.sum() > 1500
    assert (render.part.ravel() == expected)[clear].all()
    assert abs(render.depth.ravel() - depth)[hit & clear].max() < 2e-5
    assert np.isinf(render.depth[render.part < 0]).all()
    assert not render.light[render.part < 0].any()


def test_a_sun_lights_a_facing_surface_with_its_colour_and_scenes_do_not_linger():
    camera = Camera("orthographic", 16, 16, np.array([0, 0, 2.0]), look_along((0, 0, -1)), 16.0)
    floor = np.column_stack([CORNERS, np.zeros(4)])
    sun = Sun(np.array([0, 0, 1.0]), (2.0, 1.0, 0.5))
    cycles.render_cycles(Scene([Part(floor + np.array([0, 0, 1]), QUAD)], [sun]), [camera])
    scene = Scene([Part(floor, QUAD, Material((0.5, 0.5, 0.5), 1.0))], [sun], (0, 0, 0))
    first, second = cycles.render_cycles(scene, [camera, camera.moved((0, 0, 1))])
    assert first.light.mean(axis=(0, 1)) == pytest.approx([1.0, 0.5, 0.25], rel=0.05)
    assert (first.depth.mean(), second.depth.mean()) == pytest.approx((2, 3))
    assert cycles.cycles_device()
