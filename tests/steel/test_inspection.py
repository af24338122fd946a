import csv
import json
from dataclasses import replace
from pathlib import Path

import ifcopenshell
import ifcopenshell.api
import ifcopenshell.util.element
import numpy as np
import pytest
from bcf.bcfxml import load

from asbuilt import jobs
from asbuilt.assets import ASSETS
from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud, read_point_properties
from asbuilt.formats.ifc import read_design, write_design
from asbuilt.geometry.levelled import apply, levelled
from asbuilt.jobs import inspect_steel
from asbuilt.synth.steel.hall import Hall

UTM = np.array([604_321.7, 5_792_345.2, 71.3])


def errors(site, result, names=("C1", "C2", "C3", "C4", "C5")):
    """Return how far each check of each measured member is from the truth, in mm."""
    truth = {member["guid"]: member["values_mm"] for member in site["members"]}
    return [
        abs(check["value_mm"] - truth[member["guid"]][name])
        for member in result["members"]
        for name, check in member["checks"].items()
        if name in names
    ]


def columns(site):
    return [m["guid"] for m in site["members"] if m["role"] == "column" and m["visible"]][:3]


@pytest.fixture(scope="module")
def checked(site, tmp_path_factory, asbuilt):
    """The command's folder and result, with two members renamed to do harm."""
    folder = tmp_path_factory.mktemp("héllo world")
    model = ifcopenshell.open(site["ifc"])
    faulty = [member for member in site["members"] if member["fault"] in ("swapped", "missing")]
    for member, name in zip(faulty, ("<script>x</s>", "=CMD()"), strict=True):
        element = model.by_guid(member["guid"])
        element.Name = element.Tag = name
    model.write(str(folder / "design.ifc"))
    asbuilt(
        "steel",
        site["scan"],
        "--ifc",
        folder / "design.ifc",
        "-o",
        folder / "out",
        "--strict",
        status=3,
    )
    return folder / "out", json.loads((folder / "out/result.json").read_text("utf-8"))


def test_every_planted_fault_is_found_and_every_value_is_right(site, checked):
    result = checked[1]
    assert result["registration"]["method"] == "scan_coordinates"
    for true, found in zip(site["members"], result["members"], strict=True):
        expected = {"missing": "not_erected", "hidden": "insufficient_data"}
        assert found["status"] == expected.get(true["fault"], "assessed")
        if found["status"] == "assessed":
            assert found["found_profile"] == true["profile"]
            assert found["rotated"] == (true["fault"] == "turned")
    assert np.percentile(errors(site, result), 95) < 1


def test_labels_keep_the_points_and_name_their_members(site, checked):
    path = checked[0] / "labels/scan.ply"
    assert np.array_equal(read_cloud(path).points, site["xyz"])
    counts = np.bincount(read_point_properties(path, ["instance"])["instance"], minlength=99)
    for member in site["members"]:
        assert counts[member["id"]] == pytest.approx(member["points"], rel=0.2)


