"""PTS and PTX: text files of one or more scans, each of which states its size."""

import logging
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ..number_lines import NumberLines, count_lines
from ..tables import Layout, open_text
from . import xyz
from .builder import CloudBuilder, check_room

_SHORTEST_ROW = 5  # Characters in "1 2 3".


def read(path: Path) -> Cloud:
    with open_text(path) as file:
        text = NumberLines(path, file)
        if path.suffix.lower() == ".ptx":
            return _read_ptx(text)
        words = text.words()
        if len(words) != 1 or not words[0].isdecimal() or text.next_layout().width == 1:
            return xyz.read(path)  # Many programs give a plain point list this suffix.
        return _read_pts(text, words)


def _read_pts(text: NumberLines, words: list[str]) -> Cloud:
    builder = CloudBuilder(text.path, count_lines(text.path))
    while words:
        count = _count(text, words)
        check_room(text.path, count, _SHORTEST_ROW)
        if count:
            layout = text.next_layout()
            rgb, intensity = _further_columns(layout)
            for values in text.blocks(layout, range(layout.width), count):
                _add(builder, values[:, :3], values, rgb, intensity)
        words = text.words()
        if len(words) >= 3:
            logging.getLogger(__name__).warning(
                "%s: the rows from line %d on are left out, since the file's count excludes them",
                text.path,
                text.lines_read,
            )
            break
    return builder.finish()


def _read_ptx(text: NumberLines) -> Cloud:
    builder = CloudBuilder(text.path, count_lines(text.path))
    while words := text.words():
        columns, rows = _count(text, words), _count(text, text.words())
        check_room(text.path, columns * rows, _SHORTEST_ROW)
        position, *_ = (_numbers(text, 3) for _ in range(4))
        matrix = np.array([_numbers(text, 4) for _ in range(4)])  # Multiplies rows from the right.
        if not position.any():
            position = matrix[3, :3]
        builder.start_scan(position if position.any() else None)
        if not columns * rows:
            continue
        layout = text.next_layout()
        rgb, intensity = _further_columns(layout)
        for values in text.blocks(layout, range(layout.width), columns * rows):
            # A ray that met nothing is written as 0 0 0.
            values = values[(values[:, 0] != 0) | (values[:, 1] != 0) | (values[:, 2] != 0)]
            _add(builder, values[:, :3] @ matrix[:3, :3] + matrix[3, :3], values, rgb, intensity)
    return builder.finish()


def _add(
    builder: CloudBuilder,
    points: np.ndarray,
    values: np.ndarray,
    rgb: slice | None,
    intensity: int | None,
) -> None:
    builder.add(
        points.T,
        values[:, rgb].T.clip(0, 255).astype(np.uint8) if rgb else None,
        values[:, intensity] if intensity else None,
    )


def _further_columns(layout: Layout) -> tuple[slice | None, int | None]:
    """Return where colour and intensity stand."""
    if layout.width < 3:
        raise InputError(f"{layout.path}: is cut off: a row of x, y and z is missing")
    if layout.width == 6:
        return slice(3, 6), None
    return slice(4, 7) if layout.width >= 7 else None, 3 if layout.width > 3 else None


def _count(text: NumberLines, words: list[str]) -> int:
    if len(words) != 1 or not words[0].isdecimal():
        raise InputError(
            f"{text.path}: line {text.lines_read} should give the size of a scan; the file is of "
            "another kind, or has more points than it claims"
        )
    return int(words[0])


def _numbers(text: NumberLines, count: int) -> np.ndarray:
    words = text.words()
    if len(words) != count:
        raise InputError(
            f"{text.path}: line {text.lines_read} should hold {count} numbers of a scanner's pose"
        )
    return np.array([word.replace(",", ".") for word in words], float)
