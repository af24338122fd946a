"""Inspecting, the results, and correcting them."""

from collections import Counter
from typing import Any

import bpy
import numpy as np

from ...geometry.palette import instance_colours
from ...geometry.phases import COLOURS
from ..operators.inspecting import filament_settings
from ..scene import cameras, objects, painting, pictures, scans, steelwork
from ..scene.objects import Object
from . import widgets
from .swatches import swatch
from .widgets import Layout, Sidebar, fields

_MOST_ROWS = 40


class InspectPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_inspect", "Inspect"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, scan = self.layout, context.scene.asbuilt, objects.current("CLOUD")
        layout.row().prop(settings, "task", expand=True)
        if settings.task == "micrographs":
            _micrographs(layout, settings)
            return
        model = objects.current("MODEL") if settings.task == "steel" else None
        ready = scan and (model or settings.task == "filaments")
        column = layout.column()
        column.enabled = bool(ready)
        widgets.main_button(column, f"asbuilt.inspect_{settings.task}", icon="VIEWZOOM")
        if not ready:
            widgets.paragraph(layout, f"Import {'an IFC model' if scan else 'a scan'} first.")
        elif scope := _scope(scan, model):
            widgets.paragraph(layout, scope)
        if settings.task == "filaments":
            _filament_options(layout, settings)
        elif options := _fold(layout, "Options"):
            names = ("tolerance_class", "tolerances", "registration", "control_points")
            fields(options, settings, *names, "steel_model", "portal", "accept_best_fit")


def _fold(layout: Layout, title: str) -> Layout | None:
    """Draw a heading that starts closed, and return its body when it is open."""
    header, body = layout.panel(f"asbuilt_{title.lower()}", default_closed=True)
    header.label(text=title)
    return body


def _filament_options(layout: Layout, settings: Any) -> None:
    if options := _fold(layout, "Options"):
        fields(options, settings, *filament_settings(settings))
    if photos := _fold(layout, "Photos"):
        fields(photos, settings, "photo_scale")
        if settings.photo_scale == "points":
            grid = photos.grid_flow(row_major=True, columns=2, align=True)
            for index, text in enumerate(("x1", "y1", "x2", "y2")):
                grid.prop(settings, "photo_points", index=index, text=text)
        sizes = {"gsd": "photo_gsd", "points": "photo_distance", "marker": "photo_marker"}
        if size := sizes.get(settings.photo_scale):
            photos.prop(settings, size)
        photos.operator("asbuilt.inspect_photos", icon="IMAGE_DATA")


def _micrographs(layout: Layout, settings: Any) -> None:
    source = ["micrographs_model"] * (not settings.masks)
    fields(layout, settings, *source, "masks", "um_per_px", "paste_percent")
    column = layout.column()
    column.enabled = bool(settings.micrographs_model or settings.masks)
    widgets.main_button(column, "asbuilt.inspect_micrographs", icon="VIEWZOOM")
    if not column.enabled:
        widgets.paragraph(layout, "Choose a model trained on your own surfaces, or their masks.")


class FindingsList(bpy.types.UIList):
    bl_idname = "ASBUILT_UL_findings"

    def draw_item(
        self, context: Any, layout: Layout, data: Any, item: Any, icon: int, owner: Any, name: str
    ) -> None:
        label = instance_colours(np.array([item.label]))[0]
        split = layout.split(factor=0.75 if item.guid else 0.62)
        colour = painting.verdict_colour(item.verdict) if item.guid else label
        if item.marker:
            split.label(text=item.name, icon="ERROR")
        else:
            swatch(split, colour, item.name)
        split.alert = item.verdict == "fail" and not item.guid
        split.label(text=item.value)


class ResultsPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_results", "Results"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        scan = objects.current("CLOUD")
        return bool(scan and scan.asbuilt.results)

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, objects.require("CLOUD").asbuilt
        verdicts = Counter(finding.verdict for finding in settings.findings if finding.guid)
        legend = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for verdict, count in verdicts.items():
            swatch(legend, painting.verdict_colour(verdict), f"{count} {verdict}")
        widgets.paragraph(layout, settings.summary)
        if settings.findings:
            layout.template_list(
                FindingsList.bl_idname, "", settings, "findings", settings, "finding"
            )
        if 0 <= settings.finding < len(settings.findings):
            widgets.paragraph(layout, settings.findings[settings.finding].details)
            layout.operator("asbuilt.show_all", icon="ZOOM_ALL")
        if verdicts and (model := objects.current("MODEL")):
            names = ["centre_lines", *["exaggeration"] * model.asbuilt.centre_lines]
            fields(layout, model.asbuilt, *names)
        widgets.report_buttons(layout, settings.results)


class PicturePanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_picture", "Picture"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return objects.current("PICTURE") is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, picture = self.layout, objects.require("PICTURE")
        settings, section = picture.asbuilt, pictures.is_section(picture)
        layout.label(text=picture.name, icon="IMAGE_DATA")
        fields(layout, settings, "tint", *["relief"] * section)
        legend = layout.row(align=True)
        for name in ("aggregate", "air") if section else ():
            swatch(legend, COLOURS[name], name)
        table = layout.column(align=True)
        for finding in settings.findings[:_MOST_ROWS]:
            row = table.split(factor=0.62)
            row.label(text=finding.name)
            row.label(text=finding.value)
        widgets.paragraph(layout, settings.summary)
        widgets.report_buttons(layout, settings.results)


class CorrectPanel(Sidebar):
    bl_idname, bl_label, bl_options = "ASBUILT_PT_correct", "Correct Labels", {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return objects.current("CLOUD") is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, editing = self.layout, objects.require("CLOUD").mode == "EDIT"
        text = "Done" if editing else "Select Points"
        layout.operator(
            "asbuilt.edit_labels", text=text, icon="RESTRICT_SELECT_OFF", depress=editing
        )
        if editing:
            widgets.paragraph(layout, "Drag a box; it also takes what is behind.")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("asbuilt.correct_labels", text="Assign").action = "ASSIGN"
        row.prop(context.scene.asbuilt, "label")
        row = column.row(align=True)
        for action in ("NEW", "MERGE", "ERASE"):
            row.operator("asbuilt.correct_labels", text=action.title()).action = action
        widgets.paragraph(
            layout, "Corrections go into exports. The report keeps what was measured."
        )
        layout.operator("asbuilt.export_corrected", icon="EXPORT")


def _scope(scan: Object, model: Object | None) -> str:
    """Return what in the scene narrows or widens the next run."""
    notes = ["Only inside the crop box."] if objects.alive(scan.asbuilt.crop) else []
    if model is None:
        return " ".join(notes + ["Only what its cameras see."] * bool(cameras.chosen_cameras(scan)))
    if count := len(steelwork.selected_members(model)):
        notes.append(f"Only the {count} selected member{'s' * (count > 1)}.")
    if (count := len(scans.with_selected(scan))) > 1:
        notes.append(f"{count} scans together.")
    return " ".join(notes)


CLASSES = (InspectPanel, FindingsList, ResultsPanel, PicturePanel, CorrectPanel)
