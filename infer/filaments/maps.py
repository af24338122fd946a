"""The model's maps of an image, at the scale where its layers are as high as it was taught."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..model import Model
from ..tiling import WINDOW, blend_windows, window_starts
from .from_instances import instance_maps, instance_pitch
from .ridges import ridge_points

_COARSEST_ROWS = 64  # Shows two or three layers at the working pitch.
_MOST_ZOOM = 3.0  # Layers of 4 px are the finest that can be told apart.
_TRUSTED_PITCH = (0.4, 2.4)  # In working pitches.
_SEARCH_WINDOWS = 6
_BLACK = 2
_TINY_PIXELS = 40_000
_TRACING_PITCH = 24.0
_MOST_PIXELS = 64_000_000


@dataclass(frozen=True)
class Maps:
    """Probabilities (h, w) float32 at the working scale.

    grey: (h, w) uint8, the image at that scale.
    frame: (2, w) rows between which each column holds picture rather than padding.
    pitch: the typical layer height in their pixels.
    zoom: their pixels for each of the image's, along x and y.
    """

    body: np.ndarray
    seam: np.ndarray
    nozzle: np.ndarray
    grey: np.ndarray
    frame: np.ndarray
    pitch: float
    zoom: tuple[float, float]


@dataclass(frozen=True)
class Guess:
    """A layer height, and how well the image bears it out."""

    pitch: float  # In the image's pixels.
    support: float  # Share of the image between two confident seams.
    certainty: float  # Mean probability along all seams.

    @property
    def score(self) -> float:
        return self.support * self.certainty**2

    @property
    def is_sure(self) -> bool:
        return self.support > 0.3 and self.certainty > 0.75

    @property
    def is_likely(self) -> bool:
        return self.support > 0.25 and self.certainty > 0.6


def working_pitch(model: Model) -> float:
    """Return the layer height in pixels at which a model's maps are traced."""
    return model.card.scale.get("pitch_px", _TRACING_PITCH)


