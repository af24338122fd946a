"""A procedural portal-frame hall. Needs only numpy, so Blender can import it."""

import hashlib
import string
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...geometry.camera import UP
from ...geometry.grid import grid_position
from ...geometry.members import Design, GridLine, Member, Mesh, Role, frame_along, sweep
from ...geometry.sections import Section, circle, find_profile, rectangle

_X, _Y = np.eye(3)[:2]
_PLATE = 0.02
_BRACE = Section("CHS88.9x4", (circle(0.0889, 24), circle(0.0809, 24)[::-1]))
_GUID_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "_$"


@dataclass(frozen=True)
class Hall:
    """Portal frames that span along y and repeat along x. Metres, and degrees of roof pitch.

    annex: a lean-to and a braced bay at one corner, so that the hall fits a scan only one way.
    """

    bays: int = 4
    bay: float = 6.0
    span: float = 14.0
    height: float = 6.0
    pitch: float = 8.0
    column: str = "HEA240"
    rafter: str = "IPE360"
    tie: str = "HEA140"
    annex: bool = True


def random_hall(rng: np.random.Generator) -> Hall:
    """Return a hall of about 30 members, of common sizes."""
    return Hall(
        bays=int(rng.integers(3, 5)),
        bay=round(rng.uniform(4.5, 7), 1),
        span=round(rng.uniform(9, 18), 1),
        height=round(rng.uniform(4.5, 8), 1),
        pitch=float(rng.choice([0, 5, 8, 12, 18])),
        column=str(rng.choice(["HEA200", "HEA240", "HEA300", "HEB200", "HEB260", "IPE400"])),
        rafter=str(rng.choice(["IPE240", "IPE300", "IPE360", "IPE450", "HEA260"])),
        tie=str(rng.choice(["HEA120", "HEA160", "IPE160", "IPE200", "HEB140"])),
    )


def build_hall(hall: Hall) -> Design:
    """Return the hall's members, plates and grid. The floor is at z = 0."""
    column, rafter, tie = map(_profile, (hall.column, hall.rafter, hall.tie))
    if not (1 <= hall.bays <= 500 and min(hall.bay, hall.span / 2, hall.height) >= 1.5):
        raise InputError("a hall needs 1 to 500 bays, and bays, half spans and height of 1.5 m")
    frame = _Frame()
    xs, rise = np.arange(hall.bays + 1) * hall.bay, np.tan(np.radians(hall.pitch)) * hall.span / 2
    eaves, face = hall.height - rafter.size[1] / 2, column.size[1] / 2 + _PLATE
    for x in xs:
        for y, inward in ((0, face), (hall.span, -face)):
            frame.add("column", column, (x, y, _PLATE), (x, y, hall.height), _Y)
            frame.add("beam", rafter, (x, y + inward, eaves), (x, hall.span / 2, eaves + rise))
    level, gap = hall.height - 0.7, column.size[0] / 2 + _PLATE
    for x in xs[:-1]:
        for y in (0, hall.span):
            frame.add("beam", tie, (x + gap, y, level), (x + hall.bay - gap, y, level))
    ys = [0, hall.span]
    if hall.annex:
        out, low, post = -0.7 * hall.bay, 0.6 * hall.height, _profile("HEB160")
        ys.insert(0, out)
        for x in xs[:2]:
            frame.add("column", post, (x, out, _PLATE), (x, out, low + 0.15), _Y)
            frame.add("beam", _profile("IPE220"), (x, out + 0.1, low), (x, -face, low))
        frame.add("other", _BRACE, (xs[-2] + 0.4, 0, 0.3), (xs[-1] - 0.4, 0, level - 0.4))
    across = [GridLine(str(n), np.array([(x, ys[0]), (x, ys[-1])])) for n, x in enumerate(xs, 1)]
    along = [GridLine("ABC"[n], np.array([(0, y), (xs[-1], y)])) for n, y in enumerate(ys)]
    grids = [(across, along)]
    members = [replace(member, grid=grid_position(member, grids)) for member in frame.members]
    return Design(members, storeys=[("Ground", 0.0)], grids=grids, fittings=frame.plates)


def block(
    start: np.ndarray, end: np.ndarray, width: float, depth: float, web: np.ndarray = UP
) -> Mesh:
    """Return a box from `start` to `end`, `depth` thick in the direction nearest to `web`."""
    frame = frame_along(np.subtract(end, start), web)
    return sweep(Section("", (rectangle(width, depth),)), start, end, frame)


def _profile(name: str) -> Section:
    section = find_profile(name)
    if section is None:
        raise InputError(f'"{name}" is not in the table of profiles; try one such as HEA200')
    return section


class _Frame:
    """Members and their plates, as they are added."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self.plates: list[Mesh] = []

    def add(
        self, role: Role, section: Section, first: tuple, last: tuple, web: np.ndarray = UP
    ) -> None:
        start, end = np.array(first, float), np.array(last, float)
        frame, length = frame_along(end - start, web), float(np.linalg.norm(end - start))
        number = 1 + sum(member.role == role for member in self.members)
        mark = {"column": "C", "beam": "B", "other": "V"}[role] + str(number)
        digest = hashlib.sha256(mark.encode()).digest()
        guid = "0" + "".join(_GUID_DIGITS[byte % 64] for byte in digest[:21])
        name = "Brace" if role == "other" else role.title()
        mesh = sweep(section, start, end, frame)
        self.members.append(Member(guid, name, mark, role, section, start, frame, length, *mesh))
        width, depth = section.size
        spare = 0.16 if role == "column" else 0.03
        self.plates.append(
            block(start - _PLATE * frame[2], start, width + spare, depth + spare, web)
        )
        self.plates.append(block(end, end + _PLATE / 2 * frame[2], width + 0.02, depth + 0.03, web))
        if role == "column":  # A stiffener under the rafter.
            at = end - 0.4 * frame[2]
            self.plates.append(block(at, at + 0.012 * frame[2], width - 0.01, depth - 0.01, web))
