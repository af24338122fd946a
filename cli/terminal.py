"""Progress on standard error."""

import sys
import time
from collections.abc import Generator
from contextlib import contextmanager

from .. import progress

_LOG_INTERVAL_S = 5.0


@contextmanager
def showing_progress() -> Generator[None]:
    """Show a bar on a terminal, and otherwise a line every few seconds."""
    with _bar() if sys.stderr.isatty() else _log():
        yield


@contextmanager
def _bar() -> Generator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1.0)

    def show(step: str, fraction: float | None) -> None:
        bar.start()
        bar.update(task, description=step, completed=fraction)

    try:
        with progress.listening(show):
            yield
    finally:
        bar.stop()


@contextmanager
def _log() -> Generator[None]:
    last = time.monotonic()

    def show(step: str, fraction: float | None) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_INTERVAL_S:
            last = time.monotonic()
            print(step if fraction is None else f"{step}: {fraction:.0%}", file=sys.stderr)

    with progress.listening(show):
        yield
