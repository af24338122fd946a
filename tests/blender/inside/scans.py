"""Importing, inspecting, correcting and exporting scans of printed walls."""

import json
import os
import shutil
import subprocess

import bpy
import numpy as np
from helpers import (
    active,
    import_wall,
    of_kind,
    ops,
    ours,
    read_picture,
    read_ply,
    refusal,
    result_of,
    select,
    settings,
    values,
    world,
)


def check_import_inspect_save_reopen_export(inputs, folder):
    scan, truth = import_wall(inputs, shown=30_000)
    rows, origin = values(scan, "row"), bpy.context.scene["asbuilt_origin"]
    assert len(rows) == 30_000
    assert abs(world(scan) + origin - truth["points"][rows]).max() < 1e-6

    ops.inspect_filaments()
    ops.load_results(directory=scan.asbuilt.results)  # Labels are replaced as well as stored.
    labels = values(scan, "instance")
    assert (labels == truth["layer"][rows]).mean() > 0.9
    assert abs(np.nanmedian(values(scan, "height_mm")) - 12) < 0.3
    assert [row.label for row in scan.asbuilt.findings] == list(range(10, 0, -1))

    scan.location.x += 3  # A drag is not a survey.
    scan.rotation_euler.z = 1
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "job.blend"))
    shutil.rmtree(scan.asbuilt.results)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "job.blend"))
    assert active().name == "wall" and (values(active(), "instance") == labels).all()
    ops.export_cloud(filepath=str(folder / "out.ply"))
    points, records = read_ply(folder / "out.ply")
    assert abs(points - truth["points"]).max() < 1e-4
    assert (records["instance"][rows] == labels).all()
    assert (records["instance"] == truth["layer"]).mean() > 0.9


def check_crop_box_and_moved_cameras_count(inputs, folder):
    scan, truth = import_wall(inputs)
    along = (truth["points"] - truth["points"].min(axis=0)) @ (np.cos(np.pi / 6), 0.5, 0)
    scan.location.y += 2
    ops.add_crop_box()
    (box := active()).scale.x /= 2
    scan.rotation_euler.z = 0.7
    select(scan)
    bpy.ops.object.transform_apply()
    select(box)
    ops.inspect_filaments()
    labelled = along[values(scan, "instance") > 0]
    assert abs(labelled.min() - 0.072) < 0.01 and abs(labelled.max() - 0.228) < 0.01

    bpy.ops.object.delete()
    ops.place_cameras()
    (camera,) = of_kind("CAMERA")
    camera.location += camera.matrix_basis.col[0].xyz * 0.15
    ops.inspect_filaments()
    labelled = along[values(scan, "instance") > 0]
    assert 0.12 < labelled.min() < 0.16 and labelled.max() > 0.29


