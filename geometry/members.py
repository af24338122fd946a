"""The members of a steel frame. Needs only numpy, so Blender can import it. Lengths are metres."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .camera import UP
from .sections import Section, turn

Role = Literal["column", "beam", "other"]
Mesh = tuple[np.ndarray, np.ndarray]  # (n, 3) float64 vertices and (m, 3) int faces.


@dataclass(frozen=True, eq=False)
class Member:
    """One straight member as designed.

    start: (3,) the middle of its section at one end; a column starts at its base.
    frame: (3, 3) rows: the section's x and y, and the axis. Right-handed.
    note: where the file's name for the profile contradicts its geometry.
    """

    guid: str
    name: str
    mark: str
    role: Role
    section: Section
    start: np.ndarray
    frame: np.ndarray
    length: float
    vertices: np.ndarray
    faces: np.ndarray
    grid: str | None = None
    note: str | None = None

    @property
    def end(self) -> np.ndarray:
        return self.start + self.length * self.frame[2]

    def to_local(self, points: np.ndarray) -> np.ndarray:
        """Return (n, 3) points as x and y in the section, and distance along the axis."""
        return (points - self.start) @ self.frame.T

    def line(self, fractions: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        """Return (n, 3) points at fractions of the length, and (n, 2) offsets in the section."""
        on_axis = self.start + np.outer(fractions * self.length, self.frame[2])
        return on_axis if offsets is None else on_axis + offsets @ self.frame[:2]

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Return how far each of (n, 3) points lies outside the box round the member."""
        half = np.append(self.section.size, self.length) / 2
        outside = np.abs(self.to_local(points) - (0, 0, half[2])) - half
        return np.maximum(np.maximum(outside[:, 0], outside[:, 1]), outside[:, 2].clip(0))

    def moved(self, offset: np.ndarray) -> "Member":
        return replace(self, start=self.start + offset, vertices=self.vertices + offset)


@dataclass(frozen=True)
class GridLine:
    """A line of the building's grid, through two points (2, 2) in plan."""

    label: str
    ends: np.ndarray


@dataclass(frozen=True)
class Design:
    """A frame as designed. A member's id is its index plus one.

    left_out: how many other elements the file has, by reason.
    storeys: the name and level of each.
    grids: for each grid, its two sets of lines.
    model_to_map: (4, 4) from the model to map coordinates in metres, if the file says.
    fittings: plates, bolts and other small steel parts.
    """

    members: list[Member]
    left_out: dict[str, int] = field(default_factory=dict)
    storeys: list[tuple[str, float]] = field(default_factory=list)
    grids: list[tuple[list[GridLine], list[GridLine]]] = field(default_factory=list)
    model_to_map: np.ndarray | None = None
    fittings: list[Mesh] = field(default_factory=list)

    @property
    def ends(self) -> np.ndarray:
        """(2n, 3) the ends of all members."""
        return np.array([end for member in self.members for end in (member.start, member.end)])

    def local(self) -> tuple["Design", np.ndarray]:
        """Return the frame moved near the origin, where float32 is exact enough, and from where."""
        origin = np.round((self.ends.min(axis=0) + self.ends.max(axis=0)) / 2)
        moved = Design(
            [member.moved(-origin) for member in self.members],
            storeys=[(name, level - origin[2]) for name, level in self.storeys],
            fittings=[(vertices - origin, faces) for vertices, faces in self.fittings],
        )
        return moved, origin


def frame_along(axis: np.ndarray, web: np.ndarray = UP) -> np.ndarray:
    """Return the (3, 3) frame of a member along `axis` whose section's y is nearest to `web`."""
    z = axis / np.linalg.norm(axis)
    x = np.cross(web, z)
    if np.linalg.norm(x) < 1e-6:
        x = np.cross(np.roll(web, -1), z)
    x = x / np.linalg.norm(x)
    return np.array([x, np.cross(z, x), z])


def sweep(
    section: Section,
    start: np.ndarray,
    end: np.ndarray,
    frame: np.ndarray | None = None,
    poses: np.ndarray | None = None,
) -> Mesh:
    """Return the closed mesh of a section drawn from `start` to `end`.

    poses: (k, 3) x and y offset and roll in radians, at k even steps from end to end.
    """
    start, end = np.asarray(start, float), np.asarray(end, float)
    frame = frame_along(end - start) if frame is None else frame
    poses = np.zeros((2, 3)) if poses is None else poses
    corners = np.concatenate(section.rings)
    across = turn(corners, poses[:, 2:]) + poses[:, None, :2]
    vertices = np.linspace(start, end, len(poses))[:, None] + across @ frame[:2]
    count, here = len(corners), np.arange(len(corners))
    rings = np.split(here, np.cumsum([len(ring) for ring in section.rings])[:-1])
    after = np.concatenate([np.roll(ring, -1) for ring in rings])
    band = np.vstack([np.c_[here, after, after + count], np.c_[here, after + count, here + count]])
    sides = band + count * np.arange(len(poses) - 1)[:, None, None]
    cap = _triangulate(corners, rings)
    faces = [sides.reshape(-1, 3), cap[:, ::-1], cap + count * (len(poses) - 1)]
    return vertices.reshape(-1, 3), np.vstack(faces)


def _triangulate(corners: np.ndarray, rings: list[np.ndarray]) -> np.ndarray:
    """Return (m, 3) triangles that fill the outline, by clipping ears. Holes are capped too."""
    left, triangles = rings[0], []
    while len(left) > 2:
        ears = np.column_stack([np.roll(left, 1), left, np.roll(left, -1)])
        points = corners[ears]
        edges = np.roll(points, -1, axis=1) - points
        reach = corners[left] - points[:, :, None]
        side = edges[..., :1] * reach[..., 1] - edges[..., 1:] * reach[..., 0]
        convex = edges[:, 0, 0] * edges[:, 1, 1] > edges[:, 0, 1] * edges[:, 1, 0]
        empty = (side > -1e-12).all(axis=1).sum(axis=1) <= 3
        best = int(np.argmax(convex & empty))
        triangles.append(ears[best])
        left = np.delete(left, best)
    return np.array(triangles)
