"""Running one job for Blender.

The job is a file of JSON, `{"version", "function", "arguments"}`, in `formats.exchange`'s form.
`function` is a name in `jobs`, or `module.name` in this package. The answer is lines of JSON on
standard output: any number of `{"step", "fraction"}`, then `{"result"}` or `{"error"}`.
"""

import importlib.util
import signal
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import jobs, progress
from ...errors import InputError
from ...formats import exchange
from ...formats.results import Json, version

_PROGRESS_INTERVAL_S = 0.1


def serve(file: Path, extra: dict[str, Callable[..., Any]]) -> bool:
    """Run the job in `file` and return whether it succeeded. `extra` adds functions by name."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Cancel, even if Blender ignores it.
    events, last = sys.stdout, ("", 0.0)

    def send(event: Json) -> None:
        print(exchange.encode(event, file.parent), file=events, flush=True)

    def report(step: str, fraction: float | None) -> None:
        nonlocal last
        if step != last[0] or time.monotonic() - last[1] > _PROGRESS_INTERVAL_S:
            last = step, time.monotonic()
            send({"step": step, "fraction": fraction})

    try:
        name, arguments = _read_job(file)
        with progress.listening(report), redirect_stdout(sys.stderr):
            send({"result": (extra.get(name) or find_function(name))(**arguments)})
    except InputError as error:
        send({"error": str(error)})
    except OSError as error:
        send({"error": f"{error.filename}: {error.strerror}" if error.filename else str(error)})
    else:
        return True
    return False


def status() -> Json:
    """Return this engine's version and the optional extras that it has."""
    modules = {"synth": "embreex", "train": "timm", "yolo": "ultralytics"}
    extras = [extra for extra, module in modules.items() if importlib.util.find_spec(module)]
    return {"version": version(), "extras": extras}


def _read_job(file: Path) -> tuple[str, Json]:
    try:
        job = exchange.decode(file.read_text("utf-8"), file.parent)
        wanted, name, arguments = job["version"], job["function"], job["arguments"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file}: not a job from the Blender extension") from error
    if wanted != version():
        raise InputError(
            f"the engine is version {version()} and the extension {wanted}: "
            "install the engine again in the preferences"
        )
    return name, arguments


def find_function(name: str) -> Callable[..., Any]:
    """Return the function that a job names."""
    module, _, function = name.rpartition(".")
    try:
        return getattr(import_module(f".{module}", __package__) if module else jobs, function)
    except AttributeError as error:
        raise InputError(f"the engine has no job called {name}") from error
