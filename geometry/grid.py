"""Naming a member's place on the building's grid."""

import numpy as np

from .members import GridLine, Member

_ON_LINE = 0.6  # Metres: a beam ends at its column's face, and a column may stand beside its line.


def grid_position(member: Member, grids: list[tuple[list[GridLine], list[GridLine]]]) -> str | None:
    """Return a place such as "1/A", "1/A-B" or ">3/B", numbers first; None without a grid."""
    ends = np.array([member.start, member.start if member.role == "column" else member.end])[:, :2]
    usable = [grid for grid in grids if all(grid)]
    if not usable:
        return None
    nearest = min(usable, key=lambda g: sum(np.abs(_offsets(s, ends)).min(0).sum() for s in g))
    sets = sorted(nearest, key=lambda lines: not lines[0].label[0].isdigit())
    return "/".join(_span(lines, ends) for lines in sets)


def _offsets(lines: list[GridLine], points: np.ndarray) -> np.ndarray:
    """Return (lines, points) signed distances, positive towards the later lines of the set."""
    ends = np.array([line.ends for line in lines])
    normals = (ends[:, 1] - ends[:, 0])[:, ::-1] * (1, -1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    onward = normals[0] * (np.sign((ends[-1, 0] - ends[0, 0]) @ normals[0]) or 1)
    normals *= np.where(normals @ onward < 0, -1, 1)[:, None]
    return normals @ points.T - (normals * ends[:, 0]).sum(axis=1, keepdims=True)


def _span(lines: list[GridLine], ends: np.ndarray) -> str:
    """Return the line that both ends lie on, or the two that enclose them."""
    offsets = _offsets(lines, ends)
    order = np.argsort(-offsets[:, 0])
    labels = [lines[index].label for index in order]
    places = []
    for column in offsets[order].T:
        nearest = int(np.abs(column).argmin())
        places.append(
            nearest + (np.sign(column[nearest]) / 2 if abs(column[nearest]) > _ON_LINE else 0)
        )
    if max(places) < 0:
        return f"<{labels[0]}"
    if min(places) > len(labels) - 1:
        return f">{labels[-1]}"
    first = labels[max(int(np.floor(min(places))), 0)]
    last = labels[min(int(np.ceil(max(places))), len(labels) - 1)]
    return first if first == last else f"{first}-{last}"
