"""The first panels: files, the scan, and the parameters of what was generated."""

import json

import bpy

from ..engine.health import engine_health
from ..scene import folders, objects, painting, scans, walls
from . import widgets
from .swatches import swatch
from .widgets import Sidebar, fields


class StartPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_start", "Asbuilt"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        if engine_health().usable is False:
            widgets.engine_setup(layout.box())
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("asbuilt.import_cloud")
        row.operator("asbuilt.import_ifc")
        row = column.row(align=True)
        row.operator("asbuilt.load_results")
        row.menu("ASBUILT_MT_add", text="Add")
        for target in filter(None, map(objects.current, ("CLOUD", "MODEL"))):
            widgets.missing_file(layout, target)
        widgets.activity(layout)


class GeneratedPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_generated", "Parameters"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _generated(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        target = _generated(context)
        assert target
        kind, layout = target.asbuilt.kind, self.layout
        group = {"WALL": "wall", "PROFILE": "profile", "MODEL": "hall", "CLOUD": "simulation"}[kind]
        settings = getattr(target.asbuilt, group)
        hidden = {"subjects", *["layers"] * (kind == "WALL" and walls.is_sliced(settings.guide))}
        fields(layout, settings, *(n for n in type(settings).__annotations__ if n not in hidden))
        if kind == "CLOUD":
            again = layout.operator("asbuilt.simulate_scan", text="Scan Again", icon="FILE_REFRESH")
            again.again = target.name


class ScanPanel(Sidebar):
    bl_idname, bl_label = "ASBUILT_PT_scan", "Scan"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return objects.current("CLOUD") is not None

    def draw(self, context: bpy.types.Context) -> None:
        scan, layout = objects.require("CLOUD"), self.layout
        settings, faces = scan.asbuilt, painting.domain(scan) == "FACE"
        size = f"{len(scan.data.polygons):,} faces" if faces else f"{settings['count']:,} points"
        if not faces and len(scan.data.vertices) < settings["count"]:
            size += f", {len(scan.data.vertices):,} shown"
        widgets.paragraph(layout, f"{scan.name}: {size}")
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for mode in painting.available(scan):
            grid.prop_enum(settings, "show", mode)
        legend = layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        for text, colour in json.loads(settings.legend):
            swatch(legend, colour, text)
        row = layout.row(align=True)
        if not faces:
            row.prop(settings, "point_size", text="Dot (mm)")
        unit = scans.unit_name(scan) or "file's"
        row.operator_menu_enum("asbuilt.set_unit", "unit", text=f"Unit: {unit}")
        row = layout.row(align=True)
        if objects.alive(settings.crop):
            row.prop(settings, "crop", text="")
        else:
            row.operator("asbuilt.add_crop_box")
        row.operator("asbuilt.export_cloud")


class SettingsPanel(Sidebar):
    bl_idname, bl_label, bl_options = "ASBUILT_PT_settings", "Settings", {"DEFAULT_CLOSED"}
    bl_order = 100

    def draw(self, context: bpy.types.Context) -> None:
        fields(self.layout, context.scene.asbuilt, "shown_millions", "output")
        folder = str(folders.output_folder())
        widgets.paragraph(self.layout, folder)
        text = "Open Output Folder"
        self.layout.operator("asbuilt.open_path", text=text, icon="FILE_FOLDER").path = folder


def _generated(context: bpy.types.Context) -> objects.Object | None:
    """Return the generated thing that is active, owns what is, or follows it."""
    target = context.view_layer.objects.active
    for wall in objects.of_kind("WALL") if target else ():
        if wall.asbuilt.wall.guide == target:
            return wall
    while target:
        settings = target.asbuilt
        if (
            settings.kind in ("WALL", "PROFILE")
            or settings.generated
            or settings.simulation.subjects
        ):
            return target
        target = target.parent
    return None


CLASSES = (StartPanel, GeneratedPanel, ScanPanel, SettingsPanel)
