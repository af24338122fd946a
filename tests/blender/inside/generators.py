"""The Add menu and the Dataset panel."""

import bpy
import numpy as np
from helpers import (
    active,
    import_wall,
    of_kind,
    ops,
    ours,
    read_picture,
    refusal,
    result_of,
    select,
    settings,
    values,
    world,
)


def check_a_wall_follows_its_curve_and_settings(inputs, folder):
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.2, location=(1, 2, 0.5))
    circle = active()
    circle.data.bevel_depth = 0.05
    ops.add_wall()
    wall = active()
    wall.asbuilt.wall.layers, wall.asbuilt.wall.layer_height = 5, 20
    points = world(wall)
    assert abs(np.linalg.norm(points[:, :2] - (1, 2), axis=1).mean() - 0.2) < 0.003
    assert abs(points[:, 2].min() - 0.5) < 1e-4 and abs(points[:, 2].max() - 0.6) < 0.01
    assert set(values(wall, "instance")) == {1, 2, 3, 4, 5}

    circle.location.x = 3
    ops.add_profile()  # Without a window there are no timers, so the next operator catches up.
    assert abs(world(wall)[:, 0].mean() - 3) < 0.003


def check_a_wall_prints_the_slices_of_a_mesh(inputs, folder):
    bpy.ops.mesh.primitive_cone_add(vertices=64, radius1=0.3, radius2=0.1, depth=0.24)
    ops.add_wall()
    points = world(active())
    radius = np.linalg.norm(points[:, :2], axis=1)
    assert values(active(), "instance").max() == 20
    assert abs(np.polyfit(points[:, 2], radius, 1) - (-0.2 / 0.24, 0.2)).max() < 0.04

    bpy.ops.mesh.primitive_plane_add()
    with refusal("too small"):
        ops.add_wall()
    assert len(of_kind("WALL")) == 1


def check_a_simulated_scan_of_a_wall_measures_as_it_was_set(inputs, folder):
    ops.add_wall()
    wall = active().asbuilt.wall
    wall.guide.scale = (0.4,) * 3
    wall.layers, wall.layer_height = 6, 15
    ops.simulate_scan()
    scan = active()
    assert len(of_kind("STATION")) == 4
    ops.inspect_filaments()
    assert len(scan.asbuilt.findings) == 6
    assert abs(np.nanmedian(values(scan, "height_mm")) - 15) < 1

    count = scan.asbuilt["count"]
    scan.asbuilt.simulation.density = 0.25
    ops.simulate_scan(again=scan.name)
    assert of_kind("CLOUD") == [scan] and abs(scan.asbuilt["count"] / count - 0.25) < 0.03
    assert not scan.asbuilt.findings


def check_a_profile_and_a_hall_are_live(inputs, folder):
    ops.add_profile()
    active().asbuilt.profile.profile, active().asbuilt.profile.length = "ipe 300", 2
    assert np.allclose(sorted(np.ptp(world(active()), axis=0)), (0.15, 0.3, 2), atol=1e-5)
    ops.add_hall()
    hall = active().asbuilt.hall
    hall.annex, hall.bays, hall.column = False, 2, "HEB300"
    columns = [member for member in of_kind("MEMBER") if member["role"] == "column"]
    assert [column["profile"] for column in columns] == ["HEB300"] * 6
    hall.column = "HEB301"
    assert "HEB301" in ours("blender_addon.notices").notice.text and len(of_kind("MEMBER")) == 16


def check_own_objects_are_labelled_by_collection(inputs, folder):
    scene = bpy.context.scene
    bpy.data.objects.remove(scene.objects["Cube"])
    for name, places in (("crates", (-1.5, 1.5)), ("unticked", (0,))):
        collection = bpy.data.collections.new(name)
        scene.collection.children.link(collection)
        for x in places:
            bpy.ops.mesh.primitive_cube_add(size=1, location=(x, 0, 0))
            active().users_collection[0].objects.unlink(cube := active())
            collection.objects.link(cube)
    settings().dataset, settings().count, settings().size, settings().samples = "scene", 3, 80, 2
    with refusal("Nothing is labelled"):
        ops.generate_dataset()
    bpy.data.collections["crates"].asbuilt.labelled = True
    camera = scene.objects["Camera"]
    camera.location, camera.rotation_euler = (0, 0, 5), (0, 0, 0)
    camera.data.type, camera.data.ortho_scale = "ORTHO", 5
    scene.render.resolution_x, scene.render.resolution_y = 1000, 500
    select(camera)
    before = scene.render.engine, scene.render.image_settings.file_format, len(bpy.data.objects)

    ops.generate_dataset(directory=str(folder / "set"))
    mask = np.rint(read_picture(folder / "set/masks/train/000000-0.png")[..., 0] * 65535)
    expected = np.zeros((40, 80))
    expected[12:28, 8:24], expected[12:28, 56:72] = 1, 2
    assert (mask == expected).all()
    assert "0: crates" in (folder / "set/data.yaml").read_text()
    assert all(path.read_text() for path in (folder / "set/labels").rglob("*.txt"))
    assert len(list((folder / "set/images").rglob("*.png"))) == 3
    after = scene.render.engine, scene.render.image_settings.file_format, len(bpy.data.objects)
    assert before == after and not bpy.data.filepath


def check_scattered_copies_are_instances_of_their_own(inputs, folder):
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_plane_add(size=2)
    carrier, cube = active(), scene.objects["Cube"]
    cube.scale, cube.parent, carrier.instance_type = (0.2,) * 3, carrier, "VERTS"
    carrier.show_instancer_for_render = False
    carrier.users_collection[0].asbuilt.labelled = True
    scene.objects["Camera"].location *= 0.9
    settings().dataset, settings().count, settings().size, settings().samples = "scene", 1, 128, 1
    ops.generate_dataset(directory=str(folder / "set"))
    assert len((folder / "set/labels/train/000000-0.txt").read_text().splitlines()) == 4


def check_the_preview_and_a_random_set(inputs, folder):
    settings().count, settings().size = 3, 64
    ops.preview_sample()
    width, height = bpy.data.images["Asbuilt sample"].size
    assert width == 2 * height and not (folder / "output").exists()
    ops.generate_dataset()
    assert len(list((folder / "output/dataset-filaments-1/masks").rglob("*.png"))) == 3


def check_training_gives_the_next_inspection_its_model(inputs, folder):
    with refusal("dataset first"):
        ops.train()
    scan, _ = import_wall(inputs)
    ops.inspect_filaments()
    ops.export_corrected()
    settings().epochs = 1
    ops.train()
    assert settings().filaments_model == str(folder / "output/model-filaments-1/model.onnx")
    ops.inspect_filaments()
    assert result_of(scan)["model"]["file"] == "model.onnx" and len(scan.asbuilt.findings) == 10
