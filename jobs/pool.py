"""Spreading independent pieces of work over processes, or over the machines of a Dask cluster."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeVar

from .. import progress
from ..errors import InputError, require

Item = TypeVar("Item")
Result = TypeVar("Result")
# Submits a call, and says how many calls may wait or run at a time.
_Backend = tuple[Callable[..., Any], Callable[[], int]]

_AHEAD = 4  # Calls for each worker: enough to keep it busy while a slow call holds up the order.
_CONNECT_S = 10
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def core_count() -> int:
    """Return how many cores this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def check_workers(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}")


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield `work(item)` in order. `work` must pickle, and may run twice if a machine is lost.

    workers: local processes; one means this process.
    scheduler: a Dask scheduler's address or scheduler file, whose workers then do the work.
    """
    workers = min(workers, len(items))
    if scheduler is None and workers <= 1:
        yield from map(work, items)
        return
    with _processes(workers) if scheduler is None else _cluster(scheduler) as (submit, room):
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(submit(work, item))
            while len(waiting) >= room():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def _processes(workers: int) -> Generator[_Backend]:
    # Forking would copy the locks of OpenCV's and Embree's threads in whatever state they are.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)

    def submit(work: Callable[[Any], Any], item: Any) -> Future[Any]:
        with _for_children():  # The pool starts its processes on demand.
            return pool.submit(work, item)

    try:
        yield submit, lambda: _AHEAD * workers
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _for_children() -> Generator[None]:
    """Start processes with one thread each, and without running the user's script again."""
    main, unset = sys.modules["__main__"], set(_THREAD_LIMITS) - os.environ.keys()
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        for name in unset:
            del os.environ[name]


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever after its parent was killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Generator[_Backend]:
    require("distributed", "cluster")
    from distributed import Client, KilledWorker

    is_file = scheduler.lower().endswith(".json")
    if not scheduler or (is_file and not os.access(scheduler, os.R_OK)):
        raise InputError(f'--scheduler "{scheduler}" is neither an address nor a readable file')
    where: dict[str, Any] = {"scheduler_file" if is_file else "address": scheduler}
    try:
        client = Client(**where, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there") from error
    with client:
        progress.report(f"Waiting for a worker at {scheduler}")
        client.wait_for_workers(1)

        def room() -> int:  # Workers come and go.
            return _AHEAD * max(sum(dict(client.nthreads()).values()), 1)  # pyright: ignore

        try:
            yield client.get_executor(pure=False).submit, room
        except KilledWorker as error:
            raise InputError(
                f"{scheduler}: its workers keep dying; are they short of memory?"
            ) from error
        except ModuleNotFoundError as error:
            raise InputError(f"{scheduler}: its workers lack {error.name}") from error
