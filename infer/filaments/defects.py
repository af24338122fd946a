"""Places where a filament is not as it should be. All lengths here are the maps' pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from .bands import Band, Edge
from .maps import Maps

KINDS = ("break", "thin", "thick", "tearing", "merged", "bulge")
_UNEVEN = 0.25  # Share of its own median by which a run's height must differ.
_SHORTEST_RUN = 2.0  # Pitches, for thin, thick and merged runs.
_VOID = 0.4  # Of a bead's usual brightness: one sees into the wall.
_DOUBLE = 1.7  # Pitches: a band this high is two layers.


@dataclass(frozen=True)
class Flaw:
    """A defect in one image: the index of its band, and its first and last column."""

    kind: str
    band: int
    first: int
    last: int

    def covers(self, x: np.ndarray, margin: float = 0) -> np.ndarray:
        return (x >= self.first - margin) & (x <= self.last + margin)


@dataclass(frozen=True)
class Defect:
    """A defect in the units of its input.

    filament: index among its view's filaments.
    line: (n, 2) pixels or (n, 3) metres along its middle.
    extent_mm: its length; NaN for a photo without a scale.
    picture: (h, w, 3) uint8 close-up.
    """

    kind: str
    filament: int
    line: np.ndarray
    extent_mm: float
    picture: np.ndarray

    @property
    def position(self) -> np.ndarray:
        return self.line[len(self.line) // 2]


def find_flaws(bands: list[Band], maps: Maps, known: list[Flaw]) -> list[Flaw]:
    """Return the `known` flaws, and those that heights, seams and cracks show elsewhere."""
    flaws = list(known)
    for index, band in enumerate(bands):
        whole = band.bridged()
        clear = np.isin(whole.x, band.x)
        for flaw in known:
            if abs(flaw.band - index) <= 1:  # A break drags the seams of its neighbours along.
                clear &= ~flaw.covers(whole.x, maps.pitch)
        for kind, where in _suspects(whole, clear, maps, lowest=index == 0):
            flaws += [Flaw(kind, index, whole.x[a], whole.x[b - 1]) for a, b in where]
    return sorted(flaws, key=lambda flaw: (flaw.band, flaw.first))


def gaps_in_photo(bands: list[Band], maps: Maps) -> list[Flaw]:
    """Return the breaks: gaps in a filament whose neighbours go on, so that nothing hides it."""
    flaws, pitch = [], maps.pitch
    for index, band in enumerate(bands):
        whole = course(band, pitch)
        body, tone = _presence(whole, maps, 0)
        lost = ~body & ~np.isin(whole.x, band.x)
        framed = running_mean((whole.edges == Edge.FRAME).any(axis=0), 4 * pitch) > 1e-3
        runs = stretches(lost | (tone < _VOID), 0.6 * pitch, 0.3 * pitch)
        beside = [_presence(whole, maps, shift) for shift in (-1, 1)] if runs else []
        beside = [
            (other & (shade > 0.6)) | (np.abs(shade - 1) < 0.15)
            for other, shade in beside
            if other.mean() > 0.5
        ]
        for a, b in runs:
            differs = np.abs(tone[a:b] - 1).mean() > 0.25  # Else only the model lost it.
            backed = beside and all(side[a:b].mean() > 0.8 for side in beside)
            inside = a > pitch / 2 and b < len(tone) - pitch / 2 and not framed[a:b].any()
            if differs and backed and inside:
                flaws.append(Flaw("break", index, whole.x[a], whole.x[b - 1]))
    return flaws


def _presence(band: Band, maps: Maps, shift: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (n,) whether there is body `shift` layers lower, and its tone against its usual."""
    tone = np.mean([band.sample(maps.grey, at + shift) for at in (0.3, 0.4, 0.5, 0.6, 0.7)], axis=0)
    few = tone[:: max(round(maps.pitch / 2), 1)].astype(np.uint8)[None]
    usual = cv2.resize(cv2.medianBlur(few, 31), (len(tone), 1))[0]
    return band.sample(maps.body, 0.5 + shift) > 0.5, (tone + 5) / (usual + 5.0)


