"""Cameras and section planes: placing, previewing and rendering them."""

import bpy
import numpy as np

from ...errors import InputError
from ...formats.results import Json
from ...geometry.slabs import TURNED
from ..engine.process import Job
from ..scene import cameras, objects, origin, previews, scans, steelwork, viewport
from ..scene.objects import Object
from .base import Action, Steps, Task, WritesFolder


def view_settings() -> Json:
    """Return the Cameras panel as the keywords of `jobs.project`."""
    settings = bpy.context.scene.asbuilt
    named = {name: getattr(settings, name) for name in ("view", "lens", "colour")}
    return {name: None if v == "auto" else v for name, v in named.items()} | {
        "gsd": settings.gsd or None
    }


def _active_or_first(candidates: list[Object], lacking: str) -> Object:
    if not candidates:
        raise InputError(lacking)
    active = bpy.context.view_layer.objects.active
    return active if active in candidates else candidates[0]


def _camera(scan: Object) -> Object:
    candidates = cameras.own_cameras(scan) + cameras.scene_cameras(scan)
    return _active_or_first(candidates, "place cameras first")


def _slab_arguments(model: Object) -> Json:
    scan = objects.require("CLOUD")
    return {
        "source": scans.source(scan),
        "design": steelwork.design_source(model),
        "scan_to_model": origin.scan_to_model(scan, model),
    }


class PlaceCameras(Task):
    """Replace the scan's cameras. Once you move one, only what they see is inspected"""

    bl_idname, bl_label = "asbuilt.place_cameras", "Place Cameras"

    def steps(self) -> Steps:
        scan = objects.require("CLOUD")
        handle, stations = objects.Handle(scan), scans.stations(scan)
        source = scans.source(scan)
        placed = yield Job("views.place", source=source, stations=stations, **view_settings())
        made = cameras.replace_cameras(handle.get(), placed["cameras"], placed["size"] / 5)
        previews.store(previews.VIEW, placed["preview"])
        eyes = [objects.pose(camera)[:3, 3] for camera in made]
        viewport.frame(np.vstack([scans.bulk(handle.get()), eyes]))
        count = "1 camera" if len(made) == 1 else f"{len(made)} cameras"
        return f"Placed {count} at {placed['gsd']:.2g} mm a pixel."


class AddStation(Action):
    """Mark where the scanner stood, at the 3D cursor. Move the empty to correct it"""

    bl_idname, bl_label = "asbuilt.add_station", "Add Scanner Position"

    def act(self, context: bpy.types.Context) -> None:
        scan = objects.require("CLOUD")
        local = objects.transform(
            np.linalg.inv(objects.pose(scan)), np.array(context.scene.cursor.location)
        )
        objects.select([scans.add_station(scan, local)])


class PreviewView(Task):
    """Project the scan through the active camera, as it stands now"""

    bl_idname, bl_label = "asbuilt.preview_view", "Preview"

    def steps(self) -> Steps:
        scan = objects.require("CLOUD")
        (camera,) = cameras.describe([_camera(scan)], scan)
        colour = view_settings()["colour"]
        pictures = yield Job(
            "views.preview", source=scans.source(scan), camera=camera, colour=colour
        )
        previews.store(previews.VIEW, pictures)


class LookThrough(Action):
    """Make this the scene's camera, give the render its image size, and look through it"""

    bl_idname, bl_label = "asbuilt.look_through", "Look Through"

    def act(self, context: bpy.types.Context) -> None:
        camera = context.scene.camera = _camera(objects.require("CLOUD"))
        if camera.asbuilt.kind == "CAMERA":
            render = context.scene.render
            render.resolution_x, render.resolution_y = cameras.pixels(camera)
        objects.select([camera])
        for area in viewport.areas():
            area.spaces.active.region_3d.view_perspective = "CAMERA"


class RenderViews(WritesFolder, Task):
    """Project every point of the scan through the scene's cameras, into a dataset folder"""

    bl_idname, bl_label = "asbuilt.render_views", "Render Views"

    def steps(self) -> Steps:
        scan = objects.require("CLOUD")
        views = cameras.describe(cameras.scene_cameras(scan), scan) or None
        output, source = self.folder(f"{scan.name}-views"), scans.source(scan)
        yield Job("views.write", source=source, output=output, cameras=views, **view_settings())
        return f"Wrote the views to {output.name}."


