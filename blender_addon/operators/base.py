"""Operators as generators: each yields the processes that it waits for and gets their results."""

import sys
import time
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError
from .. import live
from ..engine.process import EngineError, Process
from ..notices import notice, sentence
from ..scene import folders, seating, viewport

Steps = Generator[Process, Any, str | None]
_LOG_TEXT = "Asbuilt log"
running: dict[str, tuple[str, Process]] = {}  # Each busy operator's label and process, by its id.


def run_to_end(steps: Steps) -> str | None:
    """Run `steps` while the caller waits, with progress on standard error."""
    result, shown = None, time.monotonic()
    try:
        while True:
            process = steps.send(result)
            try:
                while not process.poll():
                    time.sleep(0.01)
                    if time.monotonic() - shown > 5:
                        shown, share = time.monotonic(), process.fraction
                        print(process.step, f"{share:.0%}" if share else "", file=sys.stderr)
                result = process.result()
            finally:
                process.close()
    except StopIteration as end:
        return end.value
    finally:
        steps.close()


def _catch_up() -> None:
    """Take in what the user has done to our objects."""
    live.catch_up()
    seating.reseat_all()


class Action(bpy.types.Operator):
    """An operator that is done at once. `act` returns a message or raises `InputError`."""

    bl_options = {"REGISTER", "UNDO"}
    written = ""  # The folder that the message speaks of.

    def act(self, context: bpy.types.Context) -> str | None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            _catch_up()
            return self.succeed(self.act(context))
        except Exception as error:
            return self.fail(error)

    def succeed(self, message: str | None) -> set[str]:
        if message or notice.failed:  # Else the old one stays, and the panels do not jump.
            notice.say(message or "", folder=self.written)
        if message:
            self.report({"INFO"}, message)
        viewport.redraw()
        return {"FINISHED"}

    def fail(self, error: Exception) -> set[str]:
        """Report one sentence. The details of a fault of ours go to a text and the console."""
        if not isinstance(error, InputError | EngineError):
            error = EngineError(self.bl_label, "".join(traceback.format_exception(error)))
        notice.say(sentence(error), failed=True)
        if isinstance(error, EngineError):
            print(error.log, file=sys.stderr)
            log = bpy.data.texts.get(_LOG_TEXT) or bpy.data.texts.new(_LOG_TEXT)
            log.from_string(error.log)
            notice.text = f'{notice.text[:-1]}; see "{_LOG_TEXT}" in the Text Editor.'
        self.report({"ERROR"}, notice.text)
        viewport.redraw()
        return {"CANCELLED"}


class Task(Action):
    """An operator that waits for processes: modal in a window, blocking without one.

    The user works on, and may undo, while `steps` waits. So across a `yield` it keeps a
    `scene.objects.Handle`, never an object, and it uses `bpy.context`.
    """

    bl_options = {"UNDO"}

    def steps(self) -> Steps:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("This is already running")
        return cls.bl_idname not in running

    def act(self, context: bpy.types.Context) -> str | None:
        return run_to_end(self.steps())

    def execute(self, context: bpy.types.Context) -> set[str]:
        if bpy.app.background or context.window is None:
            return super().execute(context)
        notice.text = ""
        self._steps, self._process, self._timer = self.steps(), None, None
        state = self._advance()
        if "RUNNING_MODAL" in state:
            # The main window, because the preferences or a file browser may be closed meanwhile.
            self._window = context.window_manager.windows[0]
            self._timer = context.window_manager.event_timer_add(0.1, window=self._window)
            with context.temp_override(window=self._window):
                context.window_manager.modal_handler_add(self)
        return state

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type != "TIMER" or self._process is None:
            return {"PASS_THROUGH"}
        before = self._process.step, self._process.fraction
        ended = self._process.poll()
        if before != (self._process.step, self._process.fraction):
            viewport.redraw_panels()
        if not ended:
            return {"PASS_THROUGH"}
        if self._process.cancelled_at:
            self.cancel(context)
            self.written = ""
            self.succeed("Cancelled.")
            return {"CANCELLED"}
        state = self._advance()
        return {"PASS_THROUGH"} if "RUNNING_MODAL" in state else state

    def cancel(self, context: bpy.types.Context) -> None:
        """Let go of everything. Blender calls this too, when it quits or opens another file."""
        running.pop(type(self).bl_idname, None)
        if self._process:
            self._process.close()
        self._steps.close()
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None

    def _advance(self) -> set[str]:
        """Give the ended process's result to the steps, and start what they yield next."""
        waiting = False
        try:
            _catch_up()
            result = self._process and self._process.result()
            if self._process:
                self._process.close()
            self._process = self._steps.send(result)
            waiting = True
        except StopIteration as end:
            return self.succeed(end.value)
        except Exception as error:
            return self.fail(error)
        finally:
            if not waiting:
                self.cancel(bpy.context)
        running[type(self).bl_idname] = self.bl_label, self._process
        viewport.redraw_panels()
        return {"RUNNING_MODAL"}


class ChoosesFile:
    """Opens the file browser first, unless the file came by drag and drop."""

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if any(self.properties.is_property_set(name, ghost=False) for name in self.chosen):
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    chosen = ("filepath",)


class WritesFolder:
    """Writes a new folder in the output folder, or the `directory` that a script names."""

    directory: bpy.props.StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})

    def folder(self, name: str) -> Path:
        folder = folders.chosen(self.directory) or folders.fresh(name)
        self.written = str(folder)
        return folder

    @staticmethod
    def offer_for_training(dataset: Path, task: str) -> None:
        """List a dataset in the Train panel."""
        settings = bpy.context.scene.asbuilt
        entry = settings.datasets.get(str(dataset)) or settings.datasets.add()
        entry.name, entry.task, settings.train_task = str(dataset), task, task
