import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial import KDTree

from asbuilt import jobs
from asbuilt.formats.clouds import read_cloud, read_mesh
from asbuilt.geometry import mesh as meshes
from asbuilt.geometry.mesh import Mesh, sample_surface
from asbuilt.geometry.polygons import triangulate

SQUARE = "v 0 0 0\nv 0.02 0 0\nv 0.02 0.02 0\nv 0 0.02 0\n"


def area(corners):
    sides = corners[:, 1:] - corners[:, :1]
    return np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("stl", {}),
        ("stl", {"file_type": "stl_ascii"}),
        ("obj", {}),
        ("ply", {}),
        ("ply", {"encoding": "ascii"}),
    ],
)
def test_a_ball_as_another_library_writes_it(tmp_path, suffix, options):
    ball = pytest.importorskip("trimesh").creation.icosphere(2, radius=0.02)
    path = tmp_path / f"ball.{suffix}"
    ball.export(path, **options)
    mesh, cloud, facts = read_mesh(path), read_cloud(path), jobs.info(path)
    np.testing.assert_allclose(mesh.vertices[mesh.faces], ball.triangles, atol=1e-7)
    assert (facts["points"], facts["faces"]) == (162, 320)
    assert np.array_equal(cloud.points[:162], mesh.vertices)
    assert KDTree(cloud.points).query(ball.triangles_center)[0].max() < 0.0005
    assert np.array_equal(cloud.points, read_cloud(path).points)


def test_a_plain_cloud_is_no_mesh(saved):
    assert read_mesh(saved("a.obj", SQUARE)) is None
    assert read_mesh(saved("a.xyz", "1 2 3")) is None


def test_slivers_at_utm_coordinates_leave_no_holes_and_show_a_groove():
    origin = np.array([5e5, 5e6, 100])
    z = np.arange(41) * 0.0005
    y = np.where(np.arange(41) == 20, 0.001, 0)
    vertices = origin + np.vstack([np.column_stack([np.full(41, x), y, z]) for x in (0, 0.5)])
    faces = np.vstack([np.arange(40)[:, None] + step for step in ([0, 1, 41], [1, 42, 41])])
    cloud, face_of = sample_surface(Mesh(vertices, faces))
    samples = cloud.points[82:] - origin
    np.testing.assert_allclose(samples[:, 1], np.interp(samples[:, 2], z, y), atol=1e-8)
    assert np.array_equal(face_of % 40, samples[:, 2] // 0.0005)
    assert (samples[:, 1] > 0.0005).sum() > 1000
    probes = np.random.default_rng(0).uniform([0.001, 0, 0.001], [0.499, 0, 0.009], (2000, 3))
    assert KDTree(samples).query(probes)[0].max() < 0.0003


def test_the_count_is_capped(monkeypatch):
    monkeypatch.setattr(meshes, "MAX_SAMPLES", 50_000)
    cloud, _ = sample_surface(Mesh(np.eye(3) * 1000, np.array([[0, 1, 2]])))
    assert len(cloud) == pytest.approx(50_000, rel=0.02)


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=20), st.booleans())
def test_concave_polygons_keep_their_area(radii, backwards):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) * (-1 if backwards else 1)
    star = np.column_stack([np.cos(angles), angles * 0, np.sin(angles)]) * np.c_[radii]
    expected = np.dot(radii, np.roll(radii, 1)) * np.sin(2 * np.pi / len(radii)) / 2
    places = triangulate(star, np.array([len(star)]), np.arange(len(star)))
    assert area(star[places]) == pytest.approx(expected)


def test_mixed_polygons_and_an_invalid_vertex_in_ply(saved):
    header = (
        b"ply\nformat binary_little_endian 1.0\nelement vertex 5\nproperty float x\n"
        b"property float y\nproperty float z\nelement face 2\n"
        b"property list uchar uchar vertex_index\nproperty uchar flag\nend_header\n"
    )
    vertices = np.float32([[np.nan] * 3, [0, 0, 0], [2, 0, 0], [2, 3, 0], [0, 3, 0]])
    mesh = read_mesh(
        saved("a.ply", header + vertices.tobytes() + bytes([3, 0, 1, 2, 9, 4, 1, 2, 3, 4, 9]))
    )
    assert (len(mesh.vertices), area(mesh.vertices[mesh.faces])) == (4, 6)


def test_vertex_colours_are_blended(saved):
    cloud = read_cloud(
        saved("a.obj", "v 0 0 0 0 0 1\nv 0.02 0 0 1 0 0\nv 0 0.02 0 0 1 0\nf -3 -2 -1\n")
    )
    np.testing.assert_allclose(cloud.colours[:, :2], cloud.points[:, :2] / 0.02 * 255, atol=0.51)


def test_textures_colour_the_samples(saved, tmp_path):
    quarters = np.uint8([[[0, 255, 0], [255, 255, 0]], [[0, 0, 0], [255, 0, 0]]])
    Image.fromarray(quarters).save(tmp_path / "my wall.png")
    saved("a.mtl", "newmtl plain\nKd 1 1 1\nnewmtl wall\nmap_Kd my wall.png\n")
    faces = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl wall\nf 1/1 2/2 3/3 4/4\n"
    cloud = read_cloud(saved("a.obj", "mtllib a.mtl\n" + SQUARE + faces))
    assert np.array_equal(cloud.colours[:, :2], (cloud.points[:, :2] > 0.01) * 255)

    (tmp_path / "inner").mkdir()
    assert read_cloud(saved("inner/b.obj", "mtllib ../a.mtl\n" + SQUARE + faces)).colours is None
