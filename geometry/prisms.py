"""Recovering a member's axis, roll and section from its mesh. Lengths are metres."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from .members import frame_along
from .sections import Dimensions, Section, catalogue, circle, i_outline, turn

_CUTS = np.array([0.503, 0.41, 0.597, 0.31, 0.69, 0.21, 0.79, 0.11, 0.89])  # Of the length.
_GRID = 1e-6
# Depth, width, web and flange: exporters' tables differ from ours by rounding and by edition.
_NAMED_WITHIN = np.array([0.0026, 0.0026, 0.0012, 0.0016])
_UNNAMED_WITHIN = np.array([0.0011, 0.0011, 0.0006, 0.0006])


@dataclass(frozen=True)
class Prism:
    """A solid of one section: `start`, `frame` and `length` as in a `Member`."""

    start: np.ndarray
    frame: np.ndarray
    length: float
    shape: shapely.Polygon

    @property
    def size(self) -> np.ndarray:
        """(2,) width and depth of the section."""
        return 2 * np.array(self.shape.bounds[2:])

    @property
    def is_solid(self) -> bool:
        """Whether it is a plate, bar or block, rather than walls round a hollow or an opening."""
        return self.shape.area > 0.9 * self.shape.convex_hull.area

    def turned(self, quarters: int) -> "Prism":
        """Return the same solid with its section's axes turned about the member's."""
        angle = quarters * np.pi / 2
        across = turn(np.eye(2), angle) @ self.frame[:2]
        shape = shapely.transform(self.shape, lambda points: turn(points, -angle))
        return replace(self, frame=np.vstack([across, self.frame[2]]), shape=shape)


def recover_prism(vertices: np.ndarray, faces: np.ndarray) -> Prism | None:
    """Return the prism that a mesh is for most of its length, or None if it is curved or tapered.

    Skew cuts, copes, holes and end plates do not disturb it.
    """
    middle = vertices.mean(axis=0)
    triangles = (vertices - middle)[faces]
    frame = frame_along(_axis(triangles))
    local = triangles @ frame.T
    low, high = local[..., 2].min(), local[..., 2].max()
    cuts = [_cut(local, low + share * (high - low)) for share in _CUTS]
    marks = np.array([_signature(cut) for cut in cuts])
    alike = (np.abs(marks[:, None] - marks) < 0.0007).all(axis=2).sum(axis=1)
    # A cope takes steel away over a stretch, so among frequent sections the longest outline wins.
    frequent = alike >= max(2, alike.max() / 2)
    if alike.max() < 2 or not frequent.any():
        return None
    segments = cuts[int(np.argmax(np.where(frequent, marks[:, 0], -1)))]
    if len(segments) < 3:
        return None
    roll = _roll(segments)
    segments = turn(segments, -roll)
    centre = (segments.min(axis=(0, 1)) + segments.max(axis=(0, 1))) / 2
    shape = _fill(segments - centre)
    if shape is None:
        return None
    frame[:2] = turn(np.eye(2), roll) @ frame[:2]
    return Prism(middle + np.append(centre, low) @ frame, frame, float(high - low), shape)


def name_section(prism: Prism, named: Section | None, label: str) -> tuple[Prism, Section]:
    """Return the prism with its web along y, and its section.

    That is `named` if the geometry agrees, else the table's profile that does, else a shape of
    its own called `label`. The outline keeps the file's dimensions.
    """
    for quarters in range(4):
        upright = prism.turned(quarters)
        if measured := _as_i(upright) or _as_channel(upright):
            is_i, dimensions = measured
            profile = _listed(is_i, dimensions, named)
            if is_i:
                radius = profile.dimensions.radius if profile and profile.dimensions else 0.0
                dimensions = dimensions._replace(radius=radius)
                own = Section(label, (i_outline(dimensions),), None, dimensions)
                return upright, replace(
                    profile, rings=own.rings, dimensions=dimensions
                ) if profile else own
            if profile:
                return upright, replace(profile, rings=_rings(upright))
    upright = prism.turned(int(prism.size[0] > prism.size[1] + 0.001))
    section = Section(label, _rings(upright))
    if section.is_round:  # The file's facets stand for a true circle.
        radii = [np.linalg.norm(ring, axis=1).mean() for ring in section.rings]
        holes = [circle(2 * radius)[::-1] for radius in radii[1:]]
        section = Section(label, (circle(2 * radii[0]), *holes))
    return upright, section


def _axis(triangles: np.ndarray) -> np.ndarray:
    """Return the direction that most of the surface runs along."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    normals = normals / np.maximum(areas, 1e-18)[:, None]
    edges = edges.reshape(-1, 3)
    lengths = np.linalg.norm(edges, axis=1)
    longest = np.argsort(-lengths)[:48]
    # Where a mesh is finely divided its long edges are diagonals, but its normals still tell.
    flattest = np.linalg.eigh((normals.T * areas) @ normals)[1][:, 0]
    candidates = np.vstack(
        [edges[longest] / np.maximum(lengths[longest], 1e-18)[:, None], flattest]
    )
    along = np.abs(candidates @ normals.T) < 0.004
    best = int(np.argmax(along @ areas))
    sides = along[best]
    spread, vectors = np.linalg.eigh((normals[sides].T * areas[sides]) @ normals[sides])
    axis = vectors[:, 0] if spread[1] > 1e-4 * spread[2] else candidates[best]
    leading = 2 if abs(axis[2]) > 0.5 else int(abs(axis[1]) > abs(axis[0]) + 1e-6)
    return axis * np.sign(axis[leading] or 1)


