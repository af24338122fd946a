"""The extruding moves of a G-code file."""

import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..errors import InputError
from .tables import open_text

MAX_BYTES = 256 << 20
_WORD = re.compile(r"([A-Z])[ \t]*([-+]?(?:\d+\.?\d*|\.\d+))")
_COMMAND = re.compile(r"\s*(?:N\s*\d+\s*)?[GMXYZ]\s*[-+.\d]")
_BRACKETED = re.compile(r"\(.*?\)")
_FIRST_LAYER = (";LAYER_CHANGE", ";LAYER:0")
_SETTINGS = {4, 10, 29, 30, 52}  # G codes whose X, Y and Z are no move.
_ARC_STEP = math.radians(5)
Point = tuple[float, ...]


def read_moves(path: Path) -> np.ndarray:
    """Return the (n, 2, 3) start and end in metres of each straight move that lays material.

    That is a move on which E grows; in a file without E, one between M3 or M4 and M5; and in a
    file without either, any but G0.
    """
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES >> 20} MB, the limit for G-code")
    machine, start = _Machine(), None
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise InputError(f"{path}: is not plain text; export the G-code as ASCII")
            if start is None and line.startswith(_FIRST_LAYER):
                start = len(machine.moves)  # What came before is the purge line.
            code = _BRACKETED.sub("", line.partition(";")[0]).upper()
            if _COMMAND.match(code):
                try:
                    machine.run(code)
                except ValueError as error:
                    raise InputError(f"{path}: line {number}: {error}") from error
    moves = np.array(machine.moves[start:]).reshape(-1, 9)
    moves = moves[np.isfinite(moves).all(axis=1)]
    laying = next((flags for flags in moves[:, 6:].T > 0 if flags.any()), slice(0))
    return moves[laying, :6].reshape(-1, 2, 3)


class _Machine:
    """A move is its start, its end, and whether it extrudes, pumps and feeds."""

    def __init__(self) -> None:
        self.position: Point = (math.nan,) * 3
        self.origin = [0.0] * 3
        self.unit, self.motion, self.extruded = 0.001, 0, 0.0
        self.relative = self.relative_extrusion = self.pumping = False
        self.moves: list[Point] = []

    def run(self, code: str) -> None:
        words: dict[str, float] = {}
        codes = set()
        for letter, text in _WORD.findall(code):
            value = words[letter] = float(text)
            if letter == "G":
                codes.add(value)
                self._set_mode(value)
            elif letter == "M" and value in (3, 4, 5):
                self.pumping = value != 5
            elif letter == "M" and value in (82, 83):
                self.relative_extrusion = value == 83
            elif letter == "M" and not codes:
                return  # The rest is that command's own: a limit, or a message.
        if codes & _SETTINGS:
            return
        if re.search(r"[XYZ][-+]?\d+,\d", code):
            raise ValueError("has a decimal comma; G-code needs decimal points")
        if 28 in codes:
            self.position = (math.nan,) * 3
        elif 92 in codes:
            self._rename_position(words)
        else:
            self._move(words)

    def _set_mode(self, code: float) -> None:
        if code in (0, 1, 2, 3):
            self.motion = int(code)
        elif code in (20, 21):
            self.unit = 0.0254 if code == 20 else 0.001
        elif code in (90, 91):
            self.relative = code == 91

    def _rename_position(self, words: dict[str, float]) -> None:
        self.extruded = words.get("E", self.extruded)
        here = list(self.position)
        for axis, letter in enumerate("XYZ"):
            if letter in words:
                value = words[letter] * self.unit
                here[axis] = value if math.isnan(here[axis]) else here[axis]
                self.origin[axis] = here[axis] - value
        self.position = tuple(here)

    def _move(self, words: dict[str, float]) -> None:
        start = self.position
        if self.relative:
            start = tuple(0.0 if math.isnan(value) else value for value in start)
        end = self.position = tuple(
            base + words[letter] * self.unit if letter in words else here
            for letter, here, base in zip(
                "XYZ", start, start if self.relative else self.origin, strict=True
            )
        )
        pushed = words.get("E", 0.0)
        if "E" in words:
            pushed -= 0 if self.relative or self.relative_extrusion else self.extruded
            self.extruded += pushed
        curved = self.motion > 1 and not words.keys().isdisjoint("IJR")
        if curved or start[:2] != end[:2]:
            flags = pushed > 0, self.pumping and self.motion > 0, self.motion > 0
            points = self._arc(start, end, words) if curved else (start, end)
            self.moves += [(*a, *b, *flags) for a, b in pairwise(points)]

    def _arc(self, start: Point, end: Point, words: dict[str, float]) -> list[Point]:
        a, b, sense = complex(*start[:2]), complex(*end[:2]), 1 if self.motion == 3 else -1
        if math.isnan(abs(a - b)):
            return [start, end]
        centre = a + complex(words.get("I", 0), words.get("J", 0)) * self.unit
        if "R" in words and a != b:  # A negative radius asks for the longer way round.
            radius, half = words["R"] * self.unit, (b - a) / 2
            rise = math.copysign(math.sqrt(max(radius**2 - abs(half) ** 2, 0)), radius)
            centre = a + half + 1j * sense * rise * half / abs(half)
        if centre in (a, b):
            raise ValueError("an arc has no radius")
        turn = float(sense * np.angle((b - centre) / (a - centre))) % math.tau
        turn = math.tau if abs(a - b) < 1e-9 else turn
        share = np.linspace(0, 1, math.ceil(turn / _ARC_STEP) + 1)[1:-1]
        plan = centre + (a - centre) * np.exp(1j * sense * turn * share)
        level = start[2] + (end[2] - start[2]) * share
        return [start, *zip(plan.real, plan.imag, level, strict=True), end]