class PlaceSections(Task):
    """Put section planes along the selected members. Slide one with G"""

    bl_idname, bl_label = "asbuilt.place_sections", "Place Sections"

    def steps(self) -> Steps:
        model = objects.require("MODEL")
        if not (members := steelwork.selected_members(model)):
            raise InputError("select one or more members first")
        count = bpy.context.scene.asbuilt.sections
        planes = [plane for member in members for plane in steelwork.place_sections(member, count)]
        objects.select([planes[count // 2]])
        if objects.current("CLOUD"):
            yield from PreviewSection.steps(self)
        return f"Placed {len(planes)} section planes."


class PreviewSection(Task):
    """Draw the points in the slab at the active section plane"""

    bl_idname, bl_label = "asbuilt.preview_section", "Preview"

    def steps(self) -> Steps:
        model = objects.require("MODEL")
        plane = _active_or_first(steelwork.sections(model), "place sections first")
        section = steelwork.describe_section(plane)
        pictures = yield Job("sections.preview", section=section, **_slab_arguments(model))
        previews.store(previews.SECTION, pictures)


class RenderSections(WritesFolder, Task):
    """Draw the slab at every section plane at true scale, into a dataset folder"""

    bl_idname, bl_label = "asbuilt.render_sections", "Render Sections"

    def steps(self) -> Steps:
        model = objects.require("MODEL")
        if not (planes := steelwork.sections(model)):
            raise InputError("place sections first")
        output = self.folder(f"{model.name}-sections")
        sections = [steelwork.describe_section(plane) for plane in planes]
        yield Job("sections.write", sections=sections, output=output, **_slab_arguments(model))
        return f"Wrote {len(sections)} sections to {output.name}."


class ExportCorrected(WritesFolder, Task):
    """Write the scan's views or sections with its present labels, as a dataset to train on"""

    bl_idname, bl_label = "asbuilt.export_corrected", "Export as Training Data"

    def steps(self) -> Steps:
        scan = objects.require("CLOUD")
        if not (labels := scans.read_labels(scan)):
            raise InputError(f"{scan.name} has no labels yet: inspect it, or assign some")
        output = self.folder(f"{scan.name}-corrected")
        if members := {row.guid: row.label for row in scan.asbuilt.findings if row.guid}:
            model = objects.require("MODEL")
            planes = [steelwork.describe_section(plane) for plane in steelwork.sections(model)]
            found = {
                m["guid"]: [members[m["guid"]], m["found_profile"] + TURNED * m["rotated"]]
                for m in steelwork.members(model)
                if m["guid"] in members and m.get("found_profile")
            }
            count = yield Job(
                "sections.write_labelled",
                sections=planes,
                members=found,
                labels=labels,
                output=output,
                **_slab_arguments(model),
            )
        else:
            count = yield Job(
                "views.write_labelled",
                source=scans.source(scan),
                labels=labels,
                output=output,
                cameras=cameras.describe(cameras.own_cameras(scan), scan),
            )
        self.offer_for_training(output, "steel" if members else "filaments")
        return f"Wrote {count} labelled images to {output.name}."


class Enlarge(Action):
    """Open this picture in a window of its own"""

    bl_idname, bl_label, bl_options = "asbuilt.enlarge", "Enlarge", {"INTERNAL"}
    image: bpy.props.StringProperty()

    def act(self, context: bpy.types.Context) -> None:
        bpy.ops.wm.window_new()
        area = context.window_manager.windows[-1].screen.areas[0]
        area.ui_type = "IMAGE_EDITOR"
        area.spaces.active.image = bpy.data.images[self.image]


CLASSES = (
    PlaceCameras,
    AddStation,
    PreviewView,
    LookThrough,
    RenderViews,
    PlaceSections,
    PreviewSection,
    RenderSections,
    ExportCorrected,
    Enlarge,
)
