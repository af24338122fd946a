"""Installing the engine, and cancelling what runs."""

import bpy

from ..engine import locate
from ..engine.install import install
from ..engine.process import Job
from ..notices import EXTRAS
from .base import Steps, Task, running


class InstallEngine(Task):
    """Download the libraries that measure and generate into a folder of the extension's own"""

    bl_idname, bl_label, bl_options = "asbuilt.install_engine", "Install Engine", {"INTERNAL"}

    def steps(self) -> Steps:
        preferences = locate.preferences()
        yield from install([extra for extra in EXTRAS if getattr(preferences, extra, False)])
        if preferences:
            preferences.engine = ""  # A path of the user's would hide the new one.
        status = yield Job("protocol.status")
        return f"Installed engine {status['version']}."


class Cancel(bpy.types.Operator):
    """Stop this job. Earlier results stay as they were"""

    bl_idname, bl_label, bl_options = "asbuilt.cancel", "Cancel", {"INTERNAL"}
    job: bpy.props.StringProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        if self.job in running:
            running[self.job][1].cancel()
        return {"FINISHED"}


CLASSES = (InstallEngine, Cancel)
