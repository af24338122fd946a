"""PTS and PTX: text files of one or more scans, each of which states its size."""

import logging
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ..number_lines import NumberLines, count_lines
from ..table_layout import Layout, is_number
from ..tables import open_text
from . import xyz
from .builder import CloudBuilder, check_room

_SHORTEST_ROW = 5  # Characters in "1 2 3".


def read(path: Path) -> Cloud:
    with open_text(path) as file:
        text = NumberLines(path, file)
        if path.suffix.lower() == ".ptx":
            return _read_ptx(text)
        words = text.words()
        if len(words) != 1 or not words[0].isdecimal() or not _is_plain(text.next_layout()):
            return xyz.read(path)  # Many programs give a plain point list this suffix.
        return _read_pts(text, words)


def _read_pts(text: NumberLines, words: list[str]) -> Cloud:
    builder = CloudBuilder(text.path, count_lines(text.path))
    while words:
        count = _count(text, words)
        check_room(text.path, count, _SHORTEST_ROW)
        if count:
            layout = _row_layout(text)
            for values in text.blocks(layout, range(layout.width), count):
                _add(builder, values[:, :3], values[:, 3:])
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
    builder = CloudBuilder(text.path, count_lines(text.path), scanned=True)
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
        layout = _row_layout(text)
        for values in text.blocks(layout, range(layout.width), columns * rows):
            # A ray that met nothing is written as 0 0 0.
            values = values[(values[:, 0] != 0) | (values[:, 1] != 0) | (values[:, 2] != 0)]
            _add(builder, values[:, :3] @ matrix[:3, :3] + matrix[3, :3], values[:, 3:])
    return builder.finish()


def _add(builder: CloudBuilder, points: np.ndarray, further: np.ndarray) -> None:
    """The further columns are intensity, colour, or both in that order."""
    width = further.shape[1]
    rgb = further[:, :3].T if width == 3 else further[:, 1:4].T
    stored = rgb.astype(np.uint16)
    coloured = width >= 3 and (stored == rgb).all() and stored.max(initial=0) > 1  # Not normals.
    has_intensity = width not in (0, 3)
    builder.add(points.T, stored if coloured else None, further[:, 0] if has_intensity else None)


def _is_plain(layout: Layout) -> bool:
    return layout.width != 1 and all(map(is_number, layout.sample[0]))


def _row_layout(text: NumberLines) -> Layout:
    layout = text.next_layout()
    if layout.width < 3:
        raise InputError(f"{text.path}: is cut off: line {text.lines_read + 1} lacks x, y and z")
    return layout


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