def predict_maps(
    model: Model,
    image: np.ndarray,
    pitch: float,
    valid: np.ndarray | None = None,
    zoom: float | None = None,
) -> Maps:
    """Return the maps of an (h, w, 3) uint8 image whose layers are `pitch` pixels high.

    valid: (h, w) uint8, 0 in the padding round a warped image.
    zoom: by default the one that gives the working pitch.
    """
    zoom = min(zoom or working_pitch(model) / pitch, (3 * _MOST_PIXELS / image.size) ** 0.5)
    scaled = _resize(image, zoom)
    if model.card.arch == "yolo":
        body, seam, nozzle = instance_maps(model, image, scaled.shape, pitch * zoom)
    elif scaled.size < 3 * _TINY_PIXELS:  # A second look costs little, and steadies the seams.
        direct, mirrored = model.run(np.array([scaled, scaled[:, ::-1]]))[0]
        body, seam, nozzle = (direct + mirrored[..., ::-1]) / 2
    elif scaled.size <= 3 * WINDOW**2:  # A long strip is no more work than one window.
        body, seam, nozzle = _run(model, scaled)
    else:
        body, seam, nozzle = blend_windows(lambda window: _run(model, window), scaled)
    actual = scaled.shape[1] / image.shape[1], scaled.shape[0] / image.shape[0]
    frame = np.repeat([[0], [len(body)]], body.shape[1], axis=1)
    if valid is not None:
        inside = cv2.resize(valid, body.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        frame = inside.argmax(axis=0) + np.outer([0, 1], np.count_nonzero(inside, axis=0))
        seam *= cv2.erode(inside, np.ones((5, 5), np.uint8)) > 0
    grey = cv2.cvtColor(scaled, cv2.COLOR_RGB2GRAY)
    # Far from anything to look at, the model imagines beads in a black background.
    lit = cv2.dilate((grey > _BLACK).view(np.uint8), np.ones((round(pitch * zoom / 2) | 1,) * 2))
    body, seam = body * lit, seam * lit
    return Maps(body, seam, nozzle, grey, frame, pitch * actual[1], actual)


def find_pitch(model: Model, image: np.ndarray) -> Guess | None:
    """Return the typical layer height, or None when no scale shows layers."""
    if model.card.arch == "yolo":
        found = instance_pitch(model, image)
        return found and Guess(*found)
    working = working_pitch(model)
    zoom, guesses = min(_COARSEST_ROWS / len(image), _MOST_ZOOM), []
    while zoom <= _MOST_ZOOM:
        guess = _guess_at(model, image, zoom)
        guesses += [guess] if guess else []
        sure = guess and guess.is_sure and guess.pitch * zoom > 0.42 * working
        passed = any(g.is_likely and g.pitch * zoom > 1.5 * working for g in guesses)
        if sure or passed:
            break
        zoom *= 2
    # Until fine stripes can be told apart, groups of them pass for layers.
    plain = any(g.is_sure and g.support > 0.6 for g in guesses)
    stripes = np.inf if plain else _stripe_period(image)
    if np.isfinite(stripes) and not any(g.is_sure and g.pitch < 1.5 * stripes for g in guesses):
        guesses += filter(None, [_guess_at(model, image, min(working / stripes, 1.5 * _MOST_ZOOM))])
    return max(guesses, key=lambda guess: guess.score, default=None)


def _stripe_period(image: np.ndarray) -> float:
    """Return the rows after which level stripes repeat most strongly; infinity if none do."""
    height, width = image.shape[:2]
    if height < 64:
        return np.inf
    strips = cv2.resize(image[..., 1], (min(width, 16), height), interpolation=cv2.INTER_AREA)
    steps = np.diff(strips.astype(np.float32), axis=0).clip(-12, 12)
    power = np.square(np.abs(np.fft.rfft(steps * np.hanning(height - 1)[:, None], axis=0))).mean(
        axis=1
    )
    frequency = np.arange(len(power)) / (height - 1)
    weighted = np.where(
        (frequency > 5 / height) & (frequency < 0.25), power / (frequency + 1e-9), 0
    )
    peak = int(weighted.argmax())
    prominent = power[peak] > 6 * np.median(power[peak // 2 : 2 * peak + 1])
    return 1 / frequency[peak] if peak and prominent else np.inf


def _run(model: Model, image: np.ndarray) -> np.ndarray:
    return model.run(image[None])[0][0]


def _guess_at(model: Model, image: np.ndarray, zoom: float) -> Guess | None:
    low, high = (limit * working_pitch(model) for limit in _TRUSTED_PITCH)
    gaps, weights, stacked, strengths, area = [], [], [], [], 0
    for window in _search_windows(image, zoom):
        body, seam, _ = _run(model, window)
        x, y, strength = ridge_points(seam, reach=3)
        middle = ((y[1:] + y[:-1]) / 2).astype(int)
        layer = (x[1:] == x[:-1]) & (body[middle, x[1:]] > 0.5)
        gaps.append(np.diff(y)[layer])
        weights.append(np.minimum(strength[1:], strength[:-1])[layer])
        beside = [body[(y + step).astype(int).clip(0, len(body) - 1), x] > 0.5 for step in (-3, 3)]
        stacked.append((beside[0][:-1] | beside[1][1:])[layer])
        strengths.append(strength)
        area += body.size
    gap, weight = np.concatenate(gaps), np.concatenate(weights)
    # From afar a whole wall looks like one bead, so a band on its own proves little.
    gap, proof = gap[weight > 0.5], np.where(np.concatenate(stacked), 1, 0.2)[weight > 0.5]
    if (
        not len(gap)
        or not low <= (pitch := float(np.median(gap))) <= high
        or len(gap) < 1.5 * pitch
    ):
        return None
    support = (gap * proof)[gap < 1.7 * pitch].sum() / area
    return Guess(pitch / zoom, float(support), float(np.concatenate(strengths).mean()))


def _search_windows(image: np.ndarray, zoom: float) -> list[np.ndarray]:
    """Return the image at `zoom` in windows: all of them, or the few with most horizontal lines."""
    side = int(WINDOW / zoom)
    rows, columns = (window_starts(length, side, 0) for length in image.shape[:2])
    crops = [image[y : y + side, x : x + side] for y in rows for x in columns]
    if len(crops) > _SEARCH_WINDOWS:
        crops = sorted(crops, key=_stripiness)[-_SEARCH_WINDOWS:]
    return [_resize(crop, zoom) for crop in crops]


def _stripiness(crop: np.ndarray) -> float:
    step = max(len(crop) // 256, 1)
    grey = crop[::step, ::step, 1].astype(np.float32)
    return float(np.abs(np.diff(grey, axis=0)).mean() - np.abs(np.diff(grey, axis=1)).mean())


def _resize(image: np.ndarray, zoom: float) -> np.ndarray:
    size = [max(round(side * zoom), 4) for side in image.shape[1::-1]]
    if zoom < 0.75:
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if zoom < 1 else cv2.INTER_CUBIC)