def test_names_stay_text(checked):
    page = (checked[0] / "report.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page and "<script>x" not in page
    with (checked[0] / "members.csv").open(encoding="utf-8") as file:
        assert "'=CMD()" in [row["mark"] for row in csv.DictReader(file)]


def test_issues_and_the_ifc_copy_carry_the_verdicts(checked):
    folder, result = checked
    faulty = {m["guid"]: m for m in result["members"] if m["verdict"] in ("fail", "missing")}
    with load(folder / "issues.bcf") as archive:
        views = [
            v.visualization_info for t in archive.topics.values() for v in t.viewpoints.values()
        ]
    assert {view.components.selection.component[0].ifc_guid for view in views} == set(faulty)
    for view in views:
        eye, ahead = (
            np.array([part.x, part.y, part.z])
            for part in (
                view.perspective_camera.camera_view_point,
                view.perspective_camera.camera_direction,
            )
        )
        towards = (
            np.mean(faulty[view.components.selection.component[0].ifc_guid]["design_line"], 0) - eye
        )
        assert towards / np.linalg.norm(towards) == pytest.approx(ahead, abs=1e-3)
    model = ifcopenshell.open(folder / "checked.ifc")
    for member in result["members"]:
        values = ifcopenshell.util.element.get_pset(
            model.by_guid(member["guid"]), "Asbuilt_Inspection"
        )
        assert values["Verdict"] == member["verdict"]
        assert values.get("C2_value_mm") == member["checks"].get("C2", {}).get("value_mm")


def test_a_best_fit_from_utm_keeps_the_common_lean(site, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(inspect_steel, "_MEMBERS_PER_WORKER", 4)
    matrix = levelled(2.2, UTM)
    result = jobs.steel([saved(apply(matrix, site["xyz"]))], site["ifc"], tmp_path / "out")
    assert result["registration"]["method"] == "best_fit"
    assert result["registration"]["scan_to_model"] @ matrix == pytest.approx(np.eye(4), abs=0.02)
    assert np.percentile(errors(site, result, ("C2", "C3", "C4", "C5")), 95) < 1
    assert {m["checks"]["C1"]["verdict"] for m in result["members"] if "C1" in m["checks"]} == {
        "undecided"
    }


def test_control_points_show_a_grid_scale(site, saved, tmp_path):
    matrix, control = levelled(-1.0, UTM, 0.9996), tmp_path / "control.csv"
    model = np.array([(-3, -5, 0.2), (12, -5, 1.5), (12, 10, 0.4), (-3, 10, 1.1)])
    np.savetxt(control, np.hstack([apply(matrix, model), model]), "%.4f", ",")
    scan, options = (
        saved(apply(matrix, site["xyz"])),
        {"control_points": control, "members": columns(site)},
    )
    result = jobs.steel([scan], site["ifc"], tmp_path / "out", **options)
    assert result["registration"]["grid_scale"] == pytest.approx(0.9996, abs=1e-5)
    assert max(errors(site, result, ["C1"])) < 1
    model[2, 0] += 0.1
    np.savetxt(control, np.hstack([apply(matrix, model.round()), model]), "%.4f", ",")
    with pytest.raises(InputError, match="disagree"):
        jobs.steel([scan], site["ifc"], tmp_path / "out", **options)


def test_the_map_conversion_is_honoured(site, saved, tmp_path):
    model = ifcopenshell.open(site["ifc"])
    ifcopenshell.api.run("georeference.add_georeferencing", model)
    (conversion,) = model.by_type("IfcMapConversion")
    conversion.Eastings, conversion.Northings, conversion.OrthogonalHeight = UTM.tolist()
    conversion.XAxisAbscissa, conversion.XAxisOrdinate, conversion.Scale = 0.6, 0.8, 0.9996
    model.write(str(tmp_path / "map.ifc"))
    scan = saved(apply(levelled(np.arctan2(0.8, 0.6), UTM, 0.9996), site["xyz"]))
    result = jobs.steel([scan], tmp_path / "map.ifc", tmp_path / "out", members=columns(site))
    assert result["registration"]["method"] == "map_conversion"
    assert max(errors(site, result, ["C1"])) < 1


def test_millimetres_are_refused_until_they_are_named(site, saved, tmp_path):
    halves = [saved(1000 * site["xyz"][start::2], f"{start}.ply") for start in (0, 1)]
    with pytest.raises(InputError, match="--units"):
        jobs.steel(halves, site["ifc"], tmp_path / "out")
    result = jobs.steel(
        halves, site["ifc"], tmp_path / "out", units="mm", members=columns(site), sections=2
    )
    assert max(errors(site, result)) < 1
    assert len(list((tmp_path / "out/sections").glob("*_C*_HEA240_00[12].png"))) == 6


def test_another_building_is_refused(site, tmp_path, asbuilt):
    done = asbuilt(
        "steel", site["scan"], "--ifc", ASSETS / "hall.ifc", "-o", tmp_path / "out", status=2
    )
    assert "--control-points" in done.stderr.splitlines()[-1]
    assert not (tmp_path / "out/result.json").exists()


def test_a_symmetric_hall_needs_a_start(saved, tmp_path):
    hall = Hall(bays=1, bay=4.0, span=7.0, height=3.5, pitch=0, annex=False)
    none = dict.fromkeys(("missing", "swapped", "turned", "hidden"), 0)
    truth = jobs.simulate_scan(tmp_path / "site", hall=hall, step_deg=0.35, suffix="ply", **none)
    scan = saved(apply(levelled(1.0, UTM), read_cloud(truth["scan"]).points))
    with pytest.raises(InputError, match="symmetric"):
        jobs.steel([scan], truth["ifc"], tmp_path / "out")
    start = np.linalg.inv(levelled(1.03, UTM + 0.3))
    result = jobs.steel([scan], truth["ifc"], tmp_path / "out", start=start, accept_best_fit=True)
    assert {member["status"] for member in result["members"]} == {"assessed"}


def test_portal_frames_and_storeys_have_their_own_rows(site, tmp_path):
    pair = [m["guid"] for m in site["members"] if m["role"] == "column"][:6]
    result = jobs.steel([site["scan"]], site["ifc"], tmp_path / "a", portal=True, members=pair)
    checks = [m["checks"] for m in result["members"] if m["checks"]]
    assert checks[0]["C2"]["limit_mm"] == pytest.approx(4480 / 150, abs=0.01)
    whole = next(c["portal_frame"] for c in checks if not c["portal_frame"]["not_judged"])
    leans = [m["checks"]["C2"]["y_mm"] for m in result["members"] if m["id"] in whole["columns"]]
    assert whole["value_mm"] == pytest.approx(abs(np.mean(leans)), abs=0.02)

    design = read_design(Path(site["ifc"]))
    write_design(tmp_path / "two.ifc", replace(design, storeys=[("Ground", 0.0), ("First", 2.26)]))
    result = jobs.steel([site["scan"]], tmp_path / "two.ifc", tmp_path / "b", members=columns(site))
    for checks in (member["checks"] for member in result["members"]):
        assert checks["C2"]["verdict"] == "undecided"
        assert checks["storey_inclination_1"]["limit_mm"] == pytest.approx(2240 / 300, abs=0.01)
        storeys = sum(checks[f"storey_inclination_{n}"]["x_mm"] for n in (1, 2))
        assert storeys == pytest.approx(checks["C2"]["x_mm"], abs=0.02)
    assert max(errors(site, result, ["C2"])) < 1.5