def close_up(flaw: Flaw, band: Band, maps: Maps) -> np.ndarray:
    """Return (h, w, 3) uint8: the flaw's surroundings, with a box round it."""
    whole = band.bridged()
    rows = whole.rows[:, flaw.covers(whole.x)]
    low, high = np.array([flaw.first, rows.min()]), np.array([flaw.last, rows.max()])
    corner = (low - maps.pitch * np.array([3, 1.5])).astype(int).clip(0)
    right, bottom = (high + maps.pitch * np.array([3, 1.5])).astype(int)
    picture = cv2.cvtColor(maps.grey[corner[1] : bottom, corner[0] : right], cv2.COLOR_GRAY2RGB)
    box = [tuple((point - corner).astype(int).tolist()) for point in (low - 3, high + 3)]
    cv2.rectangle(picture, box[0], box[1], (230, 40, 40), 2)
    shrink = min(600 / picture.shape[1], 1)
    return cv2.resize(picture, None, fx=shrink, fy=max(shrink, 0.25), interpolation=cv2.INTER_AREA)


def course(band: Band, pitch: float) -> Band:
    """Return where the bead would run if whole. Next to a gap its own outline goes astray."""
    whole = band.bridged()
    usual = np.median(band.thickness)
    odd = ~np.isin(whole.x, band.x) | (np.abs(whole.thickness / usual - 1) > 0.3)
    sound = running_mean(odd, pitch) < 1e-3
    if sound.sum() < pitch:
        return whole
    rows = [np.interp(whole.x, whole.x[sound], line[sound]) for line in whole.rows]
    return Band(whole.x, np.array([running_mean(line, pitch) for line in rows]), whole.edges)


def stretches(where: np.ndarray, shortest: float, bridge: float) -> list[tuple[int, int]]:
    """Return start and stop of the long runs in (n,) bool, joined over gaps up to `bridge`."""
    places = np.flatnonzero(where)
    groups = np.split(places, np.flatnonzero(np.diff(places) > bridge + 1) + 1)
    return [(g[0], g[-1] + 1) for g in groups if len(g) and g[-1] + 1 - g[0] >= shortest]


def running_mean(values: np.ndarray, width: float) -> np.ndarray:
    return cv2.blur(values.astype(np.float32)[None], (2 * round(width / 2) + 1, 1))[0]


def _suspects(
    band: Band, clear: np.ndarray, maps: Maps, lowest: bool
) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    pitch, long = maps.pitch, _SHORTEST_RUN * maps.pitch
    seen = clear & (band.edges <= Edge.FREE).all(axis=0)
    if seen.sum() < 4 * pitch:
        return
    usual = np.median(band.thickness[seen])
    excess = running_mean(np.where(seen, band.thickness / usual - 1, 0), pitch / 2)
    limit = max(_UNEVEN, 5 * float(np.median(np.abs(excess[seen]))))
    double = seen & (band.thickness > _DOUBLE * pitch)
    double &= not (lowest and usual > _DOUBLE * pitch)  # Printers often start high.
    inside = band.sample(maps.body, -0.4) > 0.5
    fused = clear & inside & (band.edges[0] == Edge.GUESS) & (band.sample(maps.seam, 0) < 0.1)
    yield "merged", stretches(double | fused, 1.5 * long, pitch / 2)
    yield "thin", stretches(excess < -limit, long, pitch / 2)
    yield "thick", stretches((excess > limit) & ~double, long, pitch / 2)
    yield "tearing", _tears(band, seen, maps)


def _tears(band: Band, seen: np.ndarray, maps: Maps) -> list[tuple[int, int]]:
    """Return the runs of narrow cracks across the bead that are nearly as dark as its seams."""
    shares = np.linspace(0.2, 0.8, 9)
    tones = np.array([[band.sample(maps.grey, at + s) for at in shares] for s in (0, -1, 1)])
    tones = tones.mean(axis=1, dtype=np.float32)
    tone = tones[0]
    seams = np.mean([band.sample(maps.grey, at) for at in (0, 1)], axis=0)
    contrast = max(float(np.median((tone - seams)[seen])), 30)
    width = np.ones((1, 2 * round(0.2 * maps.pitch) + 1), np.uint8)
    inner = running_mean(np.pad(~seen, 1, constant_values=True), maps.pitch)[1:-1] < 1e-3
    dips = cv2.morphologyEx(tones, cv2.MORPH_BLACKHAT, width)
    # A crease that runs on through the next layer is the wall's shape.
    dip = (dips[0] - cv2.dilate(dips[1:], width).min(axis=0)).clip(0) * inner
    cracked = dip > max(0.4 * contrast, 4 * float(np.quantile(dips[0, seen], 0.85)))
    runs = stretches(cracked, 1, 2 * maps.pitch)
    return [(a, b) for a, b in runs if len(stretches(cracked[a:b], 1, 2)) > 1]
