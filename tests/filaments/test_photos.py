"""Photos: simulated ones with known heights, and the real ones with painted grooves."""

import csv
import json
import subprocess
import sys

import cv2
import ifcopenshell
import ifcopenshell.api
import ifcopenshell.util.element
import numpy as np
import pytest
from PIL import Image
from simulated_photos import shade_wall, stick_marker, view_from

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.geometry.homography import transform

GSD = 0.4
HEIGHTS = np.random.default_rng(0).normal(30, 1.2, 16).round(1)


@pytest.fixture(scope="module")
def wall():
    return shade_wall(HEIGHTS, (560, 900))


@pytest.fixture
def inspect(tmp_path):
    def run(image, **options):
        Image.fromarray(image).save(tmp_path / "wall.png")
        record = jobs.filaments(tmp_path / "wall.png", tmp_path / "out", **options)["inputs"][0]
        return record, cv2.imread(str(tmp_path / "out/labels/wall.png"), cv2.IMREAD_UNCHANGED)

    return run


def worst_error(record):
    """Return the largest relative error among the layers between the first and the last."""
    heights = np.array([filament["height_mm"] for filament in record["filaments"]], float)
    assert len(heights) == len(HEIGHTS)
    return np.abs(heights / (GSD * HEIGHTS) - 1)[1:-1].max()


@pytest.mark.parametrize("zoom", [0.35, 1, 4])
def test_heights_at_any_size(inspect, wall, zoom):
    image = cv2.resize(wall.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    record, labels = inspect(image, gsd=GSD / zoom)
    assert worst_error(record) < max(0.035, 0.6 / (30 * zoom))
    assert labels.dtype == np.uint16
    assert (
        cv2.resize(labels, (900, 560), interpolation=cv2.INTER_NEAREST_EXACT) == wall.labels
    ).mean() > 0.9
    assert not record["defects"]


@pytest.mark.parametrize(
    ("yaw", "tilt", "roll"), [(0, 0, 35), (0, 0, -75), (45, 0, 0), (35, 25, 20)]
)
def test_a_marker_gives_the_scale_from_any_viewpoint(inspect, wall, yaw, tilt, roll):
    photo, _ = view_from(stick_marker(wall, (380, 220), 119), yaw, tilt, roll, (900, 1200))
    record, labels = inspect(photo.image, marker=119 * GSD)
    assert worst_error(record) < 0.035
    assert (labels == photo.labels)[photo.labels > 0].mean() > 0.88
    assert record["perspective"] == bool(yaw)


def test_two_points_give_the_scale_unless_perspective_shortens_them(inspect, wall):
    photo, matrix = view_from(wall, 40, 0, 0)
    upright, level = (
        transform(matrix, np.array([(450, 100), end])) for end in ((450, 500), (850, 100))
    )
    assert worst_error(inspect(photo.image, scale_points=[*upright.ravel(), 400 * GSD])[0]) < 0.035
    with pytest.raises(InputError, match="one above the other"):
        inspect(photo.image, scale_points=[*level.ravel(), 400 * GSD])


def test_exif_rotation_and_no_scale(wall, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(wall.image)).save(tmp_path / "a.JPG", exif=exif, quality=92)
    record = jobs.filaments(tmp_path / "a.JPG", tmp_path / "out")["inputs"][0]
    assert record["size"] == [900, 560]
    assert record["filaments"][3]["height_px"] == pytest.approx(HEIGHTS[3], rel=0.03)
    assert record["filaments"][3]["height_mm"] is None


def test_a_layer_cut_by_the_frame_has_no_height(inspect, wall):
    filaments = inspect(wall.image[215:395], gsd=GSD)[0]["filaments"]
    assert [f["status"] for f in filaments] == ["cut_by_frame", *["measured"] * 5, "cut_by_frame"]
    assert filaments[0]["height_mm"] is filaments[-1]["height_mm"] is None


def test_defects_have_kind_place_and_extent(inspect):
    photo = shade_wall(
        HEIGHTS,
        (560, 900),
        gaps=[(3, 300, 360)],
        pinches=[(6, 500, 700, 0.6), (13, 150, 350, 1.45)],
        cracks=[(9, column) for column in (100, 125, 140, 180)],
    )
    record, _ = inspect(photo.image, gsd=GSD)
    found = [(d["kind"], d["filament"]) for d in record["defects"]]
    assert found == [("break", 3), ("thin", 6), ("tearing", 9), ("thick", 13)]
    np.testing.assert_allclose(
        [d["position"][0] for d in record["defects"]], [330, 600, 140, 250], atol=12
    )
    np.testing.assert_allclose(
        [d["extent_mm"] for d in record["defects"]], [24, 80, 32, 80], atol=8
    )
    assert [f["id"] for f in record["filaments"] if f["broken"]] == [3]


def test_two_layers_without_a_seam_are_merged(inspect):
    record, _ = inspect(shade_wall([30] * 5 + [60] + [30] * 5).image)
    assert [(d["kind"], d["filament"]) for d in record["defects"]] == [("merged", 6)]


@pytest.mark.parametrize("kind", ["black", "noise", "clouds", "one pixel"])
def test_other_pictures_have_no_filaments(inspect, kind):
    noise = np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8)
    clouds = cv2.resize(noise[:12, :16], (400, 300), interpolation=cv2.INTER_CUBIC)
    record, labels = inspect(
        {"black": 0 * noise, "noise": noise, "clouds": clouds}.get(kind, noise[:1, :1])
    )
    assert (record["filaments"], record["verdict"], labels.max()) == ([], "undecided", 0)


