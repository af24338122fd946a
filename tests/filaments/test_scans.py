"""Simulated scans of walls, from a simulator that the model has never seen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated_walls import UTM, Spec, score, score_breaks, simulate, simulate_toolpath

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud, read_point_properties, write_cloud
from asbuilt.formats.toolpaths import read_toolpath
from asbuilt.geometry.cloud import Cloud
from asbuilt.infer.filaments.scans import unrolling

FLAT = Spec(points=200_000, layers=12, length=0.6)
LOBED = Spec(points=420_000, layers=12, length=1.5, width=0.03, plan="lobed", both_sides=True)
SHOTCRETE = Spec(
    250_000, 10, 0.024, 1.0, profile="arch", groove=0.15, wobble=0.08, roughness=0.001, noise=0.0008
)
WALLS = {
    "flat": FLAT,
    "shallow, without a bed": replace(FLAT, profile="flat", groove=0.15, bed=False),
    "bowed, with stray points": replace(FLAT, profile="sagging", plan="bowed", strays=0.003),
    "perfectly even": replace(
        FLAT, layers=24, profile="sine", scatter=0, swell=0, wobble=0, roughness=0
    ),
    "leaning": replace(FLAT, lean=0.4, both_sides=True),
    "double skin": replace(FLAT, points=450_000, cavity=0.06, both_sides=True),
    "closed": LOBED,
    "helix": replace(LOBED, helical=True, scatter=0.02),
    "y up": replace(FLAT, turn=(-np.pi / 2, 0, 0)),
    "upside down": replace(LOBED, both_sides=False, turn=(2.0, 1.5, 0.3)),
    "shotcrete": SHOTCRETE,
}


@pytest.fixture
def inspect(tmp_path):
    def run(points, **options):
        write_cloud(tmp_path / "wall.ply", Cloud(points))
        record = jobs.filaments(tmp_path / "wall.ply", tmp_path / "out", **options)["inputs"][0]
        labels = read_point_properties(tmp_path / "out" / record["labels"], ["instance"])
        return record, labels["instance"]

    return run


@pytest.mark.parametrize("name", WALLS)
def test_every_layer_is_found_and_measured(inspect, name):
    scan = simulate(WALLS[name], seed=11)
    record, instance = inspect(scan.points)
    figures = score(scan, instance, record["filaments"])
    assert figures["f1"] == 1
    assert figures["measured"] > 0.9
    assert figures["mean_error_mm"] < (1 if name == "shotcrete" else 0.3)
    assert np.median(instance[scan.instance == 1]) == 1
    assert record["measured_share"] > 0.85
    assert record["verdict"] == "pass"
    up = Rotation.from_rotvec(WALLS[name].turn).apply([0, 0, 1])
    assert up @ record["build_direction"] > 0.999


@pytest.mark.parametrize(
    "spec", [replace(FLAT, break_depth=1.5), LOBED], ids=["set back", "through"]
)
def test_each_break_is_reported_once(inspect, spec):
    scan = simulate(replace(spec, breaks=4), seed=12)
    record, _ = inspect(scan.points)
    assert score_breaks(scan, record["defects"]) == {"planted": 4, "found_once": 4, "false": 0}
    assert {f["id"] for f in record["filaments"] if f["broken"]} == set(scan.breaks[:, 0])
    assert record["verdict"] == "fail"


def test_a_shadow_is_no_break(inspect):
    scan = simulate(replace(FLAT, heading=0), seed=13)
    x, _, z = (scan.points - UTM).T
    lit = (np.abs(x - 0.15) > 0.02) & (np.hypot(x - 0.4, z - 0.07) > 0.025)
    record, _ = inspect(scan.points[lit])
    assert len(record["filaments"]) == FLAT.layers
    assert not record["defects"]


def test_a_bulge_is_placed(inspect):
    scan = simulate(replace(FLAT, heading=0), seed=13)
    x = scan.points[:, 0] - UTM[0]
    scan.points[:, 1] -= (scan.instance == 6) * 0.006 * np.exp(-(((x - 0.3) / 0.025) ** 4))
    (defect,) = inspect(scan.points)[0]["defects"]
    assert (defect["kind"], defect["filament"]) == ("bulge", 6)
    assert defect["position"][0] - UTM[0] == pytest.approx(0.3, abs=0.005)
    assert defect["extent_mm"] == pytest.approx(45, abs=10)


def test_a_wall_too_large_for_one_picture_keeps_its_ids(inspect, monkeypatch):
    monkeypatch.setattr(unrolling, "_MOST_POINTS", 50_000)
    scan = simulate(replace(LOBED, breaks=3), seed=14)
    record, instance = inspect(scan.points)
    assert score(scan, instance, record["filaments"])["f1"] == 1
    assert score_breaks(scan, record["defects"]) == {"planted": 3, "found_once": 3, "false": 0}


def test_labels_keep_every_point_in_its_order_and_unit(inspect, tmp_path):
    points = (simulate(FLAT).points - UTM) * 1000
    with pytest.raises(InputError, match="--units"):
        inspect(points)
    record, _ = inspect(points, units="mm")
    np.testing.assert_array_equal(read_cloud(tmp_path / "out" / record["labels"]).points, points)
    assert record["median_height_mm"] == pytest.approx(12, abs=0.6)
    assert record["filaments"][-1]["position"][2] == pytest.approx(138, abs=8)


def test_a_cast_wall_has_no_filaments(inspect):
    record, instance = inspect(simulate(replace(FLAT, groove=0, roughness=0.0004)).points)
    assert (record["filaments"], record["note"]) == ([], "No filaments were found.")
    assert not instance.any()


def test_a_coarse_scan_gets_no_heights(inspect):
    record, _ = inspect(simulate(replace(FLAT, points=14_000)).points)
    assert "too coarse" in record["note"]
    assert all(filament["height_mm"] is None for filament in record["filaments"])


def test_beads_from_above_have_widths(inspect):
    scan = simulate(
        Spec(
            200_000,
            8,
            0.03,
            0.5,
            groove=0.15,
            bed=False,
            top=False,
            turn=(-np.pi / 2, 0, 0),
            heading=0,
        )
    )
    record, _ = inspect(scan.points, seen_from="top")
    widths = [f["width_mm"] for f in record["filaments"] if f["width_mm"]]
    assert len(widths) >= 6
    assert np.median(widths) == pytest.approx(np.median(scan.heights_mm), abs=0.6)
    assert "height_mm" not in record["filaments"][0]


@pytest.mark.parametrize(("slump", "verdict"), [(0, "pass"), (5, "fail")])
def test_a_real_toolpath_against_its_own_plan(inspect, shared, slump, verdict):
    plan = shared / "data/toolpaths/cube.gcode"
    layers = [layer.paths for layer in read_toolpath(plan).layers]
    scan = simulate_toolpath(layers, 0.0075 * (1 - slump / 100), spacing=0.001)
    record, _ = inspect(scan.points, plan=plan)
    assert [filament["layer"] for filament in record["filaments"]] == [1, 2, 3, 4]
    assert record["plan"]["mean_deviation_percent"] == pytest.approx(-slump, abs=1)
    assert record["plan"]["accumulated_error_mm"] == pytest.approx(-0.3 * slump, abs=0.3)
    assert record["plan"]["verdict"] == verdict
