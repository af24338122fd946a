"""Progress of a running job, for whoever listens: the terminal, Blender or a script."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Generator[None]:
    """Call `listener(step, fraction)` for everything reported inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(step: str, fraction: float | None = None) -> None:
    """Say what is being done and, if known, how much of it is finished (0 to 1)."""
    if listener := _listener.get():
        listener(step, fraction)


def track(items: Iterable[T], step: str, total: int) -> Iterator[T]:
    """Yield `items`, reporting the share of `total` that is done."""
    report(step, 0.0)
    for done, item in enumerate(items, 1):
        yield item
        report(step, done / total)
