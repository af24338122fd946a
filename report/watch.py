"""What `asbuilt watch` shows: frames with the newest layer drawn in, and the report."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..formats.results import Json
from ..infer.filaments.live import Newest
from .charts import Series, chart
from .html import data_uri, write_report

_GOOD, _BAD = (60, 220, 90), (255, 70, 60)
_CHART_POINTS = 1500


def annotate(image: np.ndarray, newest: Newest | None, line: Json) -> np.ndarray:
    """Return an (h, w, 3) uint8 frame with the layer's edges and its line's figures."""
    picture, colour = image.copy(), _BAD if line["alarms"] else _GOOD
    size = max(image.shape[1] / 900, 0.5)
    if newest is not None:
        cv2.polylines(
            picture,
            list(newest.edges().astype(np.int32)),
            False,
            colour,
            round(2 * size),
            cv2.LINE_AA,
        )
    words = [f"{line['height_mm']:.2f} mm"] if line["height_mm"] is not None else []
    text = "  ".join([*words, *line["alarms"]])
    for ink, weight in (((0, 0, 0), 6), (colour, 2)):
        corner, font = (round(12 * size), round(34 * size)), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, text, corner, font, size, ink, round(weight * size), cv2.LINE_AA)
    return picture


class VideoFile:
    """An MP4 of the size of its first frame."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, rate
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def add(self, picture: np.ndarray) -> None:
        if self._writer is None:
            self._size = picture.shape[1] // 2 * 2, picture.shape[0] // 2 * 2
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path), codec, self._rate, self._size)
            if not self._writer.isOpened():
                raise InputError(f"{self._path.name}: cannot be written")
        self._writer.write(cv2.cvtColor(cv2.resize(picture, self._size), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()


def write_watch_report(
    folder: Path, result: Json, history: np.ndarray, pictures: Sequence[tuple[str, np.ndarray]]
) -> None:
    """history: (n, 2) each frame's number and height in millimetres. pictures: with captions."""
    x, y = history[:: len(history) // _CHART_POINTS + 1].T
    limits = [
        Series(x[[0, -1]], np.full(2, limit), "#6b7280", "Limit", "dashed")
        for limit in result["limits_mm"] or ()
    ]
    span = 0.3 * (result["median_height_mm"] or 0)
    plot = chart([*limits, Series(x, y)], "Frame", "Height (mm)", (1060, 260), span, whole_x=True)
    shown = [(caption, data_uri(picture)) for caption, picture in pictures]
    write_report(folder, "watch.html", result, plot=plot, pictures=shown)
