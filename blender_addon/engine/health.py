"""Whether the engine works. It is asked once for each installation, without waiting."""

from dataclasses import dataclass

import bpy

from ...errors import InputError
from ..scene import viewport
from . import locate
from .process import EngineError, Job


@dataclass(frozen=True)
class Health:
    """`usable` is None while the answer is awaited."""

    usable: bool | None
    text: str
    extras: tuple[str, ...] = ()


_known: dict[tuple[str, int], Health] = {}


def engine_health() -> Health:
    """Return what is known of the engine, and start finding out if that is nothing."""
    engine = locate.find_engine()
    if engine is None:
        where = "is not at the path below" if locate.chosen_path() else "is not installed yet"
        return Health(False, f"The engine {where}.")
    key = str(engine), engine.stat().st_mtime_ns
    if key not in _known:
        _known[key] = Health(None, "Checking the engine.")
        if not bpy.app.background:  # No timers run there.
            _ask(key)
    return _known[key]


def _ask(key: tuple[str, int]) -> None:
    job: Job | None = None

    def listen() -> float | None:
        nonlocal job
        try:
            job = job or Job("protocol.status")
            if not job.poll():
                return 0.2
            status = job.result()
            _known[key] = Health(True, f"Engine {status['version']} is ready.", status["extras"])
        except (InputError, EngineError) as error:
            _known[key] = Health(False, f"Not usable: {error}.")
        if job:
            job.close()
        viewport.redraw()
        return None

    bpy.app.timers.register(listen, persistent=True)
