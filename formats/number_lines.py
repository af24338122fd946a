"""Long runs of numbers in a text file, read block by block."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from ..errors import InputError
from .table_layout import SUMMARY_ROW, Layout

_BLOCK_CHARACTERS = 1 << 20
_LONGEST_LINE = 1 << 16
_WORTH_COMPILED = 50 << 20  # Bytes. With fewer, numpy is done before numba has loaded.


class NumberLines:
    """Reads single lines and blocks of rows in turn, counting lines for its messages."""

    def __init__(self, path: Path, file: TextIO, lines_read: int = 0) -> None:
        self.path = path
        self.lines_read = lines_read
        self._file = file
        self._ahead = io.StringIO()
        self._large = path.stat().st_size >= _WORTH_COMPILED

    def line(self) -> str | None:
        """Return the next line, or None at the end of the file."""
        text = self._ahead.readline() or self._rest_of_line()
        self.lines_read += 1
        return text.rstrip("\n") if text else None

    def words(self) -> list[str]:
        """Return the words of the next line that has any; none at the end of the file."""
        while (text := self.line()) is not None:
            if words := text.split():
                return words
        return []

    def next_layout(self) -> Layout:
        """Return the layout of rows like the next one, which stays unread."""
        words = self.words()
        self.lines_read -= 1
        self._ahead = io.StringIO(" ".join(words) + "\n" + self._ahead.read())
        decimal = "," if "," in "".join(words) else "."
        return Layout(
            self.path, None, decimal, len(words), tuple(range(len(words))), sample=[words]
        )

    def blocks(
        self, layout: Layout, columns: Sequence[int], count: int | None = None
    ) -> Iterator[np.ndarray]:
        """Yield (rows, columns) float64: exactly `count` rows in all, or all that are left."""
        done = 0
        while count is None or done < count:
            text, lines = self._block(None if count is None else count - done)
            if not text:
                break
            values = self._parse(text, lines, layout, columns)
            self.lines_read += lines
            if not text.endswith("\n") and _ends_within_number(text, layout):
                raise InputError(f"{self.path}: is cut off in line {self.lines_read}")
            done += len(values)
            if len(values):
                yield values
        if count is not None and done < count:
            raise InputError(f"{self.path}: is cut off: it has {done:,} of {count:,} rows")

    def _parse(self, text: str, lines: int, layout: Layout, columns: Sequence[int]) -> np.ndarray:
        """Use the fastest parser that takes the block. Only the last one names a fault."""
        values = None
        if not SUMMARY_ROW.search(text[-2000:]):
            if self._large:
                values = _parse_compiled(text, lines, layout, columns)
            if values is None:
                values = _parse_clean(text, layout, columns)
        return (
            _parse_untidy(text, layout, columns, self.lines_read + 1) if values is None else values
        )

    def _block(self, most_lines: int | None) -> tuple[str, int]:
        """Return whole lines, and how many."""
        text = self._ahead.read() or self._file.read(_BLOCK_CHARACTERS) + self._rest_of_line()
        lines = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == 10)) + (
            not text.endswith("\n")
        )
        if most_lines is None or lines <= most_lines:
            return text, lines
        rest = text.split("\n", most_lines)[-1]
        self._ahead = io.StringIO(rest)
        return text[: len(text) - len(rest)], most_lines

    def _rest_of_line(self) -> str:
        text = self._file.readline(_LONGEST_LINE)
        if len(text) == _LONGEST_LINE:
            raise InputError(f"{self.path}: has a line of more than {_LONGEST_LINE:,} characters")
        return text


def count_lines(path: Path) -> int:
    """Return a number that is at least that of the file's lines, and near it."""
    lines = 1
    with path.open("rb") as file:
        while block := file.read(_BLOCK_CHARACTERS):
            codes = np.frombuffer(block, np.uint8)
            lines += np.count_nonzero(codes == 10)
            if b"\r" in block:
                lines += np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10)) + 1
    return int(lines)


def _parse_compiled(
    text: str, lines: int, layout: Layout, columns: Sequence[int]
) -> np.ndarray | None:
    from .number_kernel import parse_rows

    if layout.separator == layout.decimal:
        return None
    places = np.full(layout.width, -1)
    places[list(columns)] = range(len(columns))
    values = np.empty((lines, len(columns)))
    codes = np.frombuffer((text if text.endswith("\n") else text + "\n").encode(), np.uint8)
    rows = parse_rows(codes, ord(layout.separator or " "), ord(layout.decimal), places, values)
    return values[:rows] if rows >= 0 else None


def _parse_clean(text: str, layout: Layout, columns: Sequence[int]) -> np.ndarray | None:
    """Parse rows that all have the same cells and plain numbers, or return None."""
    if layout.decimal == ",":
        if layout.separator == "," or "." in text:
            return None
        text = text.replace(",", ".")
    if "\0" in text or "#" in text or "//" in text or "%" in text:
        return None
    kinds = [(str(column), "f8" if column in columns else "U1") for column in range(layout.width)]
    try:
        with warnings.catch_warnings(action="ignore"):  # About blocks of empty lines.
            rows = np.loadtxt(
                text.split("\n"), kinds, None, layout.separator, quotechar='"', ndmin=1
            )
    except ValueError:
        return None
    return np.column_stack([rows[str(column)] for column in columns])


def _parse_untidy(text: str, layout: Layout, columns: Sequence[int], first_line: int) -> np.ndarray:
    rows = []
    for line, row in enumerate(text.split("\n"), first_line):
        if (cells := layout.cells(row, line)) is None:
            continue
        rows.append([layout.number(cells, column, line) for column in columns])
        if len(cells) <= layout.numeric[-1]:
            layout.number(cells, layout.numeric[-1], line)  # Refuses the short row.
    return np.array(rows, float).reshape(len(rows), len(columns))


def _ends_within_number(text: str, layout: Layout) -> bool:
    """Tell whether the last line has fewer decimals at its end than all the lines before it."""
    lines = text.rsplit("\n", 21)[1:]
    ends = [line.rsplit(layout.separator, 1)[-1].strip() for line in lines if line.strip()]
    decimals = [len(end.partition(layout.decimal)[2]) for end in ends]
    return len(decimals) > 20 and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]
