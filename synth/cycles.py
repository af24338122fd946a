"""Rendering with Cycles, in a child Blender that stays alive from call to call.

Blender is the application that `ASBUILT_BLENDER` names, else the bpy module, else `blender` on
the PATH. It is a process of its own because its libraries clash with ours.
"""

import atexit
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats import exchange
from ..geometry.camera import Camera
from .scene import Render, Scene

SAMPLES = 16
_ROOT = Path(__file__).resolve().parents[1]
_REPLY = "asbuilt-reply "  # Tells our lines from Blender's own.
# The package is loaded by its path: our site-packages would bring a numpy for another Python.
_START = f"""
import importlib, importlib.util, sys
spec = importlib.util.spec_from_file_location("asbuilt", {str(_ROOT / "__init__.py")!r})
sys.modules["asbuilt"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["asbuilt"])
importlib.import_module("asbuilt.blender_addon.rendering.worker").serve({_REPLY!r})
"""


def blender_available() -> bool:
    """Return whether there is a Blender to render with."""
    return _command() is not None


def render_cycles(
    scene: Scene, cameras: list[Camera], samples: int = SAMPLES, seed: int = 0
) -> list[Render]:
    """Return each camera's picture. Labels and depth come from the same pass as the light."""
    renders = ask_blender("render", scene=scene, cameras=cameras, samples=samples, seed=seed)
    return [Render(**arrays) for arrays in renders]


def cycles_device() -> str:
    """Return what Cycles renders on: a GPU when there is one, else the CPU."""
    return ask_blender("device")


def ask_blender(request: str, **arguments: Any) -> Any:
    """Return the answer to one of the requests in `blender_addon.rendering.worker`."""
    with _lock:
        if os.getpid() not in _blenders:  # A forked process must not share its parent's pipes.
            _blenders[os.getpid()] = _Blender()
        try:
            return _blenders[os.getpid()].ask(request, arguments)
        except BaseException:  # An interrupted exchange would leave the pipes out of step.
            close_blender()
            raise


@atexit.register
def close_blender() -> None:
    """End the child Blender, if there is one. The next request starts another."""
    if blender := _blenders.pop(os.getpid(), None):
        blender.close()


class _Blender:
    def __init__(self) -> None:
        command = _command()
        if command is None:
            raise InputError(
                'Cycles needs Blender: install the "blender" extra, or set ASBUILT_BLENDER to the'
                " path of the application"
            )
        self.folder = Path(tempfile.mkdtemp(prefix="asbuilt-cycles-"))
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            cwd=_ROOT,  # A sandboxed Blender sees at least the folder that it starts in.
            env=os.environ | {"ASBUILT_EXCHANGE": str(self.folder), "PYTHONSAFEPATH": "1"},
        )

    def ask(self, request: str, arguments: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):  # If it has died, its last words below say why.
            line = exchange.encode([request, arguments], self.folder)
            print(line, file=self.process.stdin, flush=True)
        said: deque[str] = deque(maxlen=20)
        for line in self.process.stdout:
            if _REPLY in line:
                reply = exchange.decode(line.partition(_REPLY)[2], self.folder)
                if "error" in reply:
                    raise InputError(reply["error"])
                return reply["result"]
            said.append(line)
        if said and said[-1].startswith("ImportError"):  # As on a server without X11's libraries.
            raise InputError(f"Blender cannot start: {said[-1].strip()}")
        raise RuntimeError("Blender stopped:\n" + "".join(said))

    def close(self) -> None:
        try:
            self.process.communicate(timeout=2)  # It leaves when its input ends.
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


_blenders: dict[int, _Blender] = {}
_lock = threading.Lock()


def _command() -> list[str] | None:
    named = os.environ.get("ASBUILT_BLENDER")
    if not named and importlib.util.find_spec("bpy"):
        return [sys.executable, "-c", _START]
    if not (application := shutil.which(named or "blender")):
        return None
    options = ["--background", "--factory-startup", "--python-exit-code", "1", "--python-expr"]
    return [str(Path(application).absolute()), *options, _START]
