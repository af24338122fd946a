"""The extension's preferences."""

import bpy

from ..engine import locate
from . import widgets


class Preferences(bpy.types.AddonPreferences):
    bl_idname = locate.PACKAGE

    engine: bpy.props.StringProperty(
        name="Existing Engine",
        description="The asbuilt command of an installation of your own, or its environment",
        subtype="FILE_PATH",
    )
    training: bpy.props.BoolProperty(
        name="With Training", description="Also install PyTorch, which takes several GB"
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
