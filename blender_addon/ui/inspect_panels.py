"""Inspecting, the results, and correcting them."""

from collections import Counter
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..scene import cameras, objects, painting, scans, steelwork
from ..scene.objects import Object
from . import widgets
from .widgets import Layout, Sidebar, fields


class InspectPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_inspect", "Inspect"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, scan = self.layout, context.scene.asbuilt, objects.current("CLOUD")
        layout.row().prop(settings, "task", expand=True)
        model = objects.current("MODEL") if settings.task == "steel" else None
        if model:
            widgets.missing_file(layout, model)
        ready = scan and (model or settings.task == "filaments")
        column = layout.column()
        column.enabled = bool(ready)
        widgets.main_button(column, f"asbuilt.inspect_{settings.task}", icon="VIEWZOOM")
        if not ready:
            widgets.paragraph(
                layout, "Import an IFC model first." if scan else "Import a scan first."
            )
        elif scope := _scope(scan, model):
            widgets.paragraph(layout, scope)
        header, options = layout.panel("asbuilt_inspect_options", default_closed=True)
        header.label(text="Options" if settings.task == "steel" else "Options and Photos")
        if options and settings.task == "steel":
            names = ("tolerance_class", "registration", "control_points", "steel_model")
            fields(options, settings, *names, "portal", "accept_best_fit")
        elif options:
            fields(options, settings, "filaments_model", "photo_gsd")
            options.operator("asbuilt.inspect_photos", icon="IMAGE_DATA")
            if settings.photo_results:
                _open_buttons(options, settings.photo_results, "Photo Report")


class FindingsList(bpy.types.UIList):
    bl_idname = "ASBUILT_UL_findings"

    def draw_item(
        self, context: Any, layout: Layout, data: Any, item: Any, icon: int, owner: Any, name: str
    ) -> None:
        label = painting.label_colours(np.array([item.label]))[0]
        split = layout.split(factor=0.62)
        colour = painting.verdict_colour(item.verdict) if item.verdict else label
        widgets.swatch(split, colour, item.name)
        split.label(text=item.value)


class ResultsPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_results", "Results"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        scan = objects.current("CLOUD")
        return bool(scan and scan.asbuilt.results)

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, objects.require("CLOUD").asbuilt
        verdicts = Counter(finding.verdict for finding in settings.findings if finding.verdict)
        legend = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for verdict, count in verdicts.items():
            widgets.swatch(legend, painting.verdict_colour(verdict), f"{count} {verdict}")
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
        _open_buttons(layout, settings.results, "Open Report")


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


def _open_buttons(layout: Layout, folder: str, text: str) -> None:
    row = layout.row(align=True)
    row.operator("asbuilt.open_path", text=text, icon="URL").path = str(Path(folder, "report.html"))
    row.operator("asbuilt.open_path", text="", icon="FILE_FOLDER").path = folder


CLASSES = (InspectPanel, FindingsList, ResultsPanel, CorrectPanel)
