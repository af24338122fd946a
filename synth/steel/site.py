"""What stands round a frame on site. Needs only numpy, so Blender can import it."""

import numpy as np

from ...geometry.camera import UP
from ...geometry.members import Design, Member, Mesh, sweep
from ...geometry.sections import Section, circle
from ..scene import Material, Part
from .hall import block

STEEL = Material((0.25, 0.09, 0.06), roughness=0.5, grain=0.02, mottle=0.1)
_FLOOR = Material((0.35, 0.34, 0.32), grain=0.05, mottle=0.15)
_WOOD = Material((0.45, 0.3, 0.15))
_ZINC = Material((0.5, 0.52, 0.55), roughness=0.4)
_TUBE = Section("", (circle(0.0483, 10),))
_EYE_HEIGHT = 1.6


def member_parts(design: Design, paint: Material = STEEL) -> list[Part]:
    """Return each member with its id as the instance, then the fittings."""
    members = [
        Part(member.vertices, member.faces, paint, "member", number)
        for number, member in enumerate(design.members, 1)
    ]
    return members + [Part(*mesh, paint, "fitting") for mesh in design.fittings]


def floor_level(design: Design) -> float:
    """Return the height of the ground: just under the lowest column, else well under the beams."""
    lowest = min(member.vertices[:, 2].min() for member in design.members)
    has_columns = any(member.role == "column" for member in design.members)
    return float(lowest - (0.02 if has_columns else 3.0))


def site_clutter(design: Design, rng: np.random.Generator) -> list[Part]:
    """Return a floor, stacks of pallets, and scaffold towers beside some columns."""
    low, high, level = design.ends.min(axis=0), design.ends.max(axis=0), floor_level(design)
    middle, size = np.append((low + high)[:2] / 2, level), high - low
    floor = block(middle - 0.2 * UP, middle, size[0] + 10, size[1] + 10, np.array([0.0, 1, 0]))
    parts = [Part(*floor, _FLOOR, "floor")]
    for _ in range(3 + len(design.members) // 6):
        foot = np.append(rng.uniform(low[:2], high[:2]), level)
        stack = block(foot, foot + rng.uniform(0.3, 1.4) * UP, 1.2, 0.8, _heading(rng))
        parts.append(Part(*stack, _WOOD, "pallet"))
    columns = [member for member in design.members if member.role == "column"]
    for index in rng.permutation(len(columns))[: min(8, 1 + len(columns) // 6)]:
        column = columns[index]
        foot = np.append(column.start[:2], level) + rng.uniform(1.0, 1.8) * _heading(rng)
        tubes = _scaffold(foot, column.end[2] - level - 0.5, _heading(rng))
        parts += [Part(*tube, _ZINC, "scaffold", smooth=True) for tube in tubes]
    return parts


def sheeting(member: Member, rng: np.random.Generator) -> Part:
    """Return a box that hides a member from every side."""
    width, depth = member.section.size + rng.uniform(0.25, 1.2)
    return Part(*block(member.start, member.end, width, depth, member.frame[1]), _WOOD, "sheeting")


def place_stations(
    design: Design, parts: list[Part], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (count, 3) scanner positions spread over the site, clear of whatever stands there."""
    low, high = design.ends.min(axis=0)[:2], design.ends.max(axis=0)[:2]
    eye = floor_level(design) + _EYE_HEIGHT
    spots = rng.uniform(low - 2, high + 2, (max(400, 20 * count), 2))
    clear = np.ones(len(spots), bool)
    for part in parts:
        if part.kind != "floor" and part.vertices[:, 2].min() < eye + 0.3:
            near, far = part.vertices.min(axis=0)[:2] - 0.8, part.vertices.max(axis=0)[:2] + 0.8
            clear &= ~((spots > near) & (spots < far)).all(axis=1)
    spots = spots[clear] if clear.sum() >= count else spots
    stations = spots[:count]
    for _ in range(8):  # Each moves to the free spot nearest the middle of its share of the site.
        owner = np.linalg.norm(spots[:, None] - stations, axis=2).argmin(axis=1)
        middles = np.array(
            [spots[owner == n].mean(axis=0) if n in owner else spots[n] for n in range(count)]
        )
        stations = spots[np.linalg.norm(spots[:, None] - middles, axis=2).argmin(axis=0)]
    return np.column_stack([stations, eye + rng.uniform(-0.15, 0.15, count)])


def _heading(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle), 0])


def _scaffold(foot: np.ndarray, height: float, along: np.ndarray) -> list[Mesh]:
    across = np.cross(UP, along)
    corners = [
        foot + a * along + b * across for a, b in ((-1, -0.4), (1, -0.4), (1, 0.4), (-1, 0.4))
    ]
    tubes = [sweep(_TUBE, corner, corner + max(height, 1.0) * UP) for corner in corners]
    for level in np.arange(0.3, height, 2.0):
        for index, corner in enumerate(corners):
            tubes.append(sweep(_TUBE, corner + level * UP, corners[index - 1] + level * UP))
        tubes.append(
            sweep(_TUBE, corners[0] + level * UP, corners[1] + min(level + 2, height) * UP)
        )
    return tubes
