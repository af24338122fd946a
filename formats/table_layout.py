"""How the rows of a text table are written, and the meaning of their cells."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..geometry.cloud import METRES_PER_UNIT

_LONGEST_ROW = 1 << 17  # The csv module's limit on a cell.
_COMMENT = re.compile(
    r"\s*(?:#(?!\d+[\s,;|]|(?:N/A|[A-Z/0]{3,5}[!?]))|//|%|```)"
)  # Not #1 or #REF!
SUMMARY_ROW = re.compile(
    r'^[ \t,;"]*(?:(?:grand )?totals?|sum|mean|average)[:"]*[\s,;|]', re.I | re.M
)
MISSING = {"", "nan", "-nan", "+nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-"}
MISSING |= {"inf", "-inf", "+inf", "infinity", "-infinity", "1.#qnan", "-1.#ind"}
_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:[eE][-+]?\d+)?"
    r"|[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?|(?: \d{3})+[.,]\d+"
    r"|(?:['’\xa0\u202f]\d{3})+(?:[.,]\d+)?))",
    re.ASCII,
)
GROUPED = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_PLAIN = str.maketrans({"−": "-", **dict.fromkeys(" '’\xa0\u202f")})
TITLE_UNITS = {**METRES_PER_UNIT, "usft": 1200 / 3937}
_UNITS = "|".join(TITLE_UNITS)
_UNIT_IN_TITLE = re.compile(rf"(?:[(\[]\s*|[_ /])({_UNITS})\s*[)\]]?$")
AXES = (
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
            for names in AXES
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
        cells = split_cells(text, self.separator)
        if not any(cells) or is_remark(text) or cells == list(self.header):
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
            if cell.lower() in MISSING:
                return math.nan
            raise InputError(f'{self.path}: line {line}: "{cell[:40]}" is not a number')
        other = "," if self.decimal == "." else "."
        if other in cell and not GROUPED[other].fullmatch(cell.partition(self.decimal)[0]):
            raise InputError(
                f'{self.path}: line {line}: "{cell}" has another decimal mark than the lines '
                "around it; use one throughout"
            )
        try:
            return float(cell.replace(other, "").replace(",", ".").translate(_PLAIN))
        except ValueError as error:
            raise InputError(f'{self.path}: line {line}: "{cell}" is not a number') from error


def title_key(title: str) -> str:
    """Return a title in lower case, without its unit and punctuation."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", _UNIT_IN_TITLE.sub("", title.lower()))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def split_cells(text: str, separator: str | None) -> list[str]:
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', text)]
    cells = next(csv.reader([text[:_LONGEST_ROW]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_remark(text: str) -> bool:
    return bool(_COMMENT.match(text) or SUMMARY_ROW.match(text))
