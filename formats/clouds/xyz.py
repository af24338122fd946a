"""Point lists: XYZ, CSV and the like."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ..number_lines import NumberLines, count_lines
from ..table_layout import TITLE_UNITS, Layout, is_number
from ..tables import find_layout, open_text
from .builder import CloudBuilder, block_slices
from .fields import COLOUR_NAMES, INTENSITY_NAMES, named_columns

_ID_NAMES = ("id", "point", "point id", "pt", "no", "nr", "number", "index", "name", "p")
_SIGNATURES = {"ply": "PLY", "solid": "STL", "ISO-10303-21;": "IFC", "FIELDS": "PCD", "v": "OBJ"}


def read(path: Path) -> Cloud:
    layout = find_layout(path)
    with open_text(path) as file:
        text = NumberLines(path, file)
        top = [(text.line() or "").split() for _ in range(layout.skip)]
        for words in (*top, *layout.sample[:1]):
            if words and words[0] in _SIGNATURES:
                raise InputError(f"{path}: is {_SIGNATURES[words[0]]} under another suffix")
        if not layout.numeric:
            if None in layout.axes() or text.words():
                raise InputError(f"{path}: holds no rows of x, y and z")
            return Cloud(np.empty((0, 3)))
        xyz, titled = _coordinates(layout)
        rgb, intensity = _titled_columns(layout) if titled else _plain_columns(layout, xyz)
        builder = CloudBuilder(path, count_lines(path))
        rows = 0
        for values in text.blocks(layout, [*xyz, *rgb, *intensity]):
            builder.add(
                values.T[:3], values.T[3:6] if rgb else None, values.T[-1] if intensity else None
            )
            rows += len(values)
    if top and len(top[-1]) == 1 and top[-1][0].isdecimal() and rows < (count := int(top[-1][0])):
        raise InputError(f"{path}: is cut off: it has {rows:,} of the {count:,} points it claims")
    units = {layout.unit(column) for column in xyz} - {None}
    if len(units) > 1:
        raise InputError(f"{path}: the titles of x, y and z name different units")
    return builder.finish(next(iter(units), None) or 1.0)


def write(path: Path, cloud: Cloud, properties: Mapping[str, np.ndarray]) -> None:
    """Write a line of titles, unless an XYZ file holds only coordinates in metres."""
    columns = named_columns(cloud, properties)
    separator = "," if path.suffix.lower() == ".csv" else " "
    names = (name for name, size in TITLE_UNITS.items() if abs(size / cloud.unit - 1) < 1e-7)
    unit = "" if cloud.unit == 1 else "_" + next(names, "")
    titles = [name + unit if name in ("x", "y", "z") else name for name in columns]
    formats = ["%.7g" if values.dtype.kind == "f" else "%d" for values in columns.values()]
    row = separator.join(["%.6f"] * 3 + formats[3:]) + "\n"
    with path.open("w", encoding="ascii", newline="") as file:
        if separator == "," or titles != ["x", "y", "z"] or not len(cloud):
            file.write(separator.join(titles) + "\n")
        for rows in block_slices(len(cloud)):
            block = np.column_stack([values[rows] for values in columns.values()])
            file.write(row * len(block) % tuple(block.ravel().tolist()))


def _coordinates(layout: Layout) -> tuple[list[int], bool]:
    """Return the columns of x, y and z, and whether their titles say so."""
    path, axes = layout.path, layout.axes()
    titled = [column for column in axes if column is not None]
    if len(titled) == 3:
        if layout.separator is None and len(layout.header) != layout.width:
            if titled != [0, 1, 2] or (layout.width > 3 and _has_ids(layout)):
                raise InputError(
                    f"{path}: has {len(layout.header)} titles for {layout.width} columns; "
                    "give each column one title without spaces"
                )
            return titled, False
        if layout.numeric[-1] == len(layout.header) and _has_ids(layout):
            return [column + 1 for column in titled], False  # R puts no title above row names.
        return titled, True
    if layout.column("lat", "latitude") is not None:
        raise InputError(f"{path}: holds latitude and longitude; export it in a projected system")
    columns = [c for c in layout.numeric if c != layout.column(*_ID_NAMES) or not titled]
    if len(columns) > 3 and columns[0] == layout.numeric[0] and _has_ids(layout):
        columns = columns[1:]
    columns = columns[:3]
    if len(columns) < 3 or columns[2] - columns[0] != 2:
        raise InputError(f"{path}: line {layout.skip + 1}: has no three numbers for x, y and z")
    pairs = zip(axes, columns, strict=True)
    if len(titled) > 1 and any(axis not in (None, column) for axis, column in pairs):
        raise InputError(f"{path}: cannot tell the coordinates apart; title them x, y and z")
    return columns, False


def _has_ids(layout: Layout) -> bool:
    """Tell whether the first of at least four columns of numbers only numbers the points."""
    first, *others = (_cells(layout, column) for column in layout.numeric[:4])
    if len(others) < 3 or not all(cell.isdecimal() for cell in first):
        return False
    steps = np.diff([float(cell) for cell in first])
    fractional = [any(layout.decimal in cell for cell in cells) for cells in others]
    if len(set(first)) < 0.9 * len(first):
        return False
    if all(fractional) or (len(steps) > 1 and np.mean(steps == 1) > 0.8):
        return True
    if any(fractional[:2]) or (len(steps) > 2 and (steps > 0).all()):
        raise InputError(
            f"{layout.path}: line {layout.skip + 1}: the first number may be an id or x; "
            'add a line of titles such as "id x y z"'
        )
    return False


def _titled_columns(layout: Layout) -> tuple[list[int], list[int]]:
    """Return the columns of red, green and blue, and that of intensity; each may be empty."""

    def find(*names: str) -> list[int]:
        column = layout.column(*names)
        return [column] if column is not None and column in layout.numeric else []

    rgb = [column for names in zip(*COLOUR_NAMES, strict=True) for column in find(*names)]
    return rgb if len(rgb) == 3 else [], find(*INTENSITY_NAMES)


def _plain_columns(layout: Layout, xyz: list[int]) -> tuple[list[int], list[int]]:
    """As `_titled_columns`, from the values, where they leave no doubt."""
    further = [column for column in layout.numeric if column > xyz[2]]
    rows = [
        row for row in layout.sample if all(c < len(row) and is_number(row[c]) for c in further)
    ]
    if not further or not rows:
        return [], []
    values = np.array([[layout.number(row, c, layout.skip + 1) for c in further] for row in rows])
    at = list(range(len(further)))
    for start in range(len(further) - 2):
        if np.allclose(np.linalg.norm(values[:, start : start + 3], axis=1), 1, atol=0.02):
            del at[start : start + 3]  # Normals.
            break
    whole = (values == np.rint(values)).all(axis=0)
    byte = whole & (values >= 0).all(axis=0) & (values <= 255).all(axis=0)
    rgb = []
    if len(at) in (3, 4):
        starts = [s for s in range(len(at) - 2) if byte[at[s : s + 3]].all()]
        if len(starts) == 2:  # Colour channels follow each other more closely than intensity does.
            starts.sort(key=lambda s: np.abs(np.diff(values[:, at[s : s + 3]])).mean())
        if starts and values[:, at[starts[0] : starts[0] + 3]].max(axis=0).min() > 1:
            rgb = at[starts[0] : starts[0] + 3]
    rest = [index for index in at if index not in rgb]
    if len(rest) == 1:
        column = values[:, rest[0]]
        label = whole[rest[0]] and column.min() >= 0 and column.max() < 32
        if not label and column.min() >= (-2048 if whole[rest[0]] else 0) and column.max() < 65536:
            return [further[index] for index in rgb], [further[rest[0]]]
    return [further[index] for index in rgb], []


def _cells(layout: Layout, column: int) -> list[str]:
    return [row[column] for row in layout.sample if column < len(row) and is_number(row[column])]
