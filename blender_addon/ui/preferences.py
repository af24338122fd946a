"""The extension's preferences."""

import bpy

from ..engine import locate
from ..notices import EXTRAS
from . import widgets


class Preferences(bpy.types.AddonPreferences):
    bl_idname = locate.PACKAGE

    engine: bpy.props.StringProperty(
        name="Existing Engine",
        description="The asbuilt command of an installation of your own, or its environment",
        subtype="FILE_PATH",
    )
    train: bpy.props.BoolProperty(
        name=EXTRAS["train"], description="Also install PyTorch, which takes several GB"
    )
    yolo: bpy.props.BoolProperty(
        name=EXTRAS["yolo"], description="Also install PyTorch and Ultralytics, which is AGPL"
    )

    def draw(self, context: bpy.types.Context) -> None:
        widgets.engine_setup(self.layout)
        widgets.activity(self.layout)
        self.layout.prop(self, "engine")
        if engine := locate.find_engine():
            widgets.paragraph(self.layout, f"In use: {engine}")
            widgets.paragraph(
                self.layout, "To start, press N in the 3D viewport and open the Asbuilt tab."
            )


CLASSES = (Preferences,)