def _cut(triangles: np.ndarray, level: float) -> np.ndarray:
    """Return the (n, 2, 2) segments in which a plane across the axis meets the triangles."""
    below = triangles[..., 2] < level
    crosses = below != np.roll(below, -1, axis=1)
    first, second = triangles[crosses], np.roll(triangles, -1, axis=1)[crosses]
    share = (level - first[:, 2:]) / (second[:, 2:] - first[:, 2:])
    return (first + share * (second - first))[:, :2].reshape(-1, 2, 2)


def _signature(segments: np.ndarray) -> np.ndarray:
    """Return the perimeter and bounds of a cut; NaN, which equals nothing, for an empty one."""
    if not len(segments):
        return np.full(5, np.nan)
    perimeter = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum()
    return np.r_[perimeter / 4, segments.min(axis=(0, 1)), segments.max(axis=(0, 1))]


def _roll(segments: np.ndarray) -> float:
    """Return the angle, within an eighth of a turn, that most of an outline is square to."""
    steps = segments[:, 1] - segments[:, 0]
    phases = np.exp(4j * np.arctan2(steps[:, 1], steps[:, 0]))
    lengths = np.linalg.norm(steps, axis=1)
    if abs(phases @ lengths) < 0.1 * lengths.sum():  # Round.
        return 0.0
    longest = phases[np.argsort(-lengths)[:32]]
    parallel = np.abs(longest[:, None] - phases) < 0.02
    chosen = parallel[np.argmax(parallel @ lengths)]
    return float(np.angle(phases[chosen] @ lengths[chosen]) / 4)


def _fill(segments: np.ndarray) -> shapely.Polygon | None:
    """Return the polygon that segments enclose, or None if they enclose none or several apart."""
    # Two triangles' versions of one point may round apart, which would leave the outline open.
    ends = np.asarray(shapely.points(segments.reshape(-1, 2)))
    one, other = shapely.STRtree(ends).query(ends, "dwithin", 20 * _GRID)
    first = np.arange(len(ends))
    np.minimum.at(first, one, other)
    welded = segments.reshape(-1, 2)[first[first]].reshape(segments.shape)
    lines = shapely.union_all(shapely.linestrings(welded), grid_size=_GRID)
    area = shapely.build_area(lines)
    if not isinstance(area, shapely.Polygon):  # Plates welded together may leave hairline gaps.
        area = area.buffer(0.001, join_style="mitre").buffer(-0.001, join_style="mitre")
    if not isinstance(area, shapely.Polygon) or area.area < 1e-6:
        return None
    simple = area.simplify(0.0001)
    return simple if isinstance(simple, shapely.Polygon) else area


def _rings(prism: Prism) -> tuple[np.ndarray, ...]:
    shape = orient(prism.shape)
    return tuple(np.array(ring.coords)[:-1] for ring in (shape.exterior, *shape.interiors))


def _chord(shape: shapely.Polygon, start: tuple[float, float], end: tuple[float, float]) -> float:
    return shape.intersection(shapely.LineString([start, end])).length


def _as_i(prism: Prism) -> tuple[bool, Dimensions] | None:
    width, depth = prism.size.tolist()
    web = _chord(prism.shape, (-width, 0), (width, 0))
    flange = _chord(prism.shape, (0.42 * width, -depth), (0.42 * width, depth)) / 2
    if not (0 < web < width / 3 and 0 < flange < depth / 3):
        return None
    dimensions = Dimensions(depth, width, web, flange, 0.0)
    ideal = shapely.Polygon(i_outline(dimensions))
    # Only the root fillets may be extra.
    is_i = (
        ideal.difference(prism.shape).area < 0.02 * ideal.area
        and prism.shape.area < 1.15 * ideal.area
    )
    return (True, dimensions) if is_i else None


def _as_channel(prism: Prism) -> tuple[bool, Dimensions] | None:
    width, depth = prism.size.tolist()
    web = _chord(prism.shape, (-width, 0), (0, 0))
    upper, lower = (_chord(prism.shape, (0, 0), (0, side * depth)) for side in (1, -1))
    is_open = not _chord(prism.shape, (0, 0), (width, 0))
    is_channel = is_open and web > 0 and upper > 0 and abs(upper - lower) < 0.0005
    return (False, Dimensions(depth, width, web, upper, 0.0)) if is_channel else None


def _listed(is_i: bool, measured: Dimensions, named: Section | None) -> Section | None:
    """Return the table's profile with these dimensions, preferring the one that the file names."""
    if named and named.dimensions and named.is_i == is_i:
        gaps = np.abs(np.subtract(named.dimensions, measured))[:4]
        if (gaps < _NAMED_WITHIN).all():
            return named
    sections = [section for section in catalogue().values() if section.is_i == is_i]
    table = np.array([section.dimensions for section in sections])
    gaps = (np.abs(table - measured)[:, :4] / _UNNAMED_WITHIN).max(axis=1)
    return sections[int(gaps.argmin())] if gaps.min() < 1 else None
