"""Pieces that several panels draw."""

import textwrap
from typing import Any

import bpy

from ..engine import locate
from ..engine.health import engine_health
from ..notices import EXTRAS, notice
from ..operators.base import running
from ..scene import scans, viewport
from ..scene.objects import Object

Layout = Any  # bpy.types.UILayout


class Sidebar(bpy.types.Panel):
    """A panel in the Asbuilt tab."""

    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", viewport.TAB


def fields(layout: Layout, owner: Any, *names: str) -> Layout:
    """Draw properties one below the other, and return their column."""
    column = layout.column()
    for name in names:
        if owner.bl_rna.properties[name].type in ("ENUM", "STRING", "POINTER"):
            row = column.split(factor=0.4)
            row.label(text=owner.bl_rna.properties[name].name)
            row.prop(owner, name, text="")
        else:
            column.prop(owner, name)
    return column


def _width() -> float:
    """Return the region's width in pixels at a scale of 1. Without a window there is no scale."""
    return bpy.context.region.width / (bpy.context.preferences.system.ui_scale or 1)


def paragraph(layout: Layout, text: str, icon: str = "NONE", alert: bool = False) -> None:
    """Draw text wrapped to the region, which a label would cut short."""
    width = _width()
    letters = max(int((width - (62 if icon == "NONE" else 86)) / 6.1), 12)
    column = layout.column(align=True)
    column.scale_y, column.alert = 0.8, alert
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, min(letters, 70))]
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number and icon != "NONE" else icon)


def main_button(layout: Layout, operator: str, **look: Any) -> None:
    """Draw a large button, or in its place the progress of its job."""
    row = layout.row(align=True)
    row.scale_y = 1.4
    if operator in running:
        _progress(row, operator)
    else:
        row.operator(operator, **look)


def _progress(row: Layout, operator: str) -> None:
    label, process = running[operator]
    text = "Cancelling" if process.cancelled_at else process.step or label
    share = f" {process.fraction:.0%}" if process.fraction else ""
    row.progress(factor=process.fraction or 0.0, text=text + share)
    row.operator("asbuilt.cancel", text="", icon="X").job = operator


def picture(layout: Layout, name: str) -> None:
    """Draw a stored preview, if there is one."""
    if (image := bpy.data.images.get(name)) and image.preview:
        column = layout.column(align=True)
        column.template_icon(image.preview.icon_id, scale=min((_width() - 50) / 20, 16))
        column.operator("asbuilt.enlarge", icon="ZOOM_IN").image = name


def report_buttons(layout: Layout, folder: str) -> None:
    """Draw the buttons that open a job's report and its folder."""
    row, report = layout.row(align=True), f"{folder}/report.html"
    row.operator("asbuilt.open_path", text="Open Report", icon="URL").path = report
    row.operator("asbuilt.open_path", text="", icon="FILE_FOLDER").path = folder


def activity(layout: Layout) -> None:
    """Draw the running jobs with their Cancel buttons, and the last message."""
    for operator in running.keys() - {"asbuilt.install_engine"}:
        _progress(layout.row(align=True), operator)
    if notice.text:
        paragraph(layout, notice.text, "ERROR" if notice.failed else "INFO", notice.failed)
        if notice.folder:
            button = layout.operator("asbuilt.open_path", text="Open Folder", icon="FILE_FOLDER")
            button.path = notice.folder


def missing_file(layout: Layout, target: Object) -> None:
    """Offer to relink a scan or model whose file is not where it was."""
    if not target.asbuilt.generated and not scans.find_file(target):
        box = layout.box()
        name = bpy.path.basename(target.asbuilt.source)
        paragraph(box, f"{name} has been moved. Inspecting and exporting need it.", "ERROR", True)
        box.operator("asbuilt.relink", icon="FILE_FOLDER").kind = target.asbuilt.kind


def engine_setup(layout: Layout) -> None:
    """Draw the engine's state and the button that installs it."""
    health, preferences = engine_health(), locate.preferences()
    icon = {True: "CHECKMARK", False: "ERROR", None: "TIME"}[health.usable]
    extras = " Training is installed." if "train" in health.extras else ""
    paragraph(layout, health.text + extras, icon)
    if health.usable is False:
        paragraph(layout, "It does the measuring. Its libraries are downloaded, and take 1 GB.")
    if not bpy.app.online_access:
        paragraph(layout, "Installing it needs online access, which is off.")
        layout.operator(
            "extensions.userpref_allow_online", text="Allow Online Access", icon="WORLD"
        )
    column = layout.column()
    column.enabled = bpy.app.online_access
    if preferences:
        fields(column, preferences, *EXTRAS)
    text = "Install Engine Again" if health.usable else "Install Engine"
    main_button(column, "asbuilt.install_engine", text=text, icon="IMPORT")
