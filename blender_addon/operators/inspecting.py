"""The inspections, and what the user does to their input and results."""

import bpy
import numpy as np

from ...errors import InputError
from ...formats.results import Json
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
    viewport,
)
from .base import Action, Steps, Task
from .files import SomeFiles


def _filament_options() -> Json:
    """Return the panel's options that hold for scans and photos alike."""
    settings = bpy.context.scene.asbuilt
    given = {name: getattr(settings, name) for name in filament_settings(settings)}
    for name in given.keys() & {"plan", "print_ifc", "filaments_model"}:
        given[name] = folders.chosen(given[name])
    keywords = {"print_ifc": "ifc", "filaments_model": "model"}
    return {keywords.get(name, name): value for name, value in given.items() if value}


def filament_settings(settings: bpy.types.PropertyGroup) -> list[str]:
    """Return the names of the options that make sense with those that are set."""
    names = ["seen_from"]
    if settings.seen_from == "side":
        names += ["plan", *["layer_height"] * (not settings.plan), "first_layer"]
        names += ["tolerance", "total_tolerance"] * bool(settings.plan or settings.layer_height)
    return [*names, "print_ifc", *["element"] * bool(settings.print_ifc), "filaments_model"]


class InspectFilaments(Task):
    """Find the layers of the scanned print, measure them, and look for defects"""

    bl_idname, bl_label = "asbuilt.inspect_filaments", "Inspect Filaments"

    def steps(self) -> Steps:
        scan = objects.require("CLOUD")
        handle = objects.Handle(scan)
        loaded = yield Job(
            "results.inspect_filaments",
            source=scans.source(scan),
            output=folders.results_folder(scan, "filaments"),
            cameras=cameras.describe(cameras.chosen_cameras(scan), scan) or None,
            **_filament_options(),
        )
        return f"Inspected {results.apply(loaded, [handle.get()])[0].name}."


class _InspectsImages(SomeFiles):
    filter_image: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    def inspect(self, job: str, options: Json) -> Steps:
        paths = self.paths()
        output = folders.fresh(f"{paths[0].stem}-{job}")
        loaded = yield Job("results.inspect_images", job=job, paths=paths, output=output, **options)
        return results.present(results.apply(loaded, []), loaded)


class InspectPhotos(_InspectsImages, Task):
    """Find and measure the layers in photos of a print"""

    bl_idname, bl_label = "asbuilt.inspect_photos", "Inspect Photos"

    def steps(self) -> Steps:
        settings = bpy.context.scene.asbuilt
        scale = {
            "none": {},
            "gsd": {"gsd": settings.photo_gsd},
            "points": {"scale_points": [*settings.photo_points, settings.photo_distance]},
            "marker": {"marker": settings.photo_marker},
        }[settings.photo_scale]
        return (yield from self.inspect("filaments", _filament_options() | scale))


class InspectMicrographs(_InspectsImages, Task):
    """Measure air, aggregate and paste in images of polished concrete"""

    bl_idname, bl_label = "asbuilt.inspect_micrographs", "Inspect Micrographs"

    def steps(self) -> Steps:
        settings = bpy.context.scene.asbuilt
        model, masks = folders.chosen(settings.micrographs_model), folders.chosen(settings.masks)
        if not (model or masks):
            raise InputError("choose a model that was trained on your surfaces, or their masks")
        numbers = {name: getattr(settings, name) or None for name in ("um_per_px", "paste_percent")}
        return (
            yield from self.inspect(
                "micrographs", numbers | ({"masks": masks} if masks else {"model": model})
            )
        )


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
            tolerances=folders.chosen(settings.tolerances),
            portal=settings.portal,
            accept_best_fit=settings.accept_best_fit,
            model=folders.chosen(settings.steel_model),
        )
        shown = results.apply(loaded, [handle.get() for handle in handles], model=design.get())
        viewport.frame(objects.corners(steelwork.members(design.get())))
        if len(shown) == 1 and shown[0].visible_get():
            shown[0].select_set(False)  # An outline round every point would hide the verdicts.
        return f"Inspected {shown[0].name}."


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
        if "VERDICT" in painting.available(scan) and (model := objects.current("MODEL")):
            viewport.frame(objects.corners(steelwork.members(model)))


class EditLabels(Action):
    """Enter or leave Edit Mode on the scan, where you select the points to correct"""

    bl_idname, bl_label = "asbuilt.edit_labels", "Select Points"

    def act(self, context: bpy.types.Context) -> None:
        scan = objects.require("CLOUD")
        if scan.mode == "EDIT":
            objects.leave_edit_mode()
            viewport.see_through(False)
            return
        objects.select([scan])
        faces = painting.domain(scan) == "FACE"
        context.tool_settings.mesh_select_mode = not faces, False, faces
        bpy.ops.object.mode_set(mode="EDIT")
        viewport.see_through(not faces)  # Else a box would take only one point of each pixel.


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
    InspectMicrographs,
    InspectSteel,
    AddCropBox,
    ShowAll,
    EditLabels,
    CorrectLabels,
)
