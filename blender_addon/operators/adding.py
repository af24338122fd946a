"""The Add menu: walls, steel, and simulated scans."""

import bpy
import numpy as np

from ...errors import InputError
from ..engine.process import Job
from ..notices import notice
from ..scene import folders, objects, origin, results, scans, simulation, steelwork, viewport, walls
from ..scene.objects import Object
from .base import Action, Steps, Task


def _present(target: Object, parts: list[Object], facing: np.ndarray | None = None) -> None:
    objects.hide_startup_cube()
    objects.select([target])
    viewport.frame(objects.corners(parts), facing)
    viewport.show_colours()
    viewport.open_sidebar()


class AddWall(Action):
    """Print a wall along the selected curve, in slices of the selected mesh, or on a new curve"""

    bl_idname, bl_label = "asbuilt.add_wall", "Printed Wall"

    def act(self, context: bpy.types.Context) -> None:
        objects.leave_edit_mode()
        active = context.view_layer.objects.active
        wall = walls.add_wall(active if walls.can_guide(active) and active.select_get() else None)
        if not wall.data.vertices:
            objects.remove([wall])
            raise InputError(notice.text)
        _present(
            wall, [wall], None if wall.asbuilt.wall.guide == active else np.array([0.35, 1, -0.35])
        )


class AddProfile(Action):
    """Add one steel member from the table of profiles"""

    bl_idname, bl_label = "asbuilt.add_profile", "Steel Profile"

    def act(self, context: bpy.types.Context) -> None:
        profile = objects.add("Steel profile", bpy.data.meshes.new("Steel profile"), "PROFILE")
        profile.location = context.scene.cursor.location
        steelwork.rebuild_profile(profile)
        _present(profile, [profile])


class AddHall(Action):
    """Add a portal-frame hall. It serves as the model of a steel inspection, too"""

    bl_idname, bl_label = "asbuilt.add_hall", "Steel Hall"

    def act(self, context: bpy.types.Context) -> None:
        hall = steelwork.add_root("Hall")
        hall.asbuilt.generated, hall.asbuilt["anchor"] = True, [0.0] * 3
        origin.settle(hall, objects.shift(np.array(context.scene.cursor.location)))
        steelwork.rebuild_hall(hall)
        context.scene.asbuilt.task = "steel"
        _present(hall, steelwork.members(hall))


class SimulateScan(Task):
    """Scan the selected objects with a simulated laser scanner, and import the cloud"""

    bl_idname, bl_label = "asbuilt.simulate_scan", "Simulated Scan"
    again: bpy.props.StringProperty(
        description="The name of a simulated scan to repeat", options={"HIDDEN", "SKIP_SAVE"}
    )

    def steps(self) -> Steps:
        old = bpy.context.scene.objects.get(self.again)
        subjects = simulation.subjects_of(old) if old else simulation.selected_subjects()
        handles = [objects.Handle(subject) for subject in subjects]
        repeated = old and objects.Handle(old)
        loaded = yield Job(
            "simulation.scan_meshes",
            meshes=simulation.meshes_of(subjects),
            origin=origin.scene_origin(),
            path=folders.fresh("simulated-scan", ".e57"),
            limit=results.display_limit(),
            **simulation.settings_of(old, subjects[0]),
        )
        if repeated:
            scan = repeated.get()
            scans.fill_scan(scan, loaded)
        else:
            scan = scans.add_scan(loaded)[0]
            simulation.remember(scan, [handle.get() for handle in handles])
            scans.present(scan)
        return f"Simulated {loaded['count']:,} points."


CLASSES = (AddWall, AddProfile, AddHall, SimulateScan)
