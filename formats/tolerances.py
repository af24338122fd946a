"""The table of tolerances: the shipped one, with a user's rows laid over it."""

import math
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..assets import ASSETS
from ..errors import InputError
from .table_layout import split_cells
from .tables import open_text, read_table

SHIPPED = ASSETS / "tolerances.csv"
_LIMITS = ("length_over", "least_mm", "most_mm")
_TEXTS = ("row", "measures", "source")


@dataclass(frozen=True)
class Tolerance:
    """A limit of the length over `length_over`, kept between `least_mm` and `most_mm`."""

    length_over: float | None
    least_mm: float | None
    most_mm: float | None
    row: str
    measures: str
    source: str

    def limit_mm(self, length: float) -> float | None:
        """Return the limit for a length in metres, or None if the check is not to be judged."""
        if self.length_over is None:
            return self.most_mm or self.least_mm
        limit = max(1000 * length / self.length_over, self.least_mm or 0)
        return min(limit, self.most_mm or math.inf)

    @property
    def rule(self) -> str:
        """The limit in words."""
        if self.length_over is None:
            return f"{limit:g} mm" if (limit := self.limit_mm(0)) else "not judged"
        bounds = (("at least", self.least_mm), ("at most", self.most_mm))
        return ", ".join([f"L/{self.length_over:g}", *(f"{w} {mm:g} mm" for w, mm in bounds if mm)])


def read_tolerances(tolerance_class: int, path: Path | None = None) -> dict[str, Tolerance]:
    """Return one class's tolerance for each check."""
    if tolerance_class not in (1, 2):
        raise InputError(f"--class must be 1 or 2, not {tolerance_class}")
    rows = _read(SHIPPED, {})
    if path:
        rows |= _read(path, rows)
    return {check: row for (check, number), row in rows.items() if number == tolerance_class}


def _read(
    path: Path, shipped: dict[tuple[str, int], Tolerance]
) -> dict[tuple[str, int], Tolerance]:
    table = read_table(path)
    wanted = ("check", "class", *_LIMITS)
    columns = [column for name in wanted if (column := table.layout.column(name)) is not None]
    if len(columns) < len(wanted):
        raise InputError(f"{path}: needs the columns {', '.join(wanted)}, as in {SHIPPED}")
    words = [table.layout.column(name) for name in _TEXTS]
    texts = [[""] * len(table.rows) if column is None else table.texts(column) for column in words]
    names = {check.lower(): check for check, _ in shipped}
    with open_text(path) as file:  # A first row with a typing slip would pass for a title.
        for line, text in enumerate(islice(file, table.layout.skip), 1):
            cells = split_cells(text.rstrip("\n"), table.layout.separator)
            if len(cells) > columns[0] and cells[columns[0]].strip().lower() in names:
                raise InputError(f"{path}: line {line}: the class or a limit is not a number")
    if not table.rows:
        raise InputError(f"{path}: has no rows under its titles")
    rows = {}
    for line, given, (number, *limits), row, measures, source in zip(
        table.lines,
        table.texts(columns[0]),
        table.numbers(columns[1:]).tolist(),
        *texts,
        strict=True,
    ):
        check = names.get(given.strip().lower().replace(" ", "_")) if shipped else given
        if check is None:
            raise InputError(
                f'{path}: line {line}: "{given}" is none of {", ".join(names.values())}'
            )
        if number not in (1, 2) or any(limit <= 0 or math.isinf(limit) for limit in limits):
            raise InputError(f"{path}: line {line}: the class must be 1 or 2, and limits above 0")
        key = check, int(number)
        if key in rows:
            raise InputError(f"{path}: line {line}: {check} in class {key[1]} is given twice")
        ratio, least, most = (None if math.isnan(limit) else limit for limit in limits)
        if old := shipped.get(key):
            measures = measures or old.measures
            changed = (ratio, least, most) != (old.length_over, old.least_mm, old.most_mm)
            if not source or (changed and source == old.source):  # An edited copy.
                source = path.name
        rows[key] = Tolerance(ratio, least, most, row, measures, source)
    return rows
