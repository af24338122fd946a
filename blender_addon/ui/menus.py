"""Entries in the File and Add menus, and dropping files on the viewport."""

from typing import Any

import bpy

from ..operators.files import CLOUD_SUFFIXES, IFC_SUFFIXES


class AddMenu(bpy.types.Menu):
    bl_idname, bl_label = "ASBUILT_MT_add", "Asbuilt"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("asbuilt.add_wall", icon="MOD_BUILD")
        self.layout.operator("asbuilt.add_profile", icon="MOD_SOLIDIFY")
        self.layout.operator("asbuilt.add_hall", icon="HOME")
        self.layout.separator()
        text = "Simulated Scan of Selection"
        self.layout.operator("asbuilt.simulate_scan", text=text, icon="OUTLINER_OB_POINTCLOUD")


class _Drop(bpy.types.FileHandler):
    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area) and context.area.type in ("VIEW_3D", "OUTLINER")


class DropScan(_Drop):
    bl_idname, bl_label = "ASBUILT_FH_scan", "Asbuilt Scan"
    bl_import_operator, bl_file_extensions = (
        "asbuilt.import_cloud",
        CLOUD_SUFFIXES.replace(" ", ";"),
    )


class DropIfc(_Drop):
    bl_idname, bl_label = "ASBUILT_FH_ifc", "Asbuilt Steel Model"
    bl_import_operator, bl_file_extensions = "asbuilt.import_ifc", IFC_SUFFIXES.replace(" ", ";")


def _imports(self: Any, context: bpy.types.Context) -> None:
    self.layout.operator("asbuilt.import_cloud", text="Asbuilt Scan (.e57, .las, .ply, ...)")
    self.layout.operator("asbuilt.import_ifc", text="Asbuilt Steel Model (.ifc)")
    self.layout.operator("asbuilt.load_results", text="Asbuilt Results (folder)")


def _exports(self: Any, context: bpy.types.Context) -> None:
    self.layout.operator("asbuilt.export_cloud", text="Asbuilt Scan (.ply, .las, .e57, .csv)")


def _additions(self: Any, context: bpy.types.Context) -> None:
    self.layout.menu(AddMenu.bl_idname, icon="MOD_BUILD")


CLASSES = (AddMenu, DropScan, DropIfc)
ENTRIES = {
    "TOPBAR_MT_file_import": _imports,
    "TOPBAR_MT_file_export": _exports,
    "VIEW3D_MT_add": _additions,
}
