"""Finding where a levelled scan lies on a steel frame, from any heading and offset.

Plans of both are correlated at every heading, and the best few poses are refined by robust ICP.
Lengths are metres, and members lie near the origin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from .cloud import spread_sample
from .filters import bounds, voxel_groups
from .levelled import apply, heading_of, levelled, small_motion
from .members import Member

_VOXEL, _BLOCK = 0.08, 0.8
_ON_STEEL, _OFF_STEEL = 0.08, 0.16  # Members may stand several centimetres out.
_STRETCH = 0.25  # A member counts as seen by stretches of this length.
_MOST_SURFACE, _MOST_POINTS, _MOST_PIXELS = 300_000, 150_000, 1024


@dataclass(frozen=True)
class Pose:
    """A scan's pose on the frame, and the evidence for it.

    gaps, stretches: (n,) each point's distance from the steel, and the stretch nearest to it.
    seen: (members,) the share of each member's length that has points.
    explained: the share of the slender things round the frame, above head height, that is steel.
    """

    matrix: np.ndarray
    gaps: np.ndarray
    stretches: np.ndarray
    seen: np.ndarray
    explained: float

    @property
    def members_seen(self) -> int:
        return int((self.seen >= 0.5).sum())


def slender_points(points: np.ndarray) -> np.ndarray:
    """Return an even sample of (n, 3) points, without stray ones, floors, walls and roofs."""
    first, group = voxel_groups(points, _VOXEL)
    crowded = np.bincount(group) > 1
    points = points[first[crowded] if crowded.mean() > 0.1 else first]
    first, block = voxel_groups(points, _BLOCK)
    local, counts = (points - points[first][block]).T, np.bincount(block)
    means = np.array([np.bincount(block, axis) for axis in local]) / counts
    products = np.array([[np.bincount(block, a * b) for a in local] for b in local]) / counts
    spreads = np.linalg.eigvalsh((products - means[:, None] * means).T)
    is_sheet = (spreads[:, 1] > 0.15**2) & (spreads[:, 0] < 0.035**2)
    return spread_sample(points[(~is_sheet & (counts >= 4))[block]], _MOST_POINTS)


class Target:
    """A frame's surface, and the slender points of a scan to be laid on it."""

    def __init__(self, members: Sequence[Member], points: np.ndarray) -> None:
        self.points = points
        area = sum(3 * member.section.size.sum() * member.length for member in members)
        self._spacing = max(0.06, np.sqrt(area / _MOST_SURFACE))
        surfaces = [_surface(member, self._spacing) for member in members]
        self._surface, self._normals, along = map(np.concatenate, zip(*surfaces, strict=True))
        self._lengths = np.array([member.length for member in members])
        self._counts = np.ceil(self._lengths / _STRETCH).astype(int)
        owner = np.repeat(np.arange(len(members)), [len(surface[0]) for surface in surfaces])
        self._firsts = np.cumsum(self._counts) - self._counts
        self._stretch = self._firsts[owner] + (along * self._counts[owner]).astype(int)
        self._tree = KDTree(self._surface, balanced_tree=False, compact_nodes=False)
        self._box = bounds(self._surface)

    def refine(self, matrix: np.ndarray, gates: Sequence[float]) -> Pose:
        """Return the pose after a round of point-to-plane ICP within each of the `gates`."""
        sample = spread_sample(self.points[self._near(apply(matrix, self.points), gates[0])], 4000)
        for gate in gates:
            moved = apply(matrix, sample)
            distances, nearest = self._tree.query(moved, distance_upper_bound=gate + self._spacing)
            moved, nearest = moved[distances < np.inf], np.asarray(nearest)[distances < np.inf]
            if len(moved) < 10:
                break
            normals = self._normals[nearest]
            gaps = np.einsum("ij,ij->i", self._surface[nearest] - moved, normals)
            matrix = small_motion(moved, normals, gaps, gate / 2) @ matrix
        moved = apply(matrix, self.points)
        near = np.flatnonzero(self._near(moved, 1.0))
        distances, nearest = self._tree.query(
            moved[near], distance_upper_bound=_OFF_STEEL + self._spacing
        )
        gaps, stretches = np.full(len(moved), np.inf), np.zeros(len(moved), int)
        gaps[near] = np.sqrt(np.maximum(distances**2 - self._spacing**2 / 3, 0))
        stretches[near] = self._stretch[np.minimum(nearest, len(self._stretch) - 1)]
        on_steel = gaps < _ON_STEEL
        low, high = self._box[:, 2]
        aloft = self._near(moved, 1.0) & (moved[:, 2] > low + 2.0 * (high - low > 3.0))
        explained = float(on_steel[aloft].sum() / max(aloft.sum(), 1))
        return Pose(matrix, gaps, stretches, self._seen(stretches[on_steel]), explained)

    def search(self) -> list[Pose]:
        """Return distinct poses, that which finds the greatest length of steel first."""
        cell = max(0.2, float(np.linalg.norm(np.ptp(self._box, axis=0)[:2])) / 110)
        guesses = _stack(
            _match_plans(self.points, self._surface, cell), self.points, self._surface, cell
        )
        gates = [2 * cell, 1.5 * cell, cell, cell, 0.15, 0.1, 0.08, 0.06, 0.05]
        poses = [self.refine(guess, gates) for guess in guesses]
        poses.sort(key=lambda pose: -(pose.seen @ self._lengths))
        return [
            p
            for n, p in enumerate(poses)
            if all(self.apart(p.matrix, q.matrix) > 0.3 for q in poses[:n])
        ]

    def beats(self, pose: Pose, rival: Pose) -> bool:
        """Tell whether whole members speak for `pose` that `rival` leaves unexplained."""

        def own_length(one: Pose, other: Pose) -> float:
            seen = self._seen(one.stretches[(one.gaps < _ON_STEEL) & (other.gaps > _OFF_STEEL)])
            return float((seen * self._lengths)[seen >= 0.4].sum())

        return own_length(pose, rival) > 1.0 + 2 * own_length(rival, pose)

    def apart(self, one: np.ndarray, other: np.ndarray) -> float:
        """Return the typical distance between the places where two matrices put the frame."""
        sample = self._surface[:: len(self._surface) // 500 + 1]
        moved = apply(one @ np.linalg.inv(other), sample)
        return float(np.percentile(np.linalg.norm(moved - sample, axis=1), 75))

    def _near(self, points: np.ndarray, margin: float) -> np.ndarray:
        return ((points > self._box[0] - margin) & (points < self._box[1] + margin)).all(axis=1)

    def _seen(self, stretches: np.ndarray) -> np.ndarray:
        has_points = np.bincount(stretches, minlength=self._counts.sum()) > 0
        return np.add.reduceat(has_points.astype(int), self._firsts) / self._counts


def _surface(member: Member, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points (n, 3) on a member, their normals, and their fractions of its length."""
    ring = member.section.rings[0]
    steps = np.roll(ring, -1, axis=0) - ring
    lengths = np.linalg.norm(steps, axis=1)
    ends = np.cumsum(lengths)
    count, rows = max(6, int(ends[-1] / spacing)), int(member.length / spacing) + 1
    around = ((np.arange(count) + 0.618 * np.arange(rows)[:, None] % 1) / count * ends[-1]).ravel()
    edge = np.minimum(np.searchsorted(ends, around), len(ring) - 1)
    tangents = steps[edge] / lengths[edge, None]
    across = ring[edge] + tangents * (around - ends[edge] + lengths[edge])[:, None]
    along = np.repeat((np.arange(rows) + 0.5) / rows, count)
    return member.line(along, across), tangents[:, ::-1] * (1, -1) @ member.frame[:2], along


def _plan(xy: np.ndarray, shape: tuple[int, ...], cell: float) -> np.ndarray:
    """Return an image, indexed [x, y], in which a column outweighs a beam, but not by much."""
    at = np.floor(xy / cell).astype(int)
    counts = np.bincount(
        at[:, 0] % shape[0] * shape[1] + at[:, 1] % shape[1], minlength=shape[0] * shape[1]
    )
    return np.log1p(counts.reshape(shape).astype(np.float32))


def _match_plans(points: np.ndarray, surface: np.ndarray, cell: float) -> list[np.ndarray]:
    """Return the matrices, right in plan only, under which the two plans are most alike."""
    radius = float(np.linalg.norm(surface[:, :2], axis=1).max())
    low, high = np.percentile(points[:, :2], (0.5, 99.5), axis=0)
    half = np.minimum((high - low) / 2 + 1, (_MOST_PIXELS * cell - radius) / 2)
    corner = np.median(points[:, :2], axis=0).clip(low + half - 1, high - half + 1) - half
    xy = points[:, :2] - corner
    xy = xy[((xy > 0) & (xy < 2 * half)).all(axis=1)]
    # The images wrap round; a margin of the frame's radius keeps the wrapped part off the scan.
    shape = tuple(
        cv2.getOptimalDFTSize(int(max(2 * h + radius, 2 * radius) / cell) + 2) for h in half
    )
    scan = cv2.dft(cv2.GaussianBlur(_plan(xy, shape, cell), (0, 0), 0.7))
    impulse = np.zeros(shape, np.float32)
    impulse[shape[0] // 2, shape[1] // 2] = 1
    # Less the local mean, so that a dense heap does not match everything.
    sharpen = np.fft.ifftshift(impulse - cv2.GaussianBlur(impulse, (0, 0), 3))
    scan = cv2.mulSpectrums(scan, cv2.dft(sharpen), 0)
    frame = spread_sample(surface, 8000)[:, :2]
    peaks = []
    for heading in np.linspace(0, 2 * np.pi, 4 * int(radius / cell + 6), endpoint=False):
        turned = _plan(frame @ levelled(heading)[:2, :2], shape, cell)
        scores = cv2.idft(
            cv2.mulSpectrums(scan, cv2.dft(turned), 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT
        )
        for _ in range(5):
            _, score, _, (y, x) = cv2.minMaxLoc(scores)
            cv2.circle(scores, (y, x), 4, (0,), -1)
            place = np.array([x, y]) * cell
            place -= (place > 2 * half + radius / 2) * np.array(shape) * cell
            peaks.append((score, heading, corner + place))
    matrices: list[np.ndarray] = []
    for _, heading, place in sorted(peaks, key=lambda peak: -peak[0])[:400]:
        matrix = levelled(heading) @ levelled(shift=np.append(-place, 0))
        changes = (matrix @ np.linalg.inv(earlier) for earlier in matrices)
        if all(abs(heading_of(c)) * radius + np.linalg.norm(c[:2, 3]) > 4 * cell for c in changes):
            matrices.append(matrix)
            if len(matrices) == 48:
                break
    return matrices


def _stack(
    matrices: list[np.ndarray], points: np.ndarray, surface: np.ndarray, cell: float
) -> list[np.ndarray]:
    """Give each matrix the height at which most points meet steel, and return the best few."""
    size = np.array([cell, cell, 0.15])
    low = surface.min(axis=0) - size
    at = ((surface - low) / size).astype(int)
    steel = np.zeros(at.max(axis=0) + 2, np.float32)
    steel[tuple(at.T)] = 1
    steel = np.maximum(
        steel, 0.6 * np.maximum.reduce([np.roll(steel, s, a) for s in (1, -1) for a in (0, 1)])
    )
    in_plan, levels = steel.any(axis=2), steel.shape[2]
    points, found = spread_sample(points, 8000), []
    for matrix in matrices:
        at = np.floor((apply(matrix, points) - low) / size).astype(int)
        at = at[((at[:, :2] >= 0) & (at[:, :2] < in_plan.shape)).all(axis=1)]
        at = at[in_plan[at[:, 0], at[:, 1]]]
        if len(at):
            at = at[np.abs(at[:, 2] - np.median(at[:, 2])) < 5000]
            top = at[:, 2].max()
            lifts = np.arange(levels) + (top - at[:, 2:])
            votes = np.bincount(lifts.ravel(), steel[at[:, 0], at[:, 1]].ravel())
            found.append(
                (
                    votes.max(),
                    levelled(shift=np.array([0, 0, (votes.argmax() - top) * size[2]])) @ matrix,
                )
            )
    found.sort(key=lambda entry: -entry[0])
    return [matrix for votes, matrix in found[:10] if votes > 0.6 * found[0][0]]
