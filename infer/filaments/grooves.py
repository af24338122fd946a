"""Settling seams into the grooves of a relief.

On a rough surface the model's seams stray. The wall's own mean groove, matched along each seam,
brings them back. On a smooth wall the model is the better judge, since a step from one bead to the
next misleads the match.
"""

import cv2
import numpy as np

_HALF_WIDTH = 0.3  # Pitches of the groove's template on each side of the seam.
_FARTHEST = 0.17  # Pitches that a seam moves in one pass.
_PASSES = 2
_ROUGH = 0.5  # Grain against the groove's own relief.


def settle_seams(rows: np.ndarray, relief: np.ndarray, pitch: float) -> np.ndarray:
    """Return (seams, w) rows moved onto the grooves of an (h, w) relief that is NaN where empty."""
    half, reach = max(round(_HALF_WIDTH * pitch), 2), max(round(_FARTHEST * pitch), 1)
    offsets, taper = np.arange(-half, half + 1), np.hanning(2 * half + 3)[1:-1]
    rows = _along(rows, 0.3 * pitch)
    for _ in range(_PASSES):
        strips = _strips(relief, rows, half + reach)
        inside = np.isfinite(strips).all(axis=0)
        if inside.sum() < 4 * pitch:
            break
        middle = strips[reach:-reach, inside]
        middle -= middle.mean(axis=0)
        groove = middle.mean(axis=1)
        grain = np.abs(middle - _blur(middle, pitch / 2))[:, ::7]
        roughness = float(np.median(grain) / (groove.std() + 1e-12))
        if roughness < _ROUGH:
            break
        # Blind to a step or a lean between the two beads.
        template = taper * (
            groove - np.polyval(np.polyfit(offsets, groove, 1, w=taper**0.5), offsets)
        )
        strips[:, ~inside] = 0
        span = pitch * float(np.clip(1.4 * roughness, 0.3, 1.6))
        windows = (strips[start : start + len(offsets)] for start in range(2 * reach + 1))
        match = np.array([_blur(np.tensordot(template, window, 1), span) for window in windows])
        near = slice(half - reach, half + reach + 1)
        shift = _peak(match) - reach + _peak(-groove[near, None])[0] - reach
        weight = _blur(inside, span)
        moved = rows + np.where(weight > 0.3, shift, 0)
        rows = _along(moved, span / 2)
    return rows


def _strips(relief: np.ndarray, rows: np.ndarray, half: int) -> np.ndarray:
    """Return (2 * half + 1, seams, w) the relief above and below the seams."""
    row = np.nan_to_num(rows - 0.5, nan=-1e6)
    first, x = np.floor(row).astype(np.intp), np.arange(rows.shape[1])
    wanted = first + np.arange(-half, half + 2)[:, None, None]
    values = relief[wanted.clip(0, len(relief) - 1), x]
    values[(wanted < 0) | (wanted >= len(relief))] = np.nan
    return values[:-1] + (row - first).astype(np.float32) * np.diff(values, axis=0)


def _peak(values: np.ndarray) -> np.ndarray:
    """Return where along the first axis the values are highest, between its steps."""
    best = values.argmax(axis=0).clip(1, len(values) - 2)
    before, here, after = (np.take_along_axis(values, (best + k)[None], 0)[0] for k in (-1, 0, 1))
    bend = np.minimum(before - 2 * here + after, -1e-20)
    return best + ((before - after) / (2 * bend)).clip(-1, 1)


def _blur(lines: np.ndarray, sigma: float) -> np.ndarray:
    lines = np.ascontiguousarray(lines, np.float32)
    for _ in range(3):
        lines = cv2.blur(lines, (2 * round(sigma) + 1, 1))
    return lines


def _along(rows: np.ndarray, sigma: float) -> np.ndarray:
    """Return the seams smoothed along their length."""
    known = np.isfinite(rows)
    return np.where(
        known, _blur(np.nan_to_num(rows), sigma) / _blur(known, sigma).clip(1e-6), np.nan
    )
