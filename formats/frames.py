"""Frames from a video file, a camera, a stream or a folder that grows."""

import os
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from .images import IMAGE_SUFFIXES, read_photo

_POLL_S = 0.05
_FINISHED_S = 5.0  # A folder of images that does not grow in this time is a recording.
_WRITING_S = 2.0  # An unreadable file that is younger may be only half written.
_AHEAD = 8  # Frames of a file that are decoded while one is measured.


@dataclass(frozen=True)
class Frame:
    """index: from 0, counting dropped frames too. time: seconds from the start.

    image: (h, w, 3) uint8 RGB, or None for a file that cannot be read.
    """

    index: int
    time: float
    image: np.ndarray | None
    file: str | None = None


class Frames:
    """Yields every frame of a recording, and of a live source only the latest.

    idle: seconds without a new file after which a folder has ended.
    note: afterwards, how the source ended, if that needs saying.
    """

    def __init__(self, source: str, stop: threading.Event, idle: float | None = None) -> None:
        self.source, self.stop, self.idle = source, stop, idle
        self.note: str | None = None
        self.rate = 10.0  # Frames a second, for a source that states none.
        self._is_file = Path(source).is_file()
        self._capture = None if Path(source).is_dir() else self._open()

    def __iter__(self) -> Iterator[Frame]:
        return self._from_folder() if self._capture is None else self._from_capture(self._capture)

    def _open(self) -> cv2.VideoCapture:
        source, path = self.source, Path(self.source)
        if not (path.exists() or source.isdigit() or "://" in source):
            raise InputError(f"{source}: no such file or folder")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Its complaints would add lines.
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # pyright: ignore[reportAttributeAccessIssue]
        is_camera = source.isdigit() and not path.exists()
        capture = cv2.VideoCapture(int(source) if is_camera else source)
        if not capture.isOpened():
            raise InputError(
                f"{source}: " + ("not a video" if self._is_file else "does not answer")
            )
        self.rate = rate if 0 < (rate := capture.get(cv2.CAP_PROP_FPS)) < 1000 else self.rate
        return capture

    def _from_capture(self, capture: cv2.VideoCapture) -> Iterator[Frame]:
        waiting: queue.Queue[Frame] = queue.Queue(_AHEAD if self._is_file else 1)
        leave = threading.Event()
        reader = threading.Thread(target=self._read, args=(capture, waiting, leave), daemon=True)
        reader.start()
        try:
            while not self.stop.is_set() and (reader.is_alive() or not waiting.empty()):
                with suppress(queue.Empty):
                    yield waiting.get(timeout=_POLL_S)
        finally:
            leave.set()
            reader.join(1)

    def _read(
        self, capture: cv2.VideoCapture, waiting: "queue.Queue[Frame]", leave: threading.Event
    ) -> None:
        start, index = time.monotonic(), 0
        while not leave.is_set() and (read := capture.read())[0]:
            seconds = index / self.rate if self._is_file else time.monotonic() - start
            frame = Frame(index, seconds, cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
            while waiting.full() and not leave.is_set():
                if self._is_file:
                    time.sleep(0.002)
                else:
                    with suppress(queue.Empty):
                        waiting.get_nowait()
            with suppress(queue.Full):
                waiting.put_nowait(frame)
            index += 1
        stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) if self._is_file else 0
        if not leave.is_set() and index < 0.98 * stated - 2:
            self.note = f"The video is cut short: it ends after {index} of its {stated} frames."
        capture.release()

    def _from_folder(self) -> Iterator[Frame]:
        seen: set[str] = set()
        start = grown = time.monotonic()
        backlog, patience = True, self.idle
        while not self.stop.is_set():
            fresh = self._images(seen)
            # What was there at the start is a recording; of later files only the newest counts.
            if not backlog:
                fresh.sort(key=_written)
            for place, path in enumerate(fresh):
                if self.stop.is_set():
                    return
                image = None
                if backlog or place >= len(fresh) - 1 - _is_young(fresh[-1]):
                    with suppress(InputError):
                        image = read_photo(path)
                    if image is None and _is_young(path):
                        continue
                    yield Frame(len(seen), time.monotonic() - start, image, path.name)
                seen.add(path.name)
                grown = time.monotonic()
                patience = self.idle or (_FINISHED_S if backlog else None)
            backlog = False
            if patience and time.monotonic() - grown > patience:
                self.note = f"The folder did not grow for {patience:g} s; --idle sets that time."
                return
            self.stop.wait(0 if fresh and fresh[-1].name in seen else _POLL_S)

    def _images(self, seen: set[str]) -> list[Path]:
        """Return the new images, with frame9 before frame10."""
        names = [name for name in os.listdir(self.source) if name not in seen and name[0] != "."]  # noqa: PTH208
        paths = [Path(self.source, name) for name in sorted(names, key=lambda n: (len(n), n))]
        return [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]


def _written(path: Path) -> float:
    with suppress(OSError):  # Cameras delete their old files.
        return path.stat().st_mtime
    return 0.0


def _is_young(path: Path) -> bool:
    return abs(time.time() - _written(path)) < _WRITING_S
