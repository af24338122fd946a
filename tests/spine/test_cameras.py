"""Cameras, projection and tiling against formulas."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asbuilt.geometry import projection
from asbuilt.geometry.camera import Camera, look_along
from asbuilt.geometry.cloud import Cloud
from asbuilt.geometry.colouring import plane_distance
from asbuilt.geometry.homography import stretch, transform
from asbuilt.geometry.placement import place_cameras
from asbuilt.geometry.projection import point_spacing, project
from asbuilt.infer.tiling import blend_windows

UTM = np.array([604_321.5, 5_792_468.25, 83.0])
seeds = st.integers(0, 2**31)


def sheet(y, count=40_000, seed=0):
    """Return random points on an upright 0.3 × 0.2 m rectangle."""
    return np.random.default_rng(seed).random((count, 3)) * (0.3, 0, 0.2) + (0, y, 0)


@given(seeds)
def test_pinhole_agrees_with_opencv(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(
        "pinhole", 640, 480, rng.normal(size=3), look_along(rng.normal(size=3)), 900, (7, -3)
    )
    points = camera.position + (rng.normal(size=(20, 3)) + np.array([0, 0, 6])) @ camera.rotation
    lens = np.array([[900.0, 0, 327], [0, 900, 237], [0, 0, 1]])
    turn, shift = cv2.Rodrigues(camera.rotation)[0], -camera.rotation @ camera.position
    expected = cv2.projectPoints(points, turn, shift, lens, None)[0].reshape(-1, 2)
    np.testing.assert_allclose(camera.project(points)[0], expected, atol=1e-4)


@given(seeds, st.sampled_from(["pinhole", "orthographic"]))
def test_pixels_lead_back_to_the_points_at_a_map_site(seed, lens):
    rng = np.random.default_rng(seed)
    camera = Camera(lens, 480, 640, UTM, look_along(rng.normal(size=3)), 2000)
    camera = Camera.from_json(camera.to_json())
    points = UTM + (rng.normal(size=(20, 3)) + np.array([0, 0, 8])) @ camera.rotation
    assert np.abs(camera.unproject(*camera.project(points)) - points).max() < 1e-6


@given(st.integers(0, 360), st.sampled_from(["pinhole", "orthographic"]))
def test_a_placed_camera_faces_the_wall_at_the_gsd(degrees, lens):
    turn = cv2.Rodrigues(np.radians([0, 0, degrees]))[0]
    points = sheet(0, 3000) @ turn.T + UTM
    camera = place_cameras(Cloud(points), 0.002, "front", lens)["front"]
    pixels = camera.project(points)[0]
    np.testing.assert_allclose(np.ptp(pixels, axis=0), (150, 100), rtol=0.01)
    assert ((pixels > 0) & (pixels < (camera.width, camera.height))).all()


def test_hidden_points_get_no_label_and_all_visible_ones_do():
    points = np.vstack([sheet(0), sheet(0.04, seed=1)]) + UTM
    camera = Camera(
        "orthographic", 120, 80, UTM + np.array([0.15, -1, 0.1]), look_along((0, 1, 0)), 400
    )
    view = project(points, camera, point_spacing(points))
    labels = view.to_points(np.ones((80, 120), np.uint16))
    assert labels[:40_000].all()  # Four times as many points as pixels.
    assert not labels[40_000:].any()
    np.testing.assert_allclose(view.depth, 1, atol=1e-5)


@pytest.mark.parametrize("lens", ["pinhole", "orthographic"])
def test_the_compiled_depth_buffer_is_the_plain_one(monkeypatch, lens):
    points = np.random.default_rng(0).normal(size=(30_000, 3)) + UTM
    camera = Camera(lens, 64, 48, UTM - (0, 2, 0), look_along((0.1, 1, 0)), 30, far=3)
    plain = projection.nearest_points(points, camera)
    monkeypatch.setattr(projection, "_WORTH_COMPILED", 0)
    for found, expected in zip(projection.nearest_points(points, camera), plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_distance_to_the_plane_ignores_a_bump():
    points = sheet(0)
    points[np.hypot(points[:, 0] - 0.15, points[:, 2] - 0.1) < 0.03, 1] = -0.005
    camera = Camera("orthographic", 120, 80, np.array([0.15, -1, 0.1]), look_along((0, 1, 0)), 400)
    distance = plane_distance(project(points, camera, 0.0012), points)
    np.testing.assert_allclose([distance[40, 60], distance[10, 10]], [0.005, 0], atol=1e-6)


def test_spacing_of_random_points():
    assert point_spacing(sheet(0, 240_000)) == pytest.approx(0.0005, rel=0.1)


@given(st.integers(1, 1500), st.integers(1, 700))
def test_blended_windows_give_back_the_image(width, height):
    image = np.random.default_rng(0).integers(0, 255, (height, width, 3), np.uint8)
    maps = blend_windows(lambda window: window.transpose(2, 0, 1).astype(np.float32), image)
    assert np.abs(maps - image.transpose(2, 0, 1)).max() < 1e-3


@given(seeds)
def test_stretch_is_the_distance_between_mapped_lines(seed):
    rng = np.random.default_rng(seed)
    matrix = np.eye(3) + rng.normal(size=(3, 3)) * [[0.2, 0.2, 9], [0.2, 0.2, 9], [1e-4, 1e-4, 0]]
    point, slope = rng.uniform(0, 300, (1, 2)), rng.normal(size=1)
    along = np.array([1, slope[0]]) / np.hypot(1, slope[0])
    here, ahead, beside = transform(
        matrix, point + 0.01 * np.array([(0, 0), along, along[::-1] * (-1, 1)])
    )
    length = np.linalg.norm(ahead - here)
    width = abs(np.linalg.det([ahead - here, beside - here])) / length
    np.testing.assert_allclose(
        np.ravel(stretch(matrix, point, slope)), [100 * length, 100 * width], rtol=1e-3
    )
