"""Text tables as people type or save them.

`read_table` gives the cells of a small table. For a large one, `find_layout` looks at the first
lines and `formats.number_lines` reads the rest in blocks.
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from ..errors import InputError
from ..geometry.cloud import METRES_PER_UNIT

MAX_TABLE_BYTES = 64 << 20
_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_LINES = 400
_SEPARATORS = (";", "\t", "|", ",", None)  # None is any run of white space.
_COMMENT = re.compile(
    r"\s*(?:#(?!\d+[\s,;|]|(?:N/A|[A-Z/0]{3,5}[!?]))|//|%|```)"
)  # Not #1 or #REF!
SUMMARY_ROW = re.compile(
    r'^[ \t,;"]*(?:(?:grand )?totals?|sum|mean|average)[:"]*[\s,;|]', re.I | re.M
)
_MISSING = {"", "nan", "-nan", "+nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-"}
_MISSING |= {"inf", "-inf", "+inf", "infinity", "-infinity", "1.#qnan", "-1.#ind"}
_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:[eE][-+]?\d+)?"
    r"|[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?|(?: \d{3})+[.,]\d+"
    r"|(?:['’\xa0\u202f]\d{3})+(?:[.,]\d+)?))",
    re.ASCII,
)
_GROUPED = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]*\d[-+\d.,eE]*[\s;|][-+\d.,eE\s;|]*")
_PLAIN = str.maketrans({"−": "-", **dict.fromkeys(" '’\xa0\u202f")})
TITLE_UNITS = {**METRES_PER_UNIT, "usft": 1200 / 3937}
_UNITS = "|".join(TITLE_UNITS)
_UNIT_IN_TITLE = re.compile(rf"(?:[(\[]\s*|[_ /])({_UNITS})\s*[)\]]?$")
_AXES = (
    ("x", "easting", "east", "e", "rechtswert"),
    ("y", "northing", "north", "n", "hochwert"),
    ("z", "elevation", "elev", "height", "h", "altitude", "alt", "level", "höhe", "up"),
)
_AXIS_WORDS = ("", "coord", "coordinate", "pos", "position", "point", "points", "cartesian")


@dataclass(frozen=True)
class Layout:
    """How the rows of a table are written.

    separator: None for white space.
    decimal: the decimal mark, "." or ",".
    width: cells in a row.
    numeric: the columns that hold numbers.
    header: the column titles as written; empty when there are none.
    skip: lines before the first row.
    sample: the cells of the first rows.
    """

    path: Path
    separator: str | None
    decimal: str
    width: int
    numeric: tuple[int, ...]
    header: tuple[str, ...] = ()
    skip: int = 0
    sample: list[list[str]] = field(default_factory=list)

    def column(self, *names: str) -> int | None:
        """Return the column titled by the first of `names` that there is.

        Case, punctuation and a unit are ignored: "scan_x" finds "Scan X [mm]".
        """
        titles = [title_key(title) for title in self.header]
        for name in map(title_key, names):
            if titles.count(name) > 1:
                raise InputError(f'{self.path}: two columns are titled "{name}"; rename one')
            if name in titles:
                return titles.index(name)
        return None

    def axes(self, *prefixes: str) -> list[int | None]:
        """Return the columns titled x, y and z, or easting, northing and height.

        With `prefixes` such as "scan", the titles must be like "scan_x" or "X scan".
        """
        return [
            self.column(
                *(
                    title
                    for name in names
                    for word in prefixes or _AXIS_WORDS
                    for title in (word + name, name + word)
                )
            )
            for names in _AXES
        ]

    def unit(self, column: int) -> float | None:
        """Return metres per unit if the column's title names one, as "x (mm)" does."""
        title = self.header[column].lower() if column < len(self.header) else ""
        return TITLE_UNITS[found[1]] if (found := _UNIT_IN_TITLE.search(title)) else None

    def cells(self, text: str, line: int) -> list[str] | None:
        """Return the cells of a line, or None if it is empty, a remark or the header again."""
        text = text.rstrip("\x1a")  # DOS ended files with it.
        if "\0" in text:
            raise InputError(f"{self.path}: line {line} holds binary data; the file is damaged")
        cells = _split(text, self.separator)
        if not any(cells) or _is_remark(text) or cells == list(self.header):
            return None
        if len(cells) > self.width and is_number(cells[self.width]):
            raise InputError(
                f"{self.path}: line {line} has {len(cells)} values where the others have "
                f"{self.width}"
            )
        return cells

    def number(self, cells: Sequence[str], column: int, line: int) -> float:
        """Return the value of a cell: NaN if it is empty or says so."""
        if column >= len(cells):
            raise InputError(
                f"{self.path}: line {line} has only {len(cells)} of {self.width} values"
            )
        cell = cells[column]
        if not is_number(cell):
            if cell.lower() in _MISSING:
                return math.nan
            raise InputError(f'{self.path}: line {line}: "{cell[:40]}" is not a number')
        other = "," if self.decimal == "." else "."
        if other in cell and not _GROUPED[other].fullmatch(cell.partition(self.decimal)[0]):
            raise InputError(
                f'{self.path}: line {line}: "{cell}" has another decimal mark than the lines '
                "around it; use one throughout"
            )
        try:
            return float(cell.replace(other, "").replace(",", ".").translate(_PLAIN))
        except ValueError as error:
            raise InputError(f'{self.path}: line {line}: "{cell}" is not a number') from error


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


