"""Erecting a design with planted faults, and the truth about them."""

from dataclasses import dataclass

import numpy as np
from trimesh.intersections import slice_faces_plane

from ...formats.results import Json
from ...geometry.members import Design, Member, Mesh, sweep
from ...geometry.sections import Section, profiles_of, standard_of, turn
from ..scene import Part
from .site import STEEL, sheeting

_PIECES = 16  # Straight pieces of a bowed member: their chords miss a 20 mm bow by 0.1 mm.


@dataclass(frozen=True)
class Faults:
    """How many members of each kind to plant.

    severity: scales all deviations; at 1 about a fifth of the checks fail, and 0 builds true.
    lean_mm: by which every column's top also leans along x, taking the beams with it.
    """

    missing: int = 1
    swapped: int = 1
    turned: int = 1
    hidden: int = 1
    severity: float = 1.0
    lean_mm: float = 0.0


@dataclass(frozen=True)
class Planted:
    """How one member stands. Offsets are (2,) metres in its design section's x and y.

    fault: "missing", "swapped", "turned", "hidden" or None.
    roll: (2,) radians at the start and the end.
    roundness: the bow's shape, from 0 (a parabola) to 1 (half a sine wave).
    """

    section: Section
    fault: str | None
    start: np.ndarray
    end: np.ndarray
    bow: np.ndarray
    roll: np.ndarray
    roundness: float

    def offsets(self, fractions: np.ndarray) -> np.ndarray:
        """Return (n, 2) offsets of the centre line at fractions of the length."""
        s = fractions[:, None]
        shape = self.roundness * np.sin(np.pi * s) + (1 - self.roundness) * 4 * s * (1 - s)
        return self.start + (self.end - self.start) * s + self.bow * shape


def plant(design: Design, faults: Faults, rng: np.random.Generator) -> list[Planted]:
    """Return how each member stands. Whole-member faults go to I-sections of 2 m and more."""
    order = rng.permutation(len(design.members))
    eligible = [
        i for i in order if design.members[i].section.series and design.members[i].length >= 2
    ]
    eligible.sort(key=lambda index: not design.members[index].section.is_i)
    kinds = [
        k for k in ("missing", "swapped", "turned", "hidden") for _ in range(getattr(faults, k))
    ]
    chosen = dict(zip(eligible, kinds, strict=False))
    return [_stand(member, chosen.get(i), faults, rng) for i, member in enumerate(design.members)]


def erect(design: Design, planted: list[Planted], rng: np.random.Generator) -> list[Part]:
    """Return the frame as built. Fittings move with their nearest member."""
    parts = []
    for number, (member, pose) in enumerate(zip(design.members, planted, strict=True), 1):
        if pose.fault == "missing":
            continue
        mesh = member.vertices, member.faces
        if pose.fault == "swapped":
            mesh = sweep(pose.section, member.start, member.end, member.frame)
        vertices, faces = _divide(member, mesh)
        parts.append(Part(_displace(member, pose, vertices), faces, STEEL, "member", number))
        if pose.fault == "hidden":
            parts.append(sheeting(member, rng))
    if design.fittings:
        middles = np.array([vertices.mean(axis=0) for vertices, _ in design.fittings])
        owners = np.argmin([member.distance(middles) for member in design.members], axis=0)
        for (vertices, faces), owner in zip(design.fittings, owners, strict=True):
            if planted[owner].fault != "missing":
                moved = _displace(design.members[owner], planted[owner], vertices)
                parts.append(Part(moved, faces, STEEL, "fitting"))
    return parts


def true_values(member: Member, pose: Planted) -> Json:
    """Return the true value in mm of each check that the member has."""
    lean = pose.end - pose.start
    values = {}
    if member.role == "column":
        values = {
            "C1": np.abs(pose.start).max(),
            "C2": np.abs(lean).max(),
            "C3": np.abs(pose.bow).max(),
        }
    elif member.role == "beam":
        axis, bow = member.frame[2], pose.bow @ member.frame[:2]
        run = np.hypot(axis[0], axis[1])
        values = {
            "C4": abs((lean @ member.frame[:2])[2]) / run**2,
            "C5": abs(bow[0] * axis[1] - bow[1] * axis[0]) / run,
            "camber": abs(bow[2]) / run,
        }
    return {name: 1000 * value for name, value in values.items()}


def _stand(member: Member, fault: str | None, faults: Faults, rng: np.random.Generator) -> Planted:
    def draw(limit: float) -> np.ndarray:
        """Mostly well inside the limit, and sometimes up to twice over it."""
        reach = limit * faults.severity * (2.0 if rng.random() < 0.3 else 0.7)
        return rng.uniform(-reach, reach, 2)

    start = draw(0.010)
    if member.role == "column":
        end, bow = start + draw(member.length / 300), draw(member.length / 1000)
    else:
        end, bow = start + draw(min(member.length / 500, 0.010)), draw(member.length / 500)
    lean = member.frame[:2, 0] * faults.lean_mm / 1000
    roll = rng.normal(0, 0.006 * faults.severity) + rng.normal(0, 0.002 * faults.severity, 2)
    return Planted(
        _another(member.section, rng) if fault == "swapped" else member.section,
        fault,
        start + lean * (member.role != "column"),
        end + lean,
        bow,
        roll + np.pi / 2 * (fault == "turned"),
        rng.random(),
    )


def _another(section: Section, rng: np.random.Generator) -> Section:
    """Return a profile that could be delivered by mistake: one of the eight nearest in size."""
    others = [
        other
        for other in profiles_of(standard_of(section.series))
        if other.is_i == section.is_i and np.abs(other.size - section.size).max() > 0.0035
    ]
    others.sort(key=lambda other: float(np.linalg.norm(other.size - section.size)))
    return others[rng.integers(8)]


def _divide(member: Member, mesh: Mesh) -> Mesh:
    """Return the mesh cut across at even steps, so that it can bend."""
    vertices, faces = mesh
    pieces, count = [], 0
    steps = int(np.clip(member.length / 0.3, 1, _PIECES))
    for point in member.line(np.arange(1, steps) / steps):
        pieces.append(slice_faces_plane(vertices, faces, -member.frame[2], point)[:2])
        vertices, faces = slice_faces_plane(vertices, faces, member.frame[2], point)[:2]
    all_vertices, all_faces = [], []
    for piece_vertices, piece_faces in [*pieces, (vertices, faces)]:
        all_vertices.append(piece_vertices)
        all_faces.append(piece_faces + count)
        count += len(piece_vertices)
    return np.vstack(all_vertices), np.vstack(all_faces)


def _displace(member: Member, pose: Planted, vertices: np.ndarray) -> np.ndarray:
    local = member.to_local(vertices)
    fractions = (local[:, 2] / member.length).clip(0, 1)
    local[:, :2] = turn(local[:, :2], np.interp(fractions, (0, 1), pose.roll)) + pose.offsets(
        fractions
    )
    return local @ member.frame + member.start