def check_cameras_see_what_the_engine_projects(inputs, folder):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    scan, _ = import_wall(inputs)
    scene = bpy.context.scene
    scene.cursor.location = world(scan).mean(axis=0) + np.array([0.4, -0.5, 0.2])
    ops.add_station()
    for view, lens in (("front", "orthographic"), ("levelled", "pinhole")):
        settings().view, settings().gsd = view, 1.5
        ops.place_cameras()
        (camera,) = of_kind("CAMERA")
        assert camera.data.type == {"orthographic": "ORTHO", "pinhole": "PERSP"}[lens]
        assert bpy.data.images["Asbuilt view"].size[:] == camera.asbuilt.pixels[:]
        camera.rotation_euler.z += 0.05
        ops.render_views(directory=str(folder / view))
        (seen,) = map(np.load, (folder / view / "views").glob("*.npz"))
        ops.look_through()
        (width, height), rows = camera.asbuilt.pixels, seen["rows"][::500]
        for point, place in zip(world(scan)[rows], seen["pixels"][::500], strict=True):
            x, y, _ = world_to_camera_view(scene, camera, Vector(point))
            assert abs(x * width - place % width - 0.5) < 0.51
            assert abs((1 - y) * height - place // width - 0.5) < 0.51
        assert len(rows) > 100
    settings().view = "sides"
    ops.place_cameras()
    ahead = np.array([camera.matrix_basis.col[2][:3] for camera in of_kind("CAMERA")])
    assert len(ahead) == 4 and abs(ahead.sum(axis=0)).max() < 1e-5


def check_cycles_shows_colour_and_labels(inputs, folder):
    scan, truth = import_wall(inputs)
    settings().gsd, scan.asbuilt.point_size = 6, 3
    ops.place_cameras()
    ops.look_through()
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    scene.view_settings.view_transform, scene.render.filepath = "Standard", str(folder / "a.png")

    def middle():
        bpy.ops.render.render(write_still=True)
        picture = read_picture(folder / "a.png")
        return 255 * picture[len(picture) // 2 - 4 : len(picture) // 2 + 4, 25:-25, :3].mean((0, 1))

    assert abs(middle() - (205, 65, 25)).max() < 12
    select(scan)
    scan.data.vertices.foreach_set("select", np.ones(len(truth["layer"]), bool))
    settings().label = 2
    ops.correct_labels(action="ASSIGN")
    second = ours("geometry.palette").instance_colours(np.array([2]))[0]
    assert abs(middle() - second).max() < 12


def check_corrections_reach_every_point_and_the_dataset(inputs, folder):
    scan, truth = import_wall(inputs, shown=20_000)
    ops.inspect_filaments()
    rows, found = values(scan, "row"), values(scan, "instance")
    right = truth["points"][:, 0] > np.median(truth["points"][:, 0])

    def correct(action, chosen):
        scan.data.vertices.foreach_set("select", chosen)
        ops.edit_labels()
        ops.correct_labels(action=action)
        assert scan.mode == "EDIT"
        ops.edit_labels()

    with refusal("Select some points"):
        ops.correct_labels(action="ERASE")
    correct("MERGE", np.isin(found, (3, 4)) & right[rows])
    correct("ERASE", (found == 6) & right[rows])
    correct("NEW", found == 8)
    ops.export_cloud(filepath=str(folder / "out"))
    labels, layer = read_ply(folder / "out.ply")[1]["instance"], truth["layer"]
    assert not np.isin(labels, (4, 8)).any()
    for expected, where in ((3, layer == 4), (0, (layer == 6) & right), (6, (layer == 6) & ~right)):
        assert (labels[where] == expected).mean() > 0.85
    assert (labels[layer == 8] == 11).mean() > 0.85

    ops.export_corrected(directory=str(folder / "set"))
    polygons = sorted((folder / "set/labels/train").iterdir())[0].read_text().splitlines()
    assert len(polygons) == 9
    assert [entry.name for entry in settings().datasets] == [str(folder / "set")]


def check_the_plan_counts_and_a_break_is_marked(inputs, folder):
    truth = np.load(inputs / "wall.npz")
    ops.import_cloud(filepath=str(inputs / "broken.ply"))
    scan = active()
    settings().layer_height, settings().first_layer = 12.5, 1
    ops.inspect_filaments()
    assert "against the plan: fail" in scan.asbuilt.summary and "--" not in scan.asbuilt.summary
    assert abs(np.nanmedian(values(scan, "deviation_mm")) + 0.5) < 0.2
    scan.asbuilt.finding = 0
    assert of_kind("DEFECT") == [active()] and scan.asbuilt.findings[0].name == "Break in 5"
    place = np.add(active().matrix_world.translation, bpy.context.scene["asbuilt_origin"])
    assert abs(place - truth["points"][truth["gap"]].mean(axis=0)).max() < 0.012


def check_undo_and_the_result_list(inputs, folder):
    import_wall(inputs)
    bpy.ops.ed.undo_push()
    ops.inspect_filaments()
    bpy.ops.ed.undo_push()
    scan = active()
    scan.asbuilt.finding = 2
    chosen = np.array([vertex.select for vertex in scan.data.vertices])
    assert (chosen == (values(scan, "instance") == 8)).all()
    view = next(a for a in bpy.context.screen.areas if a.type == "VIEW_3D").spaces.active.region_3d
    assert abs(world(scan)[chosen].mean(axis=0) - view.view_location[:]).max() < 0.04
    assert view.view_distance < 0.6
    scan.asbuilt.show = "HEIGHT"
    assert all(11 < float(text.split()[0]) < 13 for text, _ in json.loads(scan.asbuilt.legend)[1:4])
    bpy.ops.ed.undo()
    assert "instance" not in active().data.attributes and not active().asbuilt.findings


def check_command_line_results_land_on_the_faces_of_a_mesh(inputs, folder):
    command = ["filaments", inputs / "mesh.ply", "--units", "mm", "-o", folder / "result"]
    subprocess.run([os.environ["ASBUILT_ENGINE"], *command], check=True, capture_output=True)
    for importer in (None, bpy.ops.wm.ply_import):
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        if importer:
            importer(filepath=str(inputs / "mesh.ply"))
        ops.load_results(directory=str(folder / "result"))
        (scan,) = of_kind("CLOUD")
        assert scan == active() and len(bpy.context.scene.objects) == 4
        assert scan.data.attributes["instance"].domain == "FACE"
        level = np.array([face.center.z for face in scan.data.polygons])
        layer = (level - level.min() + 0.0003) // 0.012 + 1
        assert (values(scan, "instance") == layer).mean() > 0.85
    assert result_of(scan)["job"] == "filaments"


def check_a_wrong_unit_can_be_put_right(inputs, folder):
    ops.import_cloud(filepath=str(inputs / "mesh.ply"))
    with refusal("the Unit setting"):
        ops.inspect_filaments()
    ops.set_unit(unit="mm")
    assert abs(np.ptp(world(active())[:, 2]) - 0.119) < 1e-4


def check_a_moved_file_is_relinked(inputs, folder):
    shutil.copy(inputs / "wall.ply", folder / "wäll one.ply")
    ops.import_cloud(filepath=str(folder / "wäll one.ply"))
    with refusal("is an input"):
        ops.export_cloud(filepath=str(folder / "wäll one.ply"))
    (folder / "wäll one.ply").rename(folder / "moved.ply")
    with refusal("wäll one.ply: has been moved; press Relink"):
        ops.export_cloud(filepath=str(folder / "out.ply"))
    with refusal("holds other points"):
        ops.relink(filepath=str(inputs / "mesh.ply"))
    ops.relink(filepath=str(folder / "moved.ply"))
    ops.export_cloud(filepath=str(folder / "out.ply"))
    assert len(read_ply(folder / "out.ply")[0]) == 80_000


def check_errors_are_one_sentence_and_change_nothing(inputs, folder):
    (folder / "cut.ply").write_bytes((inputs / "wall.ply").read_bytes()[:5000])
    with refusal("Error: cut.ply: "):
        ops.import_cloud(filepath=str(folder / "cut.ply"))
    with refusal("Import a scan first"):
        ops.inspect_filaments()
    with refusal("not a result"):
        ops.load_results(directory=str(folder))
    with refusal("Allow Online Access"):
        bpy.context.preferences.system.use_online_access = False
        ops.install_engine()
    assert len(bpy.context.scene.objects) == 3


def check_cancel_stops_the_engine_and_leaves_no_half_dataset(inputs, folder):
    job = ours("blender_addon.engine.process").Job(
        "synth_filaments", output=folder / "set", count=100_000, size=64, jobs=1
    )
    while not job.fraction:
        assert not job.poll(), job.result()
    assert job.step == "Generating samples"
    job.close()
    assert not list((folder / "set").glob("[!.]*")) and not job.folder.exists()