def title_key(title: str) -> str:
    """Return a title in lower case, without its unit and punctuation."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", _UNIT_IN_TITLE.sub("", title.lower()))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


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
    split = {index: _split(line, separator) for index, line in enumerate(lines)}
    rows = {
        index: cells
        for index, cells in split.items()
        if any(map(is_number, cells)) and not _is_remark(lines[index])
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
    rows = {index + 1: cells for index, cells in rows.items() if index >= first}
    decimal = _decimal_mark(path, separator, rows, numeric)
    layout = Layout(path, separator, decimal, width, numeric, header, first, list(rows.values()))
    if header and separator is not None:
        layout = replace(layout, width=max(width, len(header)))
    if separator == ",":
        _refuse_split_decimals(layout)
    return layout


def _split(text: str, separator: str | None) -> list[str]:
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', text)]
    cells = next(
        csv.reader([text[:_SAMPLE_CHARACTERS]], delimiter=separator, skipinitialspace=True)
    )
    return [cell.strip() for cell in cells]


def _is_remark(text: str) -> bool:
    return bool(_COMMENT.match(text) or SUMMARY_ROW.match(text))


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
    rows = (_split(line, separator) for line in lines if separator is None or separator in line)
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
    given = [cell for cell in cells if cell.lower() not in _MISSING]
    numbers = sum(map(is_number, given))
    return 2 * numbers > len(given) or (column > 0 and 2 * numbers == len(given) > 0)


def _names_axes(cells: Sequence[str]) -> bool:
    keys = set(map(title_key, cells))
    return not any(map(is_number, cells)) and all(keys & set(names) for names in _AXES)


def _is_row(cells: Sequence[str], numeric: Sequence[int], width: int) -> bool:
    """Tell whether a line is mostly like a row, so that a slip in the first is not a title."""
    numbers = [is_number(cells[column]) for column in numeric if column < len(cells)]
    enough = sum(numbers) >= min(2, len(numeric))
    return enough and (len(cells) == width or (len(numeric) > 1 and numbers[0]))


def _header(lines: Sequence[str], separator: str | None, least: int) -> tuple[str, ...]:
    """Return the titles nearest above the rows. A line of units below them is added to them."""
    units: list[str] = []
    for line in reversed(lines):
        line = line.strip(" ").lstrip("#/%").lstrip(" ")
        cells = _split(re.sub(r" +(?=[(\[])", "", line) if separator is None else line, separator)
        if separator is None and len(cells) < least:
            cells = _split(line.replace(";", ","), ",")  # "x,y,z" above rows parted by spaces.
        if sum(cell.lower() not in _MISSING for cell in cells) < least or any(
            map(is_number, cells)
        ):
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
    certain = Counter(mark for _, cell, mark in marked if not _GROUPED[mark].fullmatch(cell))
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
