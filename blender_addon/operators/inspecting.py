"""The inspections, and what the user does to their input and results."""

import bpy
import numpy as np

from ..engine.process import Job
from ..scene import (
    cameras,
    corrections,
    folders,
    objects,
    origin,
    painting,
    results,
    scans,
    steelwork,
)
from .base import Action, Steps, Task
from .files import SomeFiles


class InspectFilaments(Task):
    """Find the layers of the scanned print and measure their heights"""

    bl_idname, bl_label = "asbuilt.inspect_filaments", "Inspect Filaments"

    def steps(self) -> Steps:
        scan, settings = objects.require("CLOUD"), bpy.context.scene.asbuilt
        handle = objects.Handle(scan)
        loaded = yield Job(
            "results.inspect_filaments",
            source=scans.source(scan),
            output=folders.results_folder(scan, "filaments"),
            cameras=cameras.describe(cameras.chosen_cameras(scan), scan) or None,
            model=folders.chosen(settings.filaments_model),
        )
        return results.apply(loaded, [handle.get()])[0].asbuilt.summary


class InspectPhotos(SomeFiles, Task):
    """Find and measure the layers in photos of a print"""

    bl_idname, bl_label = "asbuilt.inspect_photos", "Inspect Photos"
    filter_image: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    def steps(self) -> Steps:
        settings, output = bpy.context.scene.asbuilt, folders.fresh("photos")
        result = yield Job(
            "filaments",
            inputs=self.paths(),
            output=output,
            gsd=settings.photo_gsd or None,
            model=folders.chosen(settings.filaments_model),
        )
        bpy.context.scene.asbuilt.photo_results = str(output)
        count = sum(len(photo["filaments"]) for photo in result["inputs"])
        return f"Found {count} filaments; see the photo report."


class InspectSteel(Task):
    """Check the scanned steel against the model: the selected members, or all if none is"""

    bl_idname, bl_label = "asbuilt.inspect_steel", "Inspect Steel"

    def steps(self) -> Steps:
        scan, model = objects.require("CLOUD"), objects.require("MODEL")
        settings, chosen = bpy.context.scene.asbuilt, scans.with_selected(scan)
        handles, design = [objects.Handle(each) for each in chosen], objects.Handle(model)
        start = origin.scan_to_model(scan, model)
        # A generated hall has no site coordinates but its place in the scene.
        moved = model.asbuilt.generated and not np.allclose(start, np.eye(4), atol=1e-3)
        hinted = settings.registration == "auto" and (moved or origin.dragged(scan, model))
        loaded = yield Job(
            "steel.inspect",
            sources=[scans.source(each) for each in chosen],
            design=steelwork.design_source(model),
            output=folders.results_folder(scan, "steel"),
            members=[member["guid"] for member in steelwork.selected_members(model)] or None,
            start=start if hinted else None,
            register=settings.registration,
            control_points=folders.chosen(settings.control_points),
            tolerance_class=int(settings.tolerance_class),
            portal=settings.portal,
            accept_best_fit=settings.accept_best_fit,
            model=folders.chosen(settings.steel_model),
        )
        shown = results.apply(loaded, [handle.get() for handle in handles], model=design.get())
        return shown[0].asbuilt.summary


class AddCropBox(Action):
    """Add a box round the scan. Move, turn and scale it: only the points inside are measured"""

    bl_idname, bl_label = "asbuilt.add_crop_box", "Add Crop Box"

    def act(self, context: bpy.types.Context) -> str:
        objects.select([scans.add_crop_box(objects.require("CLOUD"))])
        return "Move (G), turn (R) and scale (S) the box round what you want measured."


class ShowAll(Action):
    """Stop highlighting one result, and deselect its member"""

    bl_idname, bl_label = "asbuilt.show_all", "Show All"

    def act(self, context: bpy.types.Context) -> None:
        scan = objects.require("CLOUD")
        scan.asbuilt.finding, scan.asbuilt.highlight = -1, 0
        painting.paint(scan)
        scans.present(scan)


class EditLabels(Action):
    """Enter or leave Edit Mode on the scan, where you select the points to correct"""

    bl_idname, bl_label = "asbuilt.edit_labels", "Select Points"

    def act(self, context: bpy.types.Context) -> None:
        scan = objects.require("CLOUD")
        if scan.mode == "EDIT":
            objects.leave_edit_mode()
            return
        objects.select([scan])
        faces = painting.domain(scan) == "FACE"
        context.tool_settings.mesh_select_mode = not faces, False, faces
        bpy.ops.object.mode_set(mode="EDIT")


class CorrectLabels(Action):
    bl_idname, bl_label = "asbuilt.correct_labels", "Correct Labels"
    tips = {
        "ASSIGN": "Give the selection the label beside this button",
        "NEW": "Give the selection a label that is not in use",
        "MERGE": "Join all labels that the selection touches into the lowest",
        "ERASE": "Take the labels off the selection",
    }
    action: bpy.props.EnumProperty(
        name="Action", items=[(action, action.title(), tip) for action, tip in tips.items()]
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.PropertyGroup) -> str:
        return cls.tips[properties.action]

    def act(self, context: bpy.types.Context) -> str:
        scan = objects.require("CLOUD")
        return corrections.correct(scan, self.action, context.scene.asbuilt.label)


CLASSES = (
    InspectFilaments,
    InspectPhotos,
    InspectSteel,
    AddCropBox,
    ShowAll,
    EditLabels,
    CorrectLabels,
)
