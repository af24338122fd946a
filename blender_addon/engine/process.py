"""Child processes that are polled, so that Blender needs no thread and never waits."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError
from ...formats import exchange
from ...formats.results import version
from . import locate

_GRACE_S = 3.0  # How long a cancelled process may take to tidy up.


class EngineError(RuntimeError):
    """A job failed for a reason that is not the user's input."""

    def __init__(self, what: str, log: str) -> None:
        lines = log.strip().splitlines() or ["it was stopped, perhaps for lack of memory"]
        cause = lines[-1].partition(":")[0] if "Traceback" in log else lines[-1]
        super().__init__(f"{what} failed ({cause.strip()[:200]})")
        self.log = log


def environment() -> dict[str, str]:
    """Return the engine's environment: none of Blender's Python, and this Blender for Cycles."""
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    blender = {"ASBUILT_BLENDER": bpy.app.binary_path} if bpy.app.binary_path else {}
    return kept | blender | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}


class Process:
    """A running command. `step` and `fraction` say how far it is."""

    def __init__(
        self, command: Sequence[str | Path], step: str, folder: Path | None = None
    ) -> None:
        self.title, self.step = step, step
        self.fraction: float | None = None
        self.folder = folder or Path(tempfile.mkdtemp(prefix="asbuilt-"))
        self.cancelled_at: float | None = None
        self._read = 0
        # Files, because a pipe cannot be read without blocking on Windows.
        with (self.folder / "out").open("wb") as out, (self.folder / "log").open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=log,
                    env=environment(),
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                shutil.rmtree(self.folder, ignore_errors=True)
                raise InputError(f"{command[0]}: cannot be started: {error.strerror}") from error

    def poll(self) -> bool:
        """Take in new output, and return whether the process has ended."""
        ended = self._process.poll() is not None
        if self.cancelled_at and time.monotonic() - self.cancelled_at > _GRACE_S:
            self._stop(at_once=True)
        with (self.folder / "out").open("rb") as out:
            out.seek(self._read)
            whole, newline, _ = out.read().rpartition(b"\n")
        self._read += len(whole + newline)
        for line in whole.split(b"\n") if newline else ():
            self._take(line.decode(errors="replace"))
        return ended

    def result(self) -> Any:
        """Return what the ended process gave, or raise why it gave nothing."""
        if self._process.returncode:
            raise EngineError(self.title, self._log())

    def cancel(self) -> None:
        """Ask the process and its children to stop. `poll` insists after a while."""
        self.cancelled_at = self.cancelled_at or time.monotonic()
        self._stop(at_once=False)

    def close(self) -> None:
        """End the process if it still runs, and remove its files."""
        if self._process.poll() is None:
            self.cancel()
            while not self.poll():
                time.sleep(0.02)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _take(self, line: str) -> None:
        """Handle one line of standard output."""

    def _log(self) -> str:
        return (self.folder / "log").read_text("utf-8", "replace")

    def _stop(self, at_once: bool) -> None:
        if self._process.poll() is not None:
            return
        if sys.platform == "win32":
            command = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
            subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
        else:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL if at_once else signal.SIGINT)


class Job(Process):
    """One function running in the engine; `jobs.blender.protocol` describes the exchange."""

    def __init__(self, function: str, /, **arguments: Any) -> None:
        engine = locate.require_engine()
        folder = Path(tempfile.mkdtemp(prefix="asbuilt-"))
        job = {"version": version(), "function": function, "arguments": arguments}
        (folder / "job.json").write_text(exchange.encode(job, folder), "utf-8")
        self._answer: dict[str, Any] = {}
        super().__init__([engine, "job", folder / "job.json"], "The engine", folder)
        self.step = ""

    def result(self) -> Any:
        if "error" in self._answer:
            raise InputError(self._answer["error"])
        if "result" not in self._answer:
            raise EngineError(self.title, self._log())
        return self._answer["result"]

    def _take(self, line: str) -> None:
        if line.startswith(('{"step"', '{"result"', '{"error"')):  # C libraries print here too.
            self._answer = exchange.decode(line, self.folder)
            self.step = self._answer.get("step", self.step)
            self.fraction = self._answer.get("fraction")
