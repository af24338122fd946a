"""The lines along which walls run in a level slice. Plan positions are complex: x + iy."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

STATION_M = 0.004  # Between the points of a line.
_PIXEL_M = 0.002
_MOST_PIXELS = 3000  # Along a side of the plan.
_HAIRPIN = np.radians(115)  # Within 2 * _HAIRPIN_STATIONS: more than a corner, so a wall's end.
_HAIRPIN_STATIONS = 7
_LEAST_STATIONS = 10


def find_outlines(plan: np.ndarray, spacing: float) -> list[tuple[np.ndarray, bool]]:
    """Return the outlines of (n,) points, longest first, each with whether it is a loop.

    They lie a few millimetres outside the points, and are cut where they turn round a wall's end.
    """
    size = max(np.ptp(plan.real), np.ptp(plan.imag))
    pixel = max(_PIXEL_M, 0.7 * spacing, size / _MOST_PIXELS)
    corner = complex(plan.real.min(), plan.imag.min()) - (12 + 12j) * pixel
    x, y = (
        part.astype(int) for cell in [(plan - corner) / pixel] for part in (cell.real, cell.imag)
    )
    density = np.zeros((y.max() + 12, x.max() + 12), np.float32)
    np.add.at(density, (y, x), 1)
    density = cv2.GaussianBlur(density, (0, 0), 1.5)
    solid = (density > 0.2 * np.median(density[y, x])).view(np.uint8)
    solid = cv2.dilate(solid, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    lines = []
    for contour in cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        loop = smooth((contour[:, 0] @ (1, 1j) + 0.5 + 0.5j) * pixel + corner, 3, closed=True)
        if (count := round(length(loop, closed=True) / STATION_M)) >= 2 * _LEAST_STATIONS:
            lines += _cut_at_hairpins(respace(loop, count, closed=True))
    return sorted(lines, key=lambda line: -len(line[0]))


def length(line: np.ndarray, closed: bool) -> float:
    return float(np.abs(np.diff(line, append=line[0] if closed else line[-1])).sum())


def respace(line: np.ndarray, count: int, closed: bool) -> np.ndarray:
    """Return `count` evenly spaced points along a line, from its own first."""
    line = np.append(line, line[0]) if closed else line
    run = np.append(0, np.cumsum(np.abs(np.diff(line))))
    return np.interp(np.linspace(0, run[-1], count, endpoint=not closed), run, line)


def smooth(values: np.ndarray, sigma: float, closed: bool, axis: int = -1) -> np.ndarray:
    """Blur along an axis. An open line keeps its ends and their directions."""
    if closed:
        return gaussian_filter1d(values, sigma, axis, mode="wrap")
    reach, padding = round(4 * sigma), [(0, 0)] * values.ndim
    padding[axis] = (reach, reach)
    padded = np.pad(values, padding, "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis).take(np.arange(values.shape[axis]) + reach, axis)


def tangents(lines: np.ndarray, closed: bool) -> np.ndarray:
    """Return the step from station to station along the last axis, never quite zero."""
    around = (np.roll(lines, -1, -1) - np.roll(lines, 1, -1)) / 2
    return (around if closed else np.gradient(lines, axis=-1)) + 1e-12


def _cut_at_hairpins(loop: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    heading = tangents(loop, closed=True)
    bend = np.angle(np.roll(heading, -1) / heading)
    turn = sum(np.roll(bend, step) for step in range(-_HAIRPIN_STATIONS, _HAIRPIN_STATIONS))
    sharp = np.abs(turn) > _HAIRPIN
    if not sharp.any():
        return [(np.roll(loop, -loop.real.argmin()), True)]
    sharp = gaussian_filter1d(sharp.astype(float), 1, mode="wrap", radius=2) > 0
    loop, sharp = (np.roll(values, -sharp.argmax()) for values in (loop, sharp))
    pieces = np.split(loop, np.flatnonzero(sharp))
    return [(piece, False) for piece in pieces if len(piece) >= _LEAST_STATIONS]
