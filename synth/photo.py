"""From rendered light to a photo: backdrop, uneven light, lens, exposure and sensor."""

import cv2
import numpy as np

from .scene import Render


def develop(
    render: Render, rng: np.random.Generator, subject: np.ndarray | None = None
) -> np.ndarray:
    """Return (h, w, 3) uint8 RGB as a random camera would record the render.

    subject: (h, w) bool, the pixels that are in focus. What lies behind them may be blurred.
    """
    size, seen = render.part.shape, render.part >= 0
    light = render.light
    if seen.any():
        light = light * np.float32(rng.uniform(0.15, 0.9) / (np.quantile(light[seen], 0.95) + 1e-6))
    if not seen.all():
        behind = backdrop(size, rng)
        if seen.any() and rng.random() < 0.25:  # More of the same material, out of focus.
            shadows = (_clouds(size, 4, rng) + rng.uniform(-0.7, 0.7)).clip(0, 1)[..., None]
            behind = shadows * light[seen].mean(axis=0)
        light = np.where(seen[..., None], light, behind)
    light = light * np.exp(_clouds(size, 3, rng) * np.float32(rng.uniform(0, 0.6)))[..., None]
    light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 0.9))
    if subject is not None and subject.any() and rng.random() < 0.65:
        far = (render.depth > 1.03 * render.depth[subject].max()).astype(np.float32)
        sigma = rng.uniform(1.5, 6)
        blurred = cv2.GaussianBlur(light * far[..., None], (0, 0), sigma)
        weight = cv2.GaussianBlur(far, (0, 0), sigma)[..., None] + 1e-6
        light = np.where(far[..., None] > 0, blurred / weight, light)
    if rng.random() < 0.3:  # Part of the frame out of focus.
        blurred = cv2.GaussianBlur(light, (0, 0), rng.uniform(1, 2.5))
        light += (blurred - light) * _clouds(size, 2, rng).clip(0, 1)[..., None]
    tones = cv2.pow(light.clip(0, 1), 1 / rng.uniform(1.3, 2.4)) * 255
    tones += rng.standard_normal((*size, 1), np.float32) * rng.uniform(0, 2.5)
    return tones.round().clip(0, 255).astype(np.uint8)


def backdrop(size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return (h, w, 3) float32 linear RGB of things that are not printed concrete."""
    canvas = np.empty((*size, 3), np.float32)
    canvas[:] = _paint(rng)
    if rng.random() < 0.2:
        return canvas * np.float32(rng.uniform(0, 0.05))  # A dark lab.
    if rng.random() < 0.25:
        _masonry(canvas, rng)
    _scatter_shapes(canvas, rng)
    for cells in (4, 20, 70, 200):
        if rng.random() < 0.5:
            canvas *= np.exp(_clouds(size, cells, rng) * rng.uniform(0, 0.4))[..., None]
    return cv2.GaussianBlur(canvas, (0, 0), rng.choice([0.4, 0.8, 1.5, 4]))


def random_colour(rng: np.random.Generator, saturation: float) -> tuple[float, float, float]:
    """Return a linear RGB colour; `saturation` is the spread of its channels' logarithms."""
    colour = rng.uniform(0.15, 0.85) ** 2 * rng.lognormal(0, saturation, 3)
    red, green, blue = colour.clip(0, 0.9).tolist()
    return red, green, blue


def _paint(rng: np.random.Generator) -> tuple[float, float, float]:
    return random_colour(rng, rng.choice([0.05, 0.2, 0.7]))


def _clouds(size: tuple[int, ...], cells: int, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def _scatter_shapes(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Draw shelves, cables, stones and lettering."""
    extent = np.array(canvas.shape[1::-1])
    stones = rng.random() < 0.15
    for _ in range(rng.integers(60, 200) if stones else rng.integers(0, 14)):
        a, b = (tuple(map(int, extent * rng.uniform(-0.2, 1.2, 2))) for _ in range(2))
        kind = 0 if stones else rng.integers(5)
        if kind == 0:
            axes = tuple(map(int, extent * rng.uniform(0.01, 0.1, 2)))
            cv2.ellipse(canvas, a, axes, rng.uniform(0, 180), 0, 360, _paint(rng), -1)
        elif kind == 1:
            cv2.line(canvas, a, b, _paint(rng), int(rng.integers(1, 9)))
        elif kind == 2:
            words = "".join(map(chr, rng.integers(48, 122, 14)))
            cv2.putText(
                canvas, words, a, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 2), _paint(rng)
            )
        else:
            cv2.rectangle(canvas, a, b, _paint(rng), -1)


def _masonry(canvas: np.ndarray, rng: np.random.Generator) -> None:
    """Draw bricks, tiles or flat stripes: rows, but not of beads."""
    height, width = canvas.shape[:2]
    course, colour = int(rng.integers(8, 60)), np.array(_paint(rng))
    length = int(course * rng.uniform(1, 3.5))
    joint, bond = max(1, int(course * rng.uniform(0.04, 0.2))), rng.choice([0, length // 2])
    if rng.random() < 0.2:
        length, joint, bond = 2 * width, course // 2, 0
    for row, y in enumerate(range(0, height, course)):
        for x in range(-int(bond) * (row % 2), width, length):
            tone = colour * rng.lognormal(0, 0.15)
            canvas[y : y + course - joint, max(x, 0) : max(x + length - joint, 0)] = tone
