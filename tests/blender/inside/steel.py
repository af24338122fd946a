"""A steel inspection in the scene."""

import json
from pathlib import Path

import bpy
import numpy as np
from helpers import (
    active,
    of_kind,
    ops,
    read_picture,
    read_ply,
    refusal,
    result_of,
    select,
    settings,
    values,
    world,
)


def open_hall(inputs, scan):
    ops.import_cloud(filepath=str(inputs / "hall" / scan))
    ops.import_ifc(filepath=str(inputs / "hall/design.ifc"))
    truth = json.loads((inputs / "hall/truth.json").read_text())
    return active(), of_kind("MODEL")[0], truth


def off_the_model(scan, model, inputs):
    """Return how far the scene shows the scan from where it was simulated, in metres."""
    true = np.load(inputs / "hall/points.npy")[values(scan, "row")]
    return abs(world(scan) - model.location[:] + model.asbuilt["anchor"][:] - true).max()


def check_model_and_scan_share_an_origin_and_sections_cut_members(inputs, folder):
    scan, model, truth = open_hall(inputs, "scan.e57")
    assert off_the_model(scan, model, inputs) < 1e-4
    members = {member["guid"]: member for member in of_kind("MEMBER")}
    assert members.keys() == {member["guid"] for member in truth["members"]}
    assert len(of_kind("AXES")[0].data.edges) == len(members)
    stations = [empty.matrix_world.translation[:] for empty in of_kind("STATION")]
    assert abs(np.array(stations) - truth["stations"]).max() < 1e-4

    select(scan)
    with refusal("Select one or more members"):
        ops.place_sections()
    erected = [m["guid"] for m in truth["members"] if not m["fault"]]
    select(next(members[guid] for guid in erected if members[guid]["profile"] == "HEA240"))
    settings().sections = 3
    ops.place_sections()
    assert "Asbuilt section" in bpy.data.images
    ops.render_sections(directory=str(folder / "set"))
    images = sorted((folder / "set/images/train").iterdir())
    dots = np.argwhere(read_picture(images[1])[..., 0] > 0)
    extent = np.diff(np.quantile(dots, [0.02, 0.98], axis=0), axis=0)[0]
    assert len(images) == 3 and abs(extent - (230, 240)).max() < 25  # About a millimetre a pixel.


def check_a_scan_in_its_own_frame_is_registered_judged_and_exported(inputs, folder):
    scan, model, truth = open_hall(inputs, "site.ply")
    ops.inspect_steel()
    assert off_the_model(scan, model, inputs) < 0.05
    verdicts = {member["guid"]: member["verdict"] for member in of_kind("MEMBER")}
    missing = [m["guid"] for m in truth["members"] if m["fault"]]
    assert [guid for guid, verdict in verdicts.items() if verdict == "missing"] == missing
    assert len({tuple(values(member, "display")[0]) for member in of_kind("MEMBER")}) == len(
        set(verdicts.values())
    )
    assert np.nanmedian(values(scan, "deviation_mm")) < 30

    row = next(n for n, finding in enumerate(scan.asbuilt.findings) if finding.verdict == "pass")
    scan.asbuilt.finding = row
    member, finding = active(), scan.asbuilt.findings[row]
    assert member["guid"] == finding.guid
    own, body = world(scan)[values(scan, "instance") == finding.label], world(member)
    assert (own > body.min(axis=0) - 0.1).all() and (own < body.max(axis=0) + 0.1).all()

    def lines(exaggeration):
        model.asbuilt.centre_lines, model.asbuilt.exaggeration = True, exaggeration
        return values(of_kind("LINES")[0], "position").reshape(-1, 4, 3).mean(axis=1)

    record = next(m for m in result_of(scan)["members"] if m["built_line"])
    offset = np.subtract(record["built_line"][-1], record["design_line"][-1])
    assert abs((lines(101) - lines(1))[20] - 100 * offset).max() < 1e-3

    ops.export_cloud(filepath=str(folder / "out.ply"))
    points, records = read_ply(folder / "out.ply")
    assert abs(points - read_ply(inputs / "hall/site.ply")[0]).max() < 1e-4
    assert (records["instance"] == values(scan, "instance")).all()
    ops.export_corrected(directory=str(folder / "set"))
    assert len(list((folder / "set/labels/train").iterdir())) > 10

    results = Path(scan.asbuilt.results)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    ops.load_results(directory=str(results))
    assert {member["guid"]: member["verdict"] for member in of_kind("MEMBER")} == verdicts
    assert off_the_model(active(), of_kind("MODEL")[0], inputs) < 0.05


def check_a_drag_is_only_a_start_and_selected_members_count(inputs, folder):
    scan, model, truth = open_hall(inputs, "site.ply")
    true = np.load(inputs / "hall/points.npy")
    scan.rotation_euler, scan.scale = (0.1, -0.05, -2.03), (1.2,) * 3
    bpy.context.view_layer.update()
    wanted = true.mean(axis=0) - model.asbuilt["anchor"][:] + model.location[:] + (0.3, -0.2, 0.1)
    scan.location = wanted - world(scan).mean(axis=0) + scan.location[:]
    select(scan, model)
    bpy.ops.object.transform_apply()
    erected = {m["guid"] for m in truth["members"] if not m["fault"]}
    chosen = [m for m in of_kind("MEMBER") if m["guid"] in erected and m["role"] == "column"][:2]
    select(*chosen)
    ops.inspect_steel()
    result = result_of(scan)
    assert off_the_model(scan, model, inputs) < 0.1
    assert result["registration"]["method"] == "best_fit"
    assert {member["guid"] for member in result["members"]} == {m["guid"] for m in chosen}
    assert result["members"][0]["checks"]["C1"]["not_judged"]
