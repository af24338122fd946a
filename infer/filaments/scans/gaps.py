"""Breaks and bulges in a scanned face: where a bead is missing, set back, or stands out."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..bands import Band
from ..defects import Flaw, course, running_mean, stretches
from ..maps import Maps
from .faces import Face

_SHORTEST_BREAK_M = 0.01
_SURPRISE = 16.0  # Log likelihood ratio: chance leaves such a gap once in ten million.
_CORE = (0.25, 0.75)  # The part of a bead's height that its neighbours never reach into.


class Gaps:
    """Compares each bead with those above and below: what hides a wall hides them too.

    cover: (n, 3) flat points of the face, and of whatever stands in front of it.
    groove: the usual depth of a seam in metres.
    """

    def __init__(self, face: Face, cover: np.ndarray, maps: Maps, groove: float) -> None:
        height, width = maps.body.shape
        x, y = (face.view.camera.project(cover)[0] * maps.zoom).astype(np.intp).T
        cells = (y.clip(0, height - 2) + 1) * width + x.clip(0, width - 1)
        counts = np.bincount(cells, minlength=height * width).reshape(height, width)
        self._above = np.cumsum(counts, axis=0, dtype=np.int32)
        self._depth = cv2.resize(face.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        self._pixel = 1 / (face.view.camera.scale * maps.zoom[0])
        self._pitch, self._groove = maps.pitch, groove

    def flaws(self, index: int, band: Band) -> list[Flaw]:
        band = course(band, self._pitch)
        own = self._points(band, 0)
        beside = [shift for shift in (-1, 1) if _is_bead(self._points(band, shift), own)]
        if not beside or len(own) < 4 * self._pitch:
            return []
        back, front, noise = self._set_back(band, beside)
        hollows = [(a, b) for a, b in self._hollows(back, noise) if self._stands_alone(back, a, b)]
        narrow = [(a, b) for a, b in hollows if self._is_round(band, slice(a, b), back)]
        missing = np.zeros(len(own), bool)
        for a, b in [*self._holes(band, beside), *set(hollows) - set(narrow)]:
            missing[a:b] |= self._is_plain_wall(band, beside, a, b)
        limit = max(0.25 * self._pitch * self._pixel, 5 * noise, 0.002)
        bulges = stretches(front < -limit, 1.5 * self._pitch, self._pitch)
        found = {
            "break": stretches(missing, _SHORTEST_BREAK_M / self._pixel, self._pitch / 2),
            "thin": [(a, b) for a, b in narrow if not missing[a:b].any()],
            "bulge": [(a, b) for a, b in bulges if self._stands_alone(-front, a, b)],
        }
        return [
            Flaw(kind, index, band.x[a], band.x[b - 1])
            for kind, runs in found.items()
            for a, b in runs
            if a > self._pitch / 2 and b < len(own) - self._pitch / 2
        ]

    def _holes(self, band: Band, shifts: list[int]) -> Iterator[tuple[int, int]]:
        """Yield the runs with far fewer points than the neighbours' there lead one to expect."""
        own = self._points(band, 0)
        usual = float(np.median(running_mean(own, 2 * self._pitch)))
        if usual <= 0:
            return
        window = max(0.003 / self._pixel, 5 / usual)
        beside, beyond = (np.array([self._density(band, k * s) for s in shifts]) for k in (1, 2))
        for a, b in stretches(running_mean(own, window) < 0.2 * usual, 1, window):
            a, b = max(a - int(0.35 * window), 0), min(b + int(0.35 * window), len(own))
            if any(self._shadowed(band, a, b, side, usual) for side in {-1, 1} - set(shifts)):
                continue
            shares = beside[:, a:b].mean(axis=1)
            if shares.min() < 0.5:
                # The next layer may be broken too, if it is the only one and not just as far.
                worse = shares.argmin()
                further = beyond[worse].any() and beyond[worse, a:b].mean() < 0.7
                if (shares < 0.7).sum() > 1 or further:
                    continue
                present = running_mean(beside[worse], window) > 0.3
                outrun = running_mean(own, window) > 0.3 * usual
                reach = slice(max(a - round(self._pitch), 0), b + round(self._pitch))
                if (present != outrun)[reach].sum() < _SHORTEST_BREAK_M / self._pixel:
                    continue
                shares = (
                    np.delete(shares, worse) if len(shares) > 1 else beyond[:, a:b].mean(axis=1)
                )
            walled_in = len(shifts) == 2 and beside[:, a:b].mean(axis=1).min() > 0.5
            if not walled_in and self._is_slanted(band, a, b, window):
                continue
            count, expected = own[a:b].sum(), usual * len(own[a:b]) * min(shares.mean(), 1)
            if count < 0.25 * expected:
                surprise = expected - count + count * np.log(max(count, 1) / expected)
                if surprise > _SURPRISE:
                    yield a, b

    def _shadowed(self, band: Band, a: int, b: int, side: int, usual: float) -> bool:
        """Return whether a layer that shows only in places is there beside a run, but not in it."""
        points, reach = self._points(band, side), round(3 * self._pitch)
        flanks = points[max(a - reach, 0) : a + 1], points[b - 1 : b + reach]
        return bool(points[a:b].mean() < 0.5 * usual and max(map(np.mean, flanks)) > 0.4 * usual)

    def _is_slanted(self, band: Band, a: int, b: int, window: float) -> bool:
        """Return whether a hole is longer at the bead's top or bottom, as a shadow's tip is."""
        near = slice(max(a - round(3 * self._pitch), 0), b + round(3 * self._pitch))
        lengths = []
        for shares in ((0.1, 0.45), (0.55, 0.9)):
            top, bottom = (band.sample(self._above, share) for share in shares)
            points = running_mean(bottom - top, 1.5 * window)
            usual = np.median(points[points > 0]) if points.any() else 0
            lengths.append(np.count_nonzero(points[near] < 0.4 * usual))
        return abs(lengths[1] - lengths[0]) > 0.4 * self._pitch + window

    def _density(self, band: Band, shift: int) -> np.ndarray:
        """Return (n,) points `shift` layers lower as a share of what is usual there; 0 if none."""
        points = self._points(band, shift)
        usual = np.median(running_mean(points, 2 * self._pitch))
        return points / usual if usual > 0 else 0.0 * points

    def _hollows(self, back: np.ndarray, noise: float) -> Iterator[tuple[int, int]]:
        limit = max(0.5 * self._groove, 5 * noise, 0.001)
        for a, b in stretches(back > 0.65 * limit, _SHORTEST_BREAK_M / self._pixel, 3):
            if (back[a:b] > limit).mean() > 0.3:
                yield a, b

    def _stands_alone(self, step: np.ndarray, a: int, b: int) -> bool:
        """Return whether the bead is in line on both sides: a free form steps in and out."""
        near, far = round(0.5 * self._pitch), round(2.5 * self._pitch)
        sides = step[max(a - far, 0) : max(a - near, 0)], step[b + near : b + far]
        calm = 0.3 * _median(step[a:b])
        return all((np.abs(side) < calm).sum() > 0.6 * (far - near) for side in sides)

    def _is_plain_wall(self, band: Band, shifts: list[int], a: int, b: int) -> bool:
        """Return whether the beads round a run are whole and one above the other.

        On a terraced surface a bead can turn out of sight without being broken.
        """
        near, far = round(0.5 * self._pitch), round(1.5 * self._pitch)
        own, *others = (self._depths(band, 0.4 + s, 0.6 + s) for s in (0, *shifts))
        steps = np.fmin.reduce(np.abs(np.array(others) - own)) / (self._pitch * self._pixel)
        sides = steps[max(a - far, 0) : max(a - near, 0)], steps[b + near : b + far]
        limit = min(2 * _median(steps) + 0.35, 0.9)
        return all((side < limit).sum() > 0.4 * (far - near) for side in sides)

    def _points(self, band: Band, shift: int) -> np.ndarray:
        """Return (n,) points in each column of the bead's core, `shift` layers lower."""
        top, bottom = (band.sample(self._above, share + shift) for share in _CORE)
        return bottom - top

    def _depths(self, band: Band, *shares: float) -> np.ndarray:
        return np.mean([band.sample(self._depth, share) for share in shares], axis=0)

    def _set_back(self, band: Band, shifts: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        """Return (n,) metres that the bead lies behind its neighbours at least and at most.

        Also returns the noise in those.
        """
        shifts = shifts if len(shifts) == 2 else [shifts[0], 2 * shifts[0]]
        own, *others = (self._depths(band, *np.linspace(*_CORE, 7) + s) for s in (0, *shifts))
        steps = []
        for step in [*(own - other for other in others), own]:
            known = np.isfinite(step)
            total, count = (
                running_mean(values, _SHORTEST_BREAK_M / self._pixel)
                for values in (np.where(known, step - _median(step), 0), known)
            )
            steps.append(np.where(count > 0.5, total / count.clip(0.5), np.nan))
        noise = 1.48 * min(_median(np.abs(step)) for step in steps[:2])
        # Of the three comparisons one may fail: a neighbour can be broken at the same place.
        back = np.median(steps, axis=0)
        return np.where(np.isnan(back), np.fmin.reduce(steps), back), np.max(steps, axis=0), noise

    def _is_round(self, band: Band, run: slice, back: np.ndarray) -> bool:
        """Tell a bead that is only narrow there from one that is missing."""
        roundness = self._depths(band, 0.12, 0.18, 0.82, 0.88) - self._depths(band, 0.4, 0.5, 0.6)
        shallow = (back[run] < 0.5 * self._pitch * self._pixel).mean() > 0.9
        return bool(shallow and _median(roundness[run]) > 0.5 * _median(roundness))


def _is_bead(points: np.ndarray, own: np.ndarray) -> bool:
    """Return whether (n,) counts are those of a bead that runs along most of this one."""
    return bool((running_mean(points, len(points) / 40 + 20) > 0.3 * own.mean()).mean() > 0.7)


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0
