"""What a printer was told to do, layer by layer: from G-code, or a table of points or heights."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..errors import InputError
from .gcode import read_moves
from .table_layout import is_remark, split_cells
from .tables import Table, open_text, read_table

GCODE_SUFFIXES = {".g", ".gco", ".gcode", ".nc", ".ngc"}
TOOLPATH_SUFFIXES = GCODE_SUFFIXES | {".csv", ".tsv", ".txt", ".xyz"}
MAX_LAYERS = 20_000
_LEVEL = 1e-6  # Metres within which two heights are the same.
_THINNEST_LAYER = 0.00012  # Finer steps are a helix's, rounded.
_HEIGHT_TITLES = ("nozzle height", "nozzle z", "z nozzle", "z", "height", "nozzle", "level")


@dataclass(frozen=True)
class Layer:
    """One layer, or one turn of a helix.

    height: metres from the bed to the nozzle; in a helix, at the end of the turn.
    paths: the (n, 3) polylines in metres along which it extrudes; none in a table of heights.
    """

    height: float
    paths: list[np.ndarray]


@dataclass(frozen=True)
class Toolpath:
    """Layers from the lowest up."""

    layers: list[Layer]
    helical: bool = False

    @property
    def heights(self) -> np.ndarray:
        """(layers,) nozzle heights in metres."""
        return np.array([layer.height for layer in self.layers])

    @property
    def pitch(self) -> float:
        """The usual layer height in metres."""
        heights = self.heights
        return float(np.median(np.diff(heights)) if len(heights) > 1 else heights[0])


def read_toolpath(path: Path) -> Toolpath:
    """Read G-code, a table of x, y and z along the path, or a table of nozzle heights.

    A table is in the unit that its titles name; else in millimetres, or in metres if its layers
    would be thinner than 0.12 mm.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.suffix.lower() not in TOOLPATH_SUFFIXES:
        raise InputError(f"{path}: a toolpath is one of {', '.join(sorted(TOOLPATH_SUFFIXES))}")
    if path.suffix.lower() in GCODE_SUFFIXES:
        return _layered(path, read_moves(path))
    table = read_table(path)
    _check_first_row(table)
    axes = [column for column in table.layout.axes() if column is not None]
    if not table.layout.header and len(table.layout.numeric) == 3:
        axes = list(table.layout.numeric)
    return _from_points(table, axes) if len(axes) == 3 else _from_heights(table)


def _check_first_row(table: Table) -> None:
    """Refuse a damaged row under the titles, which would pass for a remark and lose a layer."""
    layout, below_titles = table.layout, False
    with open_text(layout.path) as file:
        for line, text in enumerate(islice(file, layout.skip), 1):
            cells = split_cells(text, layout.separator)
            if below_titles and not is_remark(text) and re.search(r"\d|nan|n/a|#", text.lower()):
                raise InputError(f"{layout.path}: line {line} lacks a value")
            below_titles |= cells == list(layout.header)


def _from_heights(table: Table) -> Toolpath:
    layout = table.layout
    if not table.rows:
        raise InputError(f"{layout.path}: has no rows of numbers")
    column = layout.column(*_HEIGHT_TITLES)
    counter = layout.column("layer", "layer number", "n", "no", "index", "id")
    candidates = [c for c in layout.numeric if c != counter]
    if column is None and not layout.header and len(candidates) == 2:
        counter, column = candidates
    elif column is None and len(candidates) == 1:
        column = candidates[0]
    if column is None:
        raise InputError(f"{layout.path}: needs columns x, y and z, or one of nozzle heights (z)")
    heights = _complete(table, [column])[:, 0]
    if counter in layout.numeric:
        numbers = _complete(table, [counter])[:, 0]
        heights = heights[np.argsort(numbers)]
        if (np.diff(np.sort(numbers)) != 1).any() or numbers.min() > 1:
            raise InputError(f"{layout.path}: the layers' numbers skip, repeat or start after 1")
    steps = np.diff(heights, prepend=0)
    if not len(heights) or (steps[1:] <= 0).any():
        raise InputError(f"{layout.path}: nozzle heights above the bed must rise from row to row")
    unit = layout.unit(column) or _likely_unit(float(np.median(steps)))
    return Toolpath([Layer(height, []) for height in (heights * unit).tolist()])


