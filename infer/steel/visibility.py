"""Telling a member that is missing from one that the scan could not have seen.

Whatever hid a member from a scanner was itself scanned, so a line of sight is free if it meets no
points. Where a file has no scanner positions, they are taken from where its floor is densest.
Lengths are metres, near the origin.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ...geometry.members import Member

_CELL, _PLAN = 0.1, 0.3
_FAR = 30.0  # Further away, a slender member may fall between the rays.
_EYE_HEIGHT = 1.55
_PLACES = (np.arange(12) + 0.5) / 12
_WOBBLE = 0.3 * np.array([(0, 0, 0), (1, 0, 0.3), (-0.5, 0.9, -0.3), (-0.5, -0.9, 0)])
_MOST_STANDPOINTS = 40


class Visibility:
    """The space that a scan shows to be occupied, and the places that it was made from."""

    def __init__(self, chunks: Iterable[np.ndarray], stations: np.ndarray) -> None:
        """Take (n, 3) points in pieces, and the (k, 3) scanner positions that are known."""
        cells, counts = _tally(*map(np.concatenate, zip(*map(_count_cells, chunks), strict=True)))
        # Mixed pixels leave lone points in the air, but so does a far or thinned surface.
        solid = counts > 1
        steps = np.array([1, 1 << 20, 1 << 40])
        company = sum(_among(cells[~solid] + step, cells).astype(int) for step in (*steps, *-steps))
        solid[~solid] = company >= 3
        self._occupied = cells[solid]
        self._top = _middles(self._occupied)[:, 2].max(initial=-np.inf)
        self._stations, self._floor, self._wobble = stations, stations[:0], _WOBBLE[:1]
        if not len(stations) and solid.any():
            self._stations, self._floor = _standpoints(_middles(self._occupied), counts[solid])
            self._wobble = _WOBBLE

    def would_show(self, member: Member, supports: Sequence[Member]) -> bool:
        """Tell whether the member would be in the scan if it stood. `supports` were found."""
        if not self._surroundings_scanned(member, supports):
            return False
        places = member.line(_PLACES)
        seen = np.zeros(len(places), bool)
        stations = _nearest(self._stations, places)
        for eye in stations:
            seen |= (
                np.mean([self._clear(eye + step, places) for step in self._wobble], axis=0) > 0.7
            )
        if seen.mean() < 0.5 and len(floor := _nearest(self._floor, places)):
            # A station may have gone unnoticed, but it stood on this floor.
            clear = np.mean([self._clear(eye, places) for eye in floor], axis=0)
            seen |= clear > (0.75 if len(stations) else 0.5)
        return bool(seen.mean() >= 0.5)

    def _clear(self, eye: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return, for (n, 3) places, whether nothing lies between them and the eye."""
        ranges = np.linalg.norm(eye - places, axis=1)
        shares = np.arange(0, ranges.max(), _CELL / 3) / ranges[:, None]
        path = places[:, None] + shares[..., None] * (eye - places)[:, None]
        blocked = _among(_keys(path.reshape(-1, 3)), self._occupied).reshape(shares.shape)
        return ~(blocked & (shares < 1 - 0.5 / ranges[:, None])).any(axis=1)

    def _surroundings_scanned(self, member: Member, supports: Sequence[Member]) -> bool:
        """Tell whether the scan holds a member's joints or ground, and was not cut there."""
        ends = np.array([member.start, member.end])
        joints = [
            end for end in ends if any(other.distance(end[None])[0] < 0.25 for other in supports)
        ]
        if member.role == "column":
            joints.append(member.start)
        if joints:
            reach = np.arange(-2, 3) * _CELL
            cube = np.array(np.meshgrid(reach, reach, reach)).reshape(3, -1).T
            return any(_among(_keys(joint + cube), self._occupied).sum() >= 4 for joint in joints)
        ground = np.unique(self._occupied >> 20)
        return bool(
            _among(_keys(member.line(_PLACES)) >> 20, ground).mean() > 0.5
            and self._top > ends[:, 2].mean() - 0.5
        )


def _keys(points: np.ndarray) -> np.ndarray:
    x, y, z = (np.floor(points[:, axis] / _CELL).astype(np.int64) + (1 << 19) for axis in range(3))
    return (x << 40) + (y << 20) + z


def _among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(keys), bool)
    return ordered[np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)] == keys


def _middles(keys: np.ndarray) -> np.ndarray:
    at = np.column_stack([keys >> 40, (keys >> 20) & 0xFFFFF, keys & 0xFFFFF])
    return (at - (1 << 19) + 0.5).astype(np.float32) * np.float32(_CELL)


def _count_cells(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = _keys(points)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))  # In a scanner's order, runs are long.
    return _tally(keys[firsts], np.diff(firsts, append=len(keys)))


def _tally(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells, cell_of = np.unique(keys, return_inverse=True)
    return cells, np.bincount(cell_of, counts, len(cells))


def _nearest(standpoints: np.ndarray, places: np.ndarray) -> np.ndarray:
    ranges = np.linalg.norm(standpoints - places.mean(axis=0), axis=1)
    return standpoints[np.argsort(ranges)[: min((ranges < _FAR).sum(), _MOST_STANDPOINTS)]]


def _standpoints(points: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (k, 3) likely scanner positions, and (m, 3) eyes over the best-scanned floor.

    points, counts: the middle of each occupied cell, and its points.
    A thinned cloud has no densest places, and so no likely positions.
    """
    corner = points[:, :2].min(axis=0) - 3 + _CELL / 2
    at = ((points[:, :2] - corner) / _PLAN).astype(int)
    shape = tuple(at.max(axis=0) + 11)
    # In each square of the plan the fullest level counts, and of equals the lowest.
    levels = np.rint(points[:, 2] / _CELL - 0.5).astype(np.int64) + (1 << 19)
    layers, totals = _tally(((at[:, 0] * shape[1] + at[:, 1]) << 20) + levels, counts)
    order = np.argsort(-totals, kind="stable")
    squares, fullest = np.unique(layers[order] >> 20, return_index=True)
    density, height = np.zeros(shape, np.float32), np.full(shape, np.nan, np.float32)
    density.flat[squares] = totals[order[fullest]]
    height.flat[squares] = _middles(layers[order[fullest]])[:, 2]
    density = cv2.medianBlur(density, 5)  # Without beams, columns and walls.
    density, wider = (cv2.GaussianBlur(density, (0, 0), metres / _PLAN) for metres in (1.0, 3.5))
    is_peak = density == cv2.dilate(density, np.ones((11, 11), np.uint8))
    peaks = np.argwhere(is_peak & (density > 1.6 * wider) & (density > 0.1 * density.max()))
    spread = np.argwhere(density[::6, ::6] > 0.4 * density.max()) * 6

    def eyes(spots: np.ndarray) -> np.ndarray:
        found = []
        for x, y in spots:
            patch = height[max(x - 7, 0) : x + 8, max(y - 7, 0) : y + 8]
            if np.isfinite(patch).mean() > 0.4:
                level = np.percentile(patch[np.isfinite(patch)], 25) + _EYE_HEIGHT
                found.append((*(corner + (np.array([x, y]) + 0.5) * _PLAN), level))
        return np.array(found).reshape(-1, 3)

    return eyes(peaks), eyes(spread[:: len(spread) // 5000 + 1])