def test_from_the_top_gives_widths(inspect, wall):
    filament = inspect(wall.image, gsd=GSD, seen_from="top")[0]["filaments"][4]
    assert filament["width_mm"] == pytest.approx(GSD * HEIGHTS[4], rel=0.03)
    assert "height_mm" not in filament


def test_command_is_strict_and_keeps_names_as_text(asbuilt, wall, tmp_path):
    path = tmp_path / "=Wand ä&b'.png"
    Image.fromarray(wall.image).save(path)
    options = [path, "-o", tmp_path / "out", "--gsd", GSD, "--strict"]
    result = json.loads(
        asbuilt("filaments", *options, "--layer-height", 13, "--json", status=3).stdout
    )
    assert result["inputs"][0]["plan"]["mean_deviation_mm"] == pytest.approx(
        GSD * HEIGHTS.mean() - 13, abs=0.15
    )
    assert "ä&amp;b&#39;" in (tmp_path / "out/report.html").read_text("utf-8")
    with (tmp_path / "out/filaments.csv").open(encoding="utf-8") as file:
        assert {row["file"] for row in csv.DictReader(file)} == {"'" + path.name}
    assert "16 filaments" in asbuilt("filaments", *options).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer_height": 12}, "needs a scale"),
        ({"gsd": 0}, "above zero"),
        ({"gsd": 1, "marker": 50}, "only one"),
        ({"marker": 50}, "no ArUco marker"),
        ({"seen_from": "below"}, "side"),
        ({"scale_points": [0, 0, 0, 5000, 10]}, "outside the photo"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(inspect, wall, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        inspect(wall.image, **options)
    assert not (tmp_path / "out").exists()


def test_a_truncated_photo_is_refused_in_one_line(asbuilt, wall, tmp_path):
    content = cv2.imencode(".jpg", wall.image)[1].tobytes()
    (tmp_path / "cut.jpg").write_bytes(content[: len(content) // 2])
    message = asbuilt("filaments", tmp_path / "cut.jpg", "-o", tmp_path / "out", status=2).stderr
    assert "cut.jpg" in message
    assert message.count("\n") == 1


def test_results_go_into_a_copy_of_the_ifc(inspect, wall, tmp_path):
    model = ifcopenshell.api.run("project.create_file")
    for kind, name in (("IfcProject", "P"), ("IfcWall", "North"), ("IfcWall", "South")):
        ifcopenshell.api.run("root.create_entity", model, ifc_class=kind, name=name)
    model.write(tmp_path / "house.ifc")
    with pytest.raises(InputError, match="--element"):
        inspect(wall.image, ifc=tmp_path / "house.ifc")
    record, _ = inspect(
        wall.image, gsd=GSD, layer_height=12, ifc=tmp_path / "house.ifc", element="south"
    )
    copy = ifcopenshell.open(tmp_path / "out/inspected.ifc")
    north, south = map(ifcopenshell.util.element.get_psets, copy.by_type("IfcWall"))
    assert not north
    assert (
        south["Asbuilt_Filaments"]["Filament004_Height_mm"] == record["filaments"][3]["height_mm"]
    )


def test_real_photos(shared, tmp_path):
    folder = shared / "data/filament-photos/check"
    jobs.filaments(folder / "photos", tmp_path, jobs=2)
    command = [
        sys.executable,
        shared / "tools/score-seams",
        tmp_path / "labels",
        folder / "grooves",
    ]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert figures["f1"] >= 0.94
    assert figures["median_width_error"] <= 0.016