def _from_points(table: Table, axes: list[int]) -> Toolpath:
    layout = table.layout
    points = _complete(table, axes)
    if len(points) < 2:
        raise InputError(f"{layout.path}: a path needs at least two points")
    laying = np.ones(len(points) - 1, bool)
    if (column := layout.column("path", "polyline", "curve", "path id", "line")) is not None:
        names = np.array(table.texts(column))
        laying &= names[1:] == names[:-1]
    if (column := layout.column("extrude", "extruding", "pump")) is not None:
        laying &= ~np.isin(np.char.lower(table.texts(column)[1:]), ("0", "false", "no", "off"))
    moves = np.stack([points[:-1], points[1:]], axis=1)[laying]
    rising = moves[:, 0, 2] != moves[:, 1, 2]
    if rising.mean(dtype=float) <= 0.5 and not _is_rounded_helix(moves):
        moves = moves[~rising]  # The step up to the next layer's start.
        guess = np.diff(np.unique(moves[..., 2]), prepend=0)[-1] if len(moves) else 1
    else:
        guess = _turn(moves)[0] or np.ptp(moves[..., 2])
    units = [layout.unit(axis) or layout.unit(axes[2]) or _likely_unit(guess) for axis in axes]
    return _layered(layout.path, moves * units)


def _complete(table: Table, columns: list[int]) -> np.ndarray:
    values = table.numbers(columns)
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1))[:1]:
        raise InputError(f"{table.layout.path}: line {table.lines[row]} lacks a value")
    return values


def _likely_unit(pitch: float) -> float:
    return 1.0 if pitch * 0.001 < _THINNEST_LAYER else 0.001


def _layered(path: Path, moves: np.ndarray) -> Toolpath:
    """Sort (n, 2, 3) moves into layers. A ramp belongs to the layer that it leads up to."""
    length = _lengths(moves)
    moves, length = moves[length > 0], length[length > 0]
    if not len(moves):
        raise InputError(f"{path}: has no moves that extrude")
    z = moves[..., 2].round(6)
    level = z[:, 0] == z[:, 1]
    heights, which = np.unique(z[level, 0], return_inverse=True)
    helical = length[level].sum() < 0.5 * length.sum() or _is_rounded_helix(moves)
    if helical:
        pitch, turn_length = _turn(moves)
        if not pitch or np.ptp(z) > pitch * MAX_LAYERS or (z[:, 1] < z[:, 0]).mean() > 0.05:
            raise InputError(f"{path}: its layers are neither level nor the turns of a helix")
        flat = heights[np.bincount(which, length[level], len(heights)) > turn_length / 2]
        base = flat[flat < np.median(z)]
        start = base.max(initial=z.min())
        turns = max(int(np.ceil((z.max() - start) / pitch - 0.05)), 1)
        heights = np.append(base, start + pitch * np.arange(1, turns + 1))
    if len(heights) > MAX_LAYERS:
        raise InputError(f"{path}: has more than {MAX_LAYERS:,} layers")
    layer = np.searchsorted(heights, z.mean(axis=1) - _LEVEL).clip(max=len(heights) - 1)
    apart = np.abs(moves[1:, 0] - moves[:-1, 1]).max(axis=1) > _LEVEL
    starts = np.flatnonzero(np.append(True, apart | (layer[1:] != layer[:-1])))
    layers = [Layer(height, []) for height in heights.tolist()]
    for index, run in zip(layer[starts], np.split(moves, starts[1:]), strict=True):
        layers[index].paths.append(np.vstack([run[:1, 0], run[:, 1]]))
    return Toolpath(layers, bool(helical))


def _lengths(moves: np.ndarray) -> np.ndarray:
    return np.linalg.norm(moves[:, 1, :2] - moves[:, 0, :2], axis=1)


def _is_rounded_helix(moves: np.ndarray) -> bool:
    """Return whether the path climbs by many little steps on each turn."""
    z = moves[..., 2]
    steps = np.diff(np.unique(z[z[:, 0] == z[:, 1], 0]))
    return len(steps) > 30 and bool(_turn(moves)[0] > 15 * np.median(steps))


def _turn(moves: np.ndarray) -> tuple[float, float]:
    """Return the rise and length of one turn of a helix, or zeros.

    A turn is over when the path comes through the same gate again, in the same direction.
    """
    length = _lengths(moves)
    run = np.cumsum(length)
    gate = int(np.searchsorted(run, run[-1] / 2))
    forward = (moves[gate, 1, :2] - moves[gate, 0, :2]) / max(length[gate], _LEVEL)
    offset = moves[..., :2] - moves[gate, :, :2].mean(axis=0)
    ahead, aside = offset @ forward, offset @ (forward[::-1] * (-1, 1))
    through = np.flatnonzero((ahead[:, 0] < 0) & (ahead[:, 1] >= 0))
    share = ahead[through, 0] / (ahead[through, 0] - ahead[through, 1])
    near = np.abs(aside[through].mean(axis=1)) <= 0.1 * np.abs(offset).max()
    z = moves[through, 0, 2] + share * (moves[through, 1, 2] - moves[through, 0, 2])
    if near.sum() < 2:
        return 0.0, 0.0
    rise, around = (float(np.median(np.diff(values[near]))) for values in (z, run[through]))
    return max(rise, 0.0), around
