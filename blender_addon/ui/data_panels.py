"""Cameras, sections, datasets and training."""

from collections import Counter
from pathlib import Path

import bpy

from ..engine.health import engine_health
from ..notices import EXTRAS
from ..operators.learning import generator_options
from ..scene import labelling, objects, previews
from . import widgets
from .widgets import Layout, Sidebar, fields


class _Closed(Sidebar):
    bl_options = {"DEFAULT_CLOSED"}


class CamerasPanel(_Closed):
    bl_idname, bl_label = "ASBUILT_PT_cameras", "Cameras"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return objects.current("CLOUD") is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, active = self.layout, context.view_layer.objects.active
        fields(layout, context.scene.asbuilt, "view", "lens", "colour", "gsd")
        if context.scene.asbuilt.view in ("scanner", "levelled"):
            layout.operator("asbuilt.add_station", icon="ADD")
        widgets.main_button(layout, "asbuilt.place_cameras", icon="OUTLINER_OB_CAMERA")
        if active and active.asbuilt.kind == "CAMERA":
            layout.row().prop(active.asbuilt, "pixels", text="Pixels")
        row = layout.row(align=True)
        row.operator("asbuilt.preview_view")
        row.operator("asbuilt.look_through")
        widgets.picture(layout, previews.VIEW)
        layout.operator("asbuilt.render_views", icon="RENDER_STILL")


class SectionsPanel(_Closed):
    bl_idname, bl_label = "ASBUILT_PT_sections", "Sections"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return objects.current("MODEL") is not None

    def draw(self, context: bpy.types.Context) -> None:
        fields(self.layout, context.scene.asbuilt, "sections")
        widgets.main_button(self.layout, "asbuilt.place_sections", icon="MESH_PLANE")
        self.layout.operator("asbuilt.preview_section")
        widgets.picture(self.layout, previews.SECTION)
        self.layout.operator("asbuilt.render_sections", icon="RENDER_STILL")


class DatasetPanel(_Closed):
    bl_idname, bl_label = "ASBUILT_PT_dataset", "Dataset"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.asbuilt
        fields(layout, settings, "dataset")
        if settings.dataset == "scene":
            _classes(layout.box())
        fields(layout, settings, *generator_options(settings), "count")
        layout.operator("asbuilt.preview_sample", icon="HIDE_OFF")
        widgets.main_button(layout, "asbuilt.generate_dataset", icon="RENDERLAYERS")
        widgets.picture(layout, previews.SAMPLE)


class TrainPanel(_Closed):
    bl_idname, bl_label = "ASBUILT_PT_train", "Train"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, health = self.layout, context.scene.asbuilt, engine_health()
        extra = "yolo" if settings.start == "yolo" else "train"
        if health.usable and extra not in health.extras:
            box = layout.box()
            widgets.paragraph(box, f"To train, tick {EXTRAS[extra]} and install the engine again.")
            widgets.engine_setup(box)
        fields(layout, settings, "train_task")
        column = layout.column(align=True)
        for index, entry in enumerate(settings.datasets):
            if entry.task != settings.train_task:
                continue
            row = column.row(align=True)
            name = Path(entry.name).name
            row.operator("asbuilt.open_path", text=name, icon="FILE_FOLDER").path = entry.name
            row.operator("asbuilt.remove_dataset", text="", icon="X").index = index
        layout.operator("asbuilt.add_dataset", icon="ADD")
        fields(layout, settings, "start", "epochs")
        widgets.main_button(layout, "asbuilt.train", icon="PLAY")
        if settings.trained:
            widgets.report_buttons(layout, settings.trained)


def _classes(layout: Layout) -> None:
    layout = layout.column(align=True)
    layout.label(text="Label by collection:")
    for collection in labelling.collections():
        layout.prop(collection.asbuilt, "labelled", text=collection.name)
    counts = Counter(labelling.classes().values())
    listed = ", ".join(f"{name} ({count})" for name, count in counts.items())
    widgets.paragraph(layout, f"Classes: {listed}" if counts else "Nothing is labelled yet.")


CLASSES = (CamerasPanel, SectionsPanel, DatasetPanel, TrainPanel)
