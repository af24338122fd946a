import json
import struct
import subprocess
import sys
from dataclasses import replace

import laspy
import numpy as np
import pye57
import pytest
from laspy.vlrs.known import WktCoordinateSystemVlr
from PIL import Image
from scipy.spatial.transform import Rotation

from asbuilt.formats.clouds import (
    WRITABLE_SUFFIXES,
    read_cloud,
    read_point_properties,
    write_cloud,
    write_labelled_ply,
)
from asbuilt.geometry.cloud import Cloud


def assert_close(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("suffix", sorted(WRITABLE_SUFFIXES))
def test_round_trip_at_utm_coordinates(tmp_path, site_cloud, suffix):
    cloud, path = site_cloud(70_000), tmp_path / f"scän 1{suffix.upper()}"
    write_cloud(path, cloud, instance=np.arange(len(cloud)), off_mm=cloud.intensity)
    back = read_cloud(path)
    assert_close(back.points, cloud.points)
    assert np.array_equal(back.colours, cloud.colours)
    assert_close(back.intensity, cloud.intensity, 1e-5)
    if suffix == ".e57":
        assert np.array_equal(back.stations, cloud.stations)
        assert np.array_equal(back.station_index, cloud.station_index)


@pytest.mark.parametrize("suffix", sorted(WRITABLE_SUFFIXES))
def test_bare_and_empty_clouds_keep_their_size(tmp_path, suffix):
    path, points = tmp_path / f"a{suffix}", np.array([[1000.0, 2, 3], [4, 5, 6.5]])
    for unit in (1.0, 0.001, 1200 / 3937):
        write_cloud(path, Cloud(points, unit=unit))
        back = read_cloud(path)
        assert_close(back.in_metres().points, points * unit)
        assert (back.colours, back.intensity, len(back.stations)) == (None, None, 0)
    write_cloud(path, Cloud(points[:0]))
    assert len(read_cloud(path)) == 0


def test_other_libraries_read_what_we_write(tmp_path, site_cloud):
    trimesh = pytest.importorskip("trimesh")
    cloud, ids = site_cloud(), np.arange(300) * 1000
    write_labelled_ply(tmp_path / "a.ply", cloud, ids, seen=ids > 0)
    raw = trimesh.load(tmp_path / "a.ply").metadata["_ply_raw"]["vertex"]["data"]
    assert np.array_equal(raw["y"], cloud.points[:, 1])
    assert np.array_equal(raw["instance"], ids)
    found = read_point_properties(tmp_path / "a.ply", ["instance", "seen", "absent"])
    assert {k: v.tolist() for k, v in found.items()} == {
        "instance": list(ids),
        "seen": list(ids > 0),
    }

    write_cloud(tmp_path / "a.laz", cloud, instance=ids)
    las = laspy.read(tmp_path / "a.laz")
    assert_close(las.xyz, cloud.points)
    assert_close(las.header.mins, cloud.points.min(axis=0))
    assert np.array_equal(las.instance, ids)

    write_cloud(tmp_path / "a.e57", cloud)
    with pye57.E57(str(tmp_path / "a.e57")) as file:
        scan = file.read_scan(1, ignore_missing_fields=True)
        assert_close(scan["cartesianY"], cloud.points[100:, 1])
        assert_close(file.scan_position(1)[0], cloud.stations[1])


def test_e57_poses_and_invalid_points(tmp_path):
    local = np.array([[1.0, 2, 3], [0, 0, 0], [4, 5, 6]])
    data = dict(zip(["cartesianX", "cartesianY", "cartesianZ"], local.T.copy(), strict=True))
    data["cartesianInvalidState"] = np.int8([0, 2, 0])
    turn, shift = Rotation.from_euler("xyz", [0.1, -0.2, 2]), np.array([5e5, 5e6, 20.5])
    with pye57.E57(str(tmp_path / "two.e57"), "w") as file:
        file.write_scan_raw(data)
        file.write_scan_raw(data, rotation=np.roll(turn.as_quat(), 1), translation=shift)
    cloud = read_cloud(tmp_path / "two.e57")
    assert_close(cloud.points, np.vstack([local[::2], turn.apply(local[::2]) + shift]))
    assert_close(cloud.stations, [[0, 0, 0], shift])
    assert cloud.station_index.tolist() == [0, 0, 1, 1]

    for translation in ([0.0, 0, 0], [5e5, 5e6, 0]):  # A merged cloud, and one that is shifted.
        with pye57.E57(str(tmp_path / "merged.e57"), "w") as file:
            file.write_scan_raw(data, translation=np.array(translation))
        assert len(read_cloud(tmp_path / "merged.e57").stations) == 0


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_as_its_reference_library_writes_it(tmp_path, encoding):
    pypcd4 = pytest.importorskip("pypcd4")
    points = np.tile([[1.5, 2, 3], [np.nan, 0, 0], [4, 5, 6]], (40, 1))
    packed = np.tile(np.uint32([0x0A141E, 0, 0xFF8000]), 40)
    kinds = (np.float64, np.float32, np.float32, np.uint32)
    source = pypcd4.PointCloud.from_points([*points.T, packed], ("x", "y", "z", "rgb"), kinds)
    source.save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    cloud = read_cloud(tmp_path / "a.pcd")
    assert cloud.points.tolist() == [[1.5, 2, 3], [4, 5, 6]] * 40
    assert cloud.colours[:2].tolist() == [[10, 20, 30], [255, 128, 0]]


def test_pcd_with_padding_and_a_viewpoint(saved):
    header = (
        b"FIELDS X _ Y Z _ histogram\nSIZE 4 1 4 8 1 2\nTYPE F U F F U I\nCOUNT 1 4 1 1 1 2\n"
        b"WIDTH 1\nHEIGHT 1\nVIEWPOINT 7 8 9 1 0 0 0\nDATA binary\n"
    )
    cloud = read_cloud(saved("a.pcd", header + struct.pack("<f4xfdx2h", 1, 2, 3, 4, 5)))
    assert (cloud.points.tolist(), cloud.stations.tolist()) == ([[1, 2, 3]], [[7, 8, 9]])


def test_big_endian_ply_with_an_element_before_the_vertices(saved):
    header = (
        b"ply\r\nformat binary_big_endian 1.0\r\nelement camera 1\r\nproperty short zoom\r\n"
        b"element vertex 2\r\nproperty float64 z\r\nproperty int x\r\nproperty float y\r\n"
        b"property ushort scalar_Intensity\r\nend_header\r\n"
    )
    cloud = read_cloud(
        saved("a.ply", header + struct.pack(">hdifHdifH", 9, 3, 1, 2, 0, 6, 4, 5, 65535))
    )
    assert (cloud.points.tolist(), cloud.intensity.tolist()) == ([[1, 2, 3], [4, 5, 6]], [0, 1])


def test_single_precision_far_from_the_origin_is_pointed_out(saved, caplog):
    header = b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 2\nDATA binary\n"
    read_cloud(saved("near.pcd", header + struct.pack("<6f", 0, 0, 0, 1, 2, 3)))
    assert not caplog.text
    read_cloud(saved("far.pcd", header + struct.pack("<6f", 5e5, 5e6, 0, 5e5, 5e6 + 2, 3)))
    assert "steps of 0.5" in caplog.text


def test_normals_in_pts_are_not_colour(saved):
    assert read_cloud(saved("a.pts", "2\n1 2 3 0 0 1\n4 5 6 0.6 -0.8 0\n")).colours is None


def test_several_scans_in_pts_and_ptx(saved):
    cloud = read_cloud(saved("a.pts", "1\n1 2 3 -2048 9 8 7\n\n2\n4 5 6 0 1 2 3\n7 8 9 2047 4 5 6"))
    assert cloud.points.ravel().tolist() == list(range(1, 10))
    assert_close(cloud.intensity, [0, 0.5, 1], 1e-3)

    scan = (
        "1\n2\n{0}\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n{0} 1\n0 0 0 0.5\n1 2 3 0.2\n"
    )
    cloud = read_cloud(saved("a.ptx", scan.format("10 20 30") + scan.format("40 50 60")))
    assert cloud.points.tolist() == [[8, 21, 33], [38, 51, 63]]
    assert cloud.stations[cloud.station_index].tolist() == [[10, 20, 30], [40, 50, 60]]


def test_las_coordinate_systems(tmp_path, refusal):
    def save(wkt):
        las = laspy.create(point_format=6, file_version="1.4")
        las.x, las.y, las.z = [[11.5], [48.25], [500.0]]
        las.vlrs.append(WktCoordinateSystemVlr(wkt))
        las.write(tmp_path / "a.las")
        return tmp_path / "a.las"

    degrees = 'GEOGCS["WGS 84",UNIT["degree",0.0174532925199433]]'
    feet = f'PROJCS["Plane",{degrees},UNIT["foot",0.3048]]'
    assert read_cloud(save(feet)).unit == 0.3048
    assert "latitude" in refusal(save(degrees))
    assert "another unit" in refusal(save(f'COMPD_CS["",{feet},VERT_CS["",UNIT["metre",1]]]'))


def test_info_command(tmp_path, asbuilt, site_cloud):
    cloud = replace(site_cloud(), intensity=None)
    write_cloud(tmp_path / "a.e57", cloud)
    facts = json.loads(asbuilt("info", tmp_path / "a.e57", "--json").stdout)
    assert (facts["points"], facts["colour"], facts["intensity"]) == (300, True, False)
    assert_close([facts["min"], facts["max"]], [cloud.points.min(0), cloud.points.max(0)])
    assert "Cloud of 300 points, with colour" in asbuilt("info", tmp_path / "a.e57").stdout
    Image.new("RGB", (30, 20)).save(tmp_path / "a.JPG")
    assert "30 x 20 px" in asbuilt("info", tmp_path / "a.JPG").stdout
    assert asbuilt("info", tmp_path / "absent.las", status=2).stderr.count("\n") == 1


def test_a_small_file_loads_no_heavy_library(saved):
    code = (
        "import sys; from asbuilt import jobs; jobs.info(sys.argv[1]);"
        "print({'numba', 'scipy', 'laspy', 'pye57', 'cv2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, saved("a.xyz", "1 2 3\n")]
    assert subprocess.check_output(command, text=True).strip() == "set()"
