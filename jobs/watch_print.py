"""`asbuilt watch`."""

import json
import re
from array import array
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Event

import numpy as np

from ..errors import InputError
from ..formats.frames import Frame, Frames
from ..formats.output import staged_folder
from ..formats.results import Json, write_result
from ..infer.filaments.live import Follower, Newest
from ..infer.filaments.plan import LAYER_TOLERANCE
from ..infer.model import Model
from ..report.watch import VideoFile, annotate, write_watch_report
from .inputs import check_positive


def watch(
    source: Path | str | int,
    output: Path | str,
    *,
    gsd: float,
    layer_height: float | None = None,
    tolerance: float | None = None,
    video: bool = False,
    idle: float | None = None,
    model: Path | str | None = None,
    on_frame: Callable[[Json], None] | None = None,
    stop: Event | None = None,
) -> Json:
    """Measure the newest layer in every frame. Returns result.json's contents.

    source: a video file, a folder of images that may grow, a camera's number or a stream's URL.
    gsd, layer_height, tolerance: millimetres: a pixel, a planned layer, and the limit on its error.
    video: whether to write annotated.mp4.
    idle: seconds after which a folder that does not grow has ended.
    on_frame: is called with each frame's line as soon as it is measured.
    stop: ends the run when set; what was measured is still written.
    """
    settings = {"gsd": gsd, "layer_height": layer_height, "tolerance": tolerance, "idle": idle}
    for name, value in settings.items():
        check_positive(f"--{name.replace('_', '-')}", value)
    if tolerance and not layer_height:
        raise InputError("a tolerance needs --layer-height")
    margin = tolerance or LAYER_TOLERANCE * (layer_height or 0)
    limits = (layer_height - margin, layer_height + margin) if layer_height else None
    network = Model("filaments", None if model is None else Path(model))
    frames = Frames(str(source), stop or Event(), idle)
    follower, log = Follower(network), _Log()
    name = re.sub(
        r"(?<=://)[^/]*@|(?<=\w)\?\w+=.*", "", str(source)
    )  # Passwords stay out of files.
    with staged_folder(Path(output), [Path(str(source)), network.path]) as folder:
        with (
            (folder / "frames.jsonl").open("w", encoding="utf-8") as lines,
            closing(VideoFile(folder / "annotated.mp4", frames.rate)) as film,
        ):
            for frame in frames:
                newest = None if frame.image is None else follower.measure(frame.image)
                line = _line(frame, newest, gsd, layer_height, limits)
                lines.write(json.dumps(line) + "\n")
                if on_frame:
                    on_frame(line)
                log.add(frame, newest, line)
                if video and frame.image is not None:
                    film.add(annotate(frame.image, newest, line))
        if not log.pictures:
            raise InputError(f"{name}: gave no frame that could be read")
        body = {"source": name, "limits_mm": limits, "note": frames.note} | log.totals()
        result = write_result(folder, "watch", network.describe(), settings, body)
        write_watch_report(folder, result, log.history(), log.annotated())
    return result


def _line(
    frame: Frame,
    newest: Newest | None,
    gsd: float,
    planned: float | None,
    limits: tuple[float, float] | None,
) -> Json:
    height = newest and round(newest.height * gsd, 3)
    alarms = newest.defects if newest else ["unreadable" if frame.image is None else "no_layer"]
    if height and limits and not limits[0] <= height <= limits[1]:
        alarms = ["too_low" if height < limits[0] else "too_high", *alarms]
    return {
        "frame": frame.index,
        "time_s": round(frame.time, 3),
        "file": frame.file,
        "height_mm": height,
        "deviation_mm": round(height - planned, 3) if height and planned else None,
        "below_top": newest and newest.below_top,
        "alarms": alarms,
    }


class _Log:
    """What the report needs of a run that may last for days."""

    def __init__(self) -> None:
        self.pictures: dict[str, tuple[np.ndarray, Newest | None, Json]] = {}
        self._history = array("d")
        self._alarms: Counter[str] = Counter()
        self._alarmed = 0

    def add(self, frame: Frame, newest: Newest | None, line: Json) -> None:
        self._history.extend([frame.index, line["height_mm"] or np.nan])
        self._alarms.update(line["alarms"])
        self._alarmed += bool(line["alarms"])
        if frame.image is not None:
            shown = self.pictures["The last frame"] = frame.image, newest, line
            for alarm in line["alarms"]:
                self.pictures.setdefault(f"The first alarm of {alarm.replace('_', ' ')}", shown)

    def history(self) -> np.ndarray:
        return np.reshape(self._history, (-1, 2))

    def totals(self) -> Json:
        numbers, heights = self.history().T
        heights = heights[np.isfinite(heights)]
        return {
            "frames": len(numbers),
            "dropped": int(numbers.max()) + 1 - len(numbers),
            "alarmed": self._alarmed,
            "alarms": dict(self._alarms),
            "median_height_mm": np.median(heights).round(3) if len(heights) else None,
        }

    def annotated(self) -> list[tuple[str, np.ndarray]]:
        return [
            (f"{caption}: frame {shown[2]['frame']}", annotate(*shown))
            for caption, shown in self.pictures.items()
        ]
