"""Breaks and bulges in a scanned face: where a bead is missing, set back, or stands out."""

import cv2
import numpy as np

from ..defects import Flaw, running_mean, sample_rows, stretches
from ..maps import Maps
from ..tracing import Band
from .faces import Face

_SHORTEST_BREAK_M = 0.008
_LEAST_MISSING = 14  # Points: by chance, fewer than one gap in a million would have held so many.
_CORE = (0.28, 0.72)  # The part of a bead's height that its neighbours never reach into.


class Gaps:
    """Compares each bead with those above and below: what hides a wall hides them too."""

    def __init__(self, face: Face, maps: Maps, groove: float) -> None:
        height, width = maps.body.shape
        seen = face.points[face.view.pixel >= 0]
        x, y = (face.view.camera.project(seen)[0] * maps.zoom).astype(np.intp).T
        cells = (y.clip(0, height - 2) + 1) * width + x.clip(0, width - 1)
        counts = np.bincount(cells, minlength=height * width).reshape(height, width)
        self._above = np.cumsum(counts, axis=0, dtype=np.int32)
        self._depth = cv2.resize(face.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        self._pixel = 1 / (face.view.camera.scale * maps.zoom[0])
        self._pitch, self._groove = maps.pitch, groove

    def flaws(self, index: int, band: Band) -> list[Flaw]:
        band, pitch_m = band.bridged(), self._pitch * self._pixel
        own, *others = (self._points(band, shift) for shift in (0, -1, 1))
        usual = float(np.median(running_mean(own, 2 * self._pitch)))
        if usual * len(own) < 4 * _LEAST_MISSING:
            return []
        beside = [(n, shift) for n, shift in zip(others, (-1, 1), strict=True) if _is_bead(n, own)]
        back, front, noise = self._set_back(band, [shift for _, shift in beside])
        limit = max(0.55 * self._groove, 5 * noise, 0.001)
        window = max(0.003 / self._pixel, 4 / usual)
        missing = running_mean(own * ~(back > limit), window) < 0.2 * usual
        found = []
        for a, b in stretches(missing, _SHORTEST_BREAK_M / self._pixel - window, 1.5 * window):
            a, b = max(a - int(window / 2), 0), min(b + int(window / 2), len(own))
            # Neighbours as dense as the bead is elsewhere show that nothing hid this place.
            shares = [
                n[a:b].mean() / np.median(running_mean(n, 2 * self._pitch)) for n, _ in beside
            ]
            expected = usual * (b - a) * min([*shares, 1])
            if beside and min(shares) > 0.55 and expected > _LEAST_MISSING and 0 < a < b < len(own):
                found.append((self._kind(band, slice(a, b), back), a, b))
        bulging = running_mean(front < -max(0.25 * pitch_m, 5 * noise, 0.002), window) > 0.5
        found += [("bulge", a, b) for a, b in stretches(bulging, 1.5 * self._pitch, self._pitch)]
        return [Flaw(kind, index, band.x[a], band.x[b - 1]) for kind, a, b in found]

    def _points(self, band: Band, shift: int) -> np.ndarray:
        """Return (n,) points in each column of the bead's core, `shift` layers lower."""
        top, bottom = (sample_rows(self._above, band, share + shift) for share in _CORE)
        return bottom - top

    def _depths(self, band: Band, *shares: float) -> np.ndarray:
        return np.mean([sample_rows(self._depth, band, share) for share in shares], axis=0)

    def _set_back(self, band: Band, shifts: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        """Return (n,) metres that the bead lies behind its neighbours at least and at most."""
        own = self._depths(band, 0.4, 0.5, 0.6)
        steps = [own - self._depths(band, 0.4 + s, 0.5 + s, 0.6 + s) for s in shifts]
        steps = [step - _median(step) for step in [*steps, own][:2]]
        noise = 1.48 * min(_median(np.abs(step)) for step in steps)
        return np.fmin.reduce(steps), np.fmax.reduce(steps), noise

    def _kind(self, band: Band, run: slice, back: np.ndarray) -> str:
        """Tell a break from a bead that is only narrow there, and so is still round."""
        roundness = self._depths(band, 0.15, 0.85) - self._depths(band, 0.5)
        shallow = (back[run] < 0.5 * self._pitch * self._pixel).mean() > 0.9
        still_round = _median(roundness[run]) > 0.5 * _median(roundness)
        return "thin" if shallow and still_round else "break"


def _is_bead(points: np.ndarray, own: np.ndarray) -> bool:
    """Return whether (n,) counts are those of a bead that runs along most of this one."""
    return bool((running_mean(points, len(points) / 40 + 20) > 0.3 * own.mean()).mean() > 0.7)


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0
