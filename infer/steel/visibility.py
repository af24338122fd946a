"""Telling a member that is missing from one that the scan could not have seen.

Whatever hid a member from a scanner was itself scanned, so a line of sight is free if it meets no
points. Where a file has no scanner positions, they are taken from where its floor is densest.
Lengths are metres, near the origin.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry.members import Member

_CELL, _PLAN = 0.1, 0.25
_FAR = 30.0  # Further away, a slender member may fall between the rays.
_EYE_HEIGHT = 1.55
_PLACES = (np.arange(12) + 0.5) / 12


class Visibility:
    """The space that a scan shows to be occupied, and the places that it was made from."""

    def __init__(self, points: np.ndarray, stations: np.ndarray) -> None:
        """Take (n, 3) points and (k, 3) scanner positions, of which there may be none."""
        self._points = points
        cells, counts = np.unique(_keys(points), return_counts=True)
        # Mixed pixels leave lone points in the air, but so does a far or thinned surface.
        lone = cells[counts == 1]
        steps = np.array([1, 1 << 20, 1 << 40])
        company = sum(_among(lone + step, cells).astype(int) for step in (*steps, *-steps))
        self._occupied = np.union1d(cells[counts > 1], lone[company >= 3])
        self._standpoints, self._are_stations = (
            (stations, True) if len(stations) else _standpoints(points)
        )
        self._doubt = 0.0 if len(stations) else 0.3
        self._top = points[:, 2].max(initial=-np.inf)

    def would_show(self, member: Member, supports: Sequence[Member]) -> bool:
        """Tell whether the member would be in the scan if it stood. `supports` were found."""
        places = member.line(_PLACES)
        near = self._standpoints[
            np.linalg.norm(self._standpoints - places.mean(axis=0), axis=1) < _FAR
        ]
        if not len(near) or not self._surroundings_scanned(member, supports):
            return False
        wobble = self._doubt * np.array(
            [(0, 0, 0), (1, 0, 0.3), (-0.5, 0.9, -0.3), (-0.5, -0.9, 0)]
        )
        clear = np.array(
            [np.mean([self._clear(eye + step, places) for step in wobble], axis=0) for eye in near]
        )
        seen = (clear > 0.7).any(axis=0) if self._are_stations else clear.mean(axis=0) > 0.5
        return bool(seen.mean() >= 0.5)

    def _clear(self, eye: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return, for (n, 3) places, whether nothing lies between them and the eye."""
        ranges = np.linalg.norm(eye - places, axis=1)
        shares = np.arange(0, ranges.max(), _CELL / 3) / ranges[:, None]
        path = places[:, None] + shares[..., None] * (eye - places)[:, None]
        blocked = _among(_keys(path.reshape(-1, 3)), self._occupied).reshape(shares.shape)
        return ~(blocked & (shares < 1 - 0.5 / ranges[:, None])).any(axis=1)

    def _surroundings_scanned(self, member: Member, supports: Sequence[Member]) -> bool:
        """Tell whether the scan holds the joints or the ground of a member, and was not cut there."""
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


def _standpoints(points: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return (k, 3) likely scanner positions, and whether the floor's density singles them out.

    In a thinned cloud it does not, and they are then spread over the floor that was scanned best.
    """
    points = points[:: len(points) // 1_500_000 + 1]
    if not len(points):
        return points, False
    at = ((points[:, :2] - points[:, :2].min(axis=0)) / _PLAN).astype(int)
    shape = tuple(at.max(axis=0) + 1)
    cell = at[:, 0] * shape[1] + at[:, 1]
    floor = np.full(shape[0] * shape[1], np.inf, np.float32)
    np.minimum.at(floor, cell, points[:, 2].astype(np.float32))
    on_floor = points[:, 2] < floor[cell] + 0.1
    counts = np.bincount(cell[on_floor], minlength=len(floor)).reshape(shape).astype(np.float32)
    density, wider = (cv2.GaussianBlur(counts, (0, 0), metres / _PLAN) for metres in (0.9, 3.5))
    is_peak = density == cv2.dilate(density, np.ones((13, 13), np.uint8))
    spots = np.argwhere(is_peak & (density > 2 * wider) & (density > 0.15 * density.max()))
    are_stations = len(spots) > 0
    if not are_stations:
        spots = np.argwhere(density[::8, ::8] > 0.6 * density.max()) * 8
        spots = spots[:: len(spots) // 60 + 1]
    levels, standpoints = floor.reshape(shape), []
    for x, y in spots:
        patch = levels[max(x - 8, 0) : x + 9, max(y - 8, 0) : y + 9]
        if np.isfinite(patch).mean() > 0.4:  # A floor, and not the foot of something.
            plan = points[:, :2].min(axis=0) + (np.array([x, y]) + 0.5) * _PLAN
            standpoints.append(np.append(plan, np.median(patch[np.isfinite(patch)]) + _EYE_HEIGHT))
    return np.array(standpoints).reshape(-1, 3), are_stations
