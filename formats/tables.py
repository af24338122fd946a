"""Text tables as people type or save them.

`read_table` gives the cells of a small table. For a large one, `find_layout` looks at the first
lines and `formats.number_lines` reads the rest in blocks.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from ..errors import InputError
from .table_layout import (
    AXES,
    GROUPED,
    MISSING,
    TITLE_UNITS,
    Layout,
    is_number,
    is_remark,
    split_cells,
    title_key,
)

MAX_TABLE_BYTES = 64 << 20
_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_LINES = 400
_SEPARATORS = (";", "\t", "|", ",", None)  # None is any run of white space.
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]*\d[-+\d.,eE]*[\s;|][-+\d.,eE\s;|]*")


@dataclass(frozen=True)
class Table:
    """The rows of a small table, and the line of the file that each stands on."""

    layout: Layout
    rows: list[list[str]]
    lines: list[int]

    def texts(self, column: int) -> list[str]:
        return [" ".join(row[column].split()) if column < len(row) else "" for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """Return (rows, columns) float64, with NaN for empty cells."""
        values = [
            [self.layout.number(row, column, line) for column in columns]
            for row, line in zip(self.rows, self.lines, strict=True)
        ]
        return np.array(values, float).reshape(len(self.rows), len(columns))


def read_table(path: Path) -> Table:
    """Read a table that has at least one column of numbers."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path}: is larger than {MAX_TABLE_BYTES >> 20} MB, the limit for tables")
    layout = find_layout(path)
    with open_text(path) as file:
        lines = list(enumerate(_join_quoted(file.read().split("\n")), 1))[layout.skip :]
    rows = {line: cells for line, text in lines if (cells := layout.cells(text, line))}
    return Table(layout, list(rows.values()), list(rows))


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def find_layout(path: Path) -> Layout:
    """Work out the separator, decimal mark, header and first row from the top of the file.

    A file without numbers gives a layout without `numeric` columns or rows.
    """
    with open_text(path) as file:
        text = file.read(_SAMPLE_CHARACTERS)
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV or plain text in UTF-8")
    if not text.strip():
        raise InputError(f"{path}: is empty")
    lines = text.split("\n")
    if len(text) == _SAMPLE_CHARACTERS:
        lines.pop()
    lines = _join_quoted(lines[:_SAMPLE_LINES])
    separator = max(_SEPARATORS, key=lambda mark: (_clean_rows(lines, mark), -_rank(mark, text)))
    split = {index: split_cells(line, separator) for index, line in enumerate(lines)}
    rows = {
        index: cells
        for index, cells in split.items()
        if any(map(is_number, cells)) and not is_remark(lines[index])
    }
    if not rows:
        header = _header(lines, separator, 1)
        return Layout(path, separator, ".", len(header), (), header, len(lines) if header else 0)

    # Above the titles x, y and z, even lines of numbers are a preamble.
    top = next((index for index in range(min(len(lines), 30)) if _names_axes(split[index])), 0)
    rows = {index: cells for index, cells in rows.items() if index >= top} or rows
    # The lower half decides, where title lines no longer are.
    widths = Counter(map(len, list(rows.values())[len(rows) // 2 :]))
    width = max(widths, key=lambda width: (widths[width], width))
    body = [cells for cells in rows.values() if len(cells) == width]
    numeric = tuple(column for column in range(width) if _holds_numbers(body, column))
    first = next((i for i, cells in rows.items() if _is_row(cells, numeric, width)), min(rows))
    header = _header(lines[:first], separator, min(len(numeric), 3))
    first = _below_titles(split, lines, first, header)
    rows = {index + 1: cells for index, cells in rows.items() if index >= first}
    decimal = _decimal_mark(path, separator, rows, numeric)
    layout = Layout(path, separator, decimal, width, numeric, header, first, list(rows.values()))
    if header and separator is not None:
        layout = replace(layout, width=max(width, len(header)))
    if separator == ",":
        _refuse_split_decimals(layout)
    return layout


def _join_quoted(lines: list[str]) -> list[str]:
    """Put a cell with line breaks on one line. The lines that it leaves stay, empty."""
    opened = None
    for index, line in enumerate(lines):
        if line.count('"') % 2 == 0:
            continue
        if opened is not None and index - opened < 10 and re.match(r'[^"]*"(?:[,;\t]|$)', line):
            lines[opened : index + 1] = [" ".join(lines[opened : index + 1])] + [""] * (
                index - opened
            )
            opened = None
        else:
            opened = index if re.search(r'(?:^|[,;\t])"[^"]*$', line) else None
    return lines


def _clean_rows(lines: Iterable[str], separator: str | None) -> int:
    """Count the lines that `separator` parts into numbers, leaving no cell with several."""
    rows = (
        split_cells(line, separator) for line in lines if separator is None or separator in line
    )
    return sum(
        len(cells) > 1
        and any(map(is_number, cells))
        and not any(_SEVERAL_NUMBERS.fullmatch(c[:80]) and not is_number(c) for c in cells)
        for cells in rows
    )


def _rank(separator: str | None, text: str) -> int:
    return _SEPARATORS.index(separator) if separator is None or separator in text else 99


def _holds_numbers(rows: Sequence[list[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row)]
    given = [cell for cell in cells if cell.lower() not in MISSING]
    numbers = sum(map(is_number, given))
    return 2 * numbers > len(given) or (column > 0 and 2 * numbers == len(given) > 0)


def _names_axes(cells: Sequence[str]) -> bool:
    keys = set(map(title_key, cells))
    return not any(map(is_number, cells)) and all(keys & set(names) for names in AXES)


def _is_row(cells: Sequence[str], numeric: Sequence[int], width: int) -> bool:
    """Tell whether a line is mostly like a row, so that a slip in the first is not a title."""
    numbers = [is_number(cells[column]) for column in numeric if column < len(cells)]
    enough = sum(numbers) >= min(2, len(numeric))
    return enough and (len(cells) == width or (len(numeric) > 1 and numbers[0]))


def _below_titles(
    split: dict[int, list[str]], lines: Sequence[str], first: int, header: tuple[str, ...]
) -> int:
    """Return the first line under the titles with a digit: a damaged row there is still a row."""
    titles = max((index for index in range(first) if split[index] == list(header)), default=first)
    between = (index for index in range(titles + 1, first) if len(split[index]) == len(header))
    return next(
        (i for i in between if re.search(r"\d", lines[i]) and not is_remark(lines[i])), first
    )


def _header(lines: Sequence[str], separator: str | None, least: int) -> tuple[str, ...]:
    """Return the titles nearest above the rows. A line of units below them is added to them."""
    units: list[str] = []
    for line in reversed(lines):
        line = line.strip(" ").lstrip("#/%").lstrip(" ")
        cells = split_cells(
            re.sub(r" +(?=[(\[])", "", line) if separator is None else line, separator
        )
        if separator is None and len(cells) < least:
            cells = split_cells(line.replace(";", ","), ",")  # "x,y,z" above rows parted by spaces.
        if sum(cell.lower() not in MISSING for cell in cells) < least or any(map(is_number, cells)):
            continue
        bare = [cell.strip("()[] ").lower() for cell in cells]
        if sum(cell in TITLE_UNITS for cell in bare) > 1:
            units = bare
        elif any(map(title_key, cells)):
            for column, unit in enumerate(units[: len(cells)]):
                cells[column] += f" ({unit})" if unit in TITLE_UNITS else ""
            return tuple(cells)
    return ()


def _decimal_mark(
    path: Path, separator: str | None, rows: dict[int, list[str]], numeric: Sequence[int]
) -> str:
    cells = [
        (line, row[column])
        for line, row in rows.items()
        for column in numeric
        if column < len(row) and is_number(row[column])
    ]
    marked = [
        (line, cell, max(".,", key=cell.rfind)) for line, cell in cells if re.search("[.,]", cell)
    ]
    certain = Counter(mark for _, cell, mark in marked if not GROUPED[mark].fullmatch(cell))
    if certain:
        return certain.most_common(1)[0][0]
    # Every mark is followed by three digits, so it may as well group thousands.
    commas = [(line, cell) for line, cell, mark in marked if mark == ","]
    if not commas or any(cell.count(",") > 1 for _, cell in commas):
        return "."
    if len(commas) == len(marked) and separator in (";", None):
        return ","
    if len(commas) == len(cells) and separator != ",":
        return ","
    line, cell = commas[0]
    raise InputError(
        f'{path}: line {line}: the comma in "{cell}" may mark decimals or thousands; '
        "save the file with decimal points and no grouping"
    )


def _refuse_split_decimals(layout: Layout) -> None:
    """In "1,05,2,50,3,75" the commas part both the columns and the decimals."""
    rows = layout.sample
    whole = all(
        row[c].lstrip("+-").isdigit() for row in rows for c in layout.numeric if c < len(row)
    )
    too_wide = bool(layout.header) and any(c >= len(layout.header) for c in layout.numeric)
    padded = any(re.fullmatch(r"0\d+", cell) for row in rows for cell in row[1:])
    if whole and len(layout.numeric) > 3 and (too_wide or padded):
        raise InputError(
            f"{layout.path}: line {layout.skip + 1}: commas seem to part both the columns and the "
            "decimals; save the file with semicolons or with decimal points"
        )
