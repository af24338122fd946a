"""From rendered light to a photo: backdrop, uneven light, lens, exposure and sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..formats.recipes import Range, between, chance
from .scene import Render

_BLUR_STEPS = 4


@dataclass(frozen=True)
class PhotoRecipe:
    exposure: Range = between(
        0.15, 0.9, "Brightness of the highlights, where 1 is white", (0.01, 4)
    )
    uneven_light: Range = between(0, 0.6, "Spread of the brightness over the frame", (0, 2))
    softness_px: Range = between(0.4, 0.9, "Blur of the lens", (0.1, 10))
    background_blur_chance: float = chance(0.65, "What lies behind the subject is out of focus")
    background_blur_px: Range = between(1.5, 6, "By this much", (0.1, 30))
    depth_of_field_chance: float = chance(0, "The subject itself blurs with its depth")
    depth_of_field_px: Range = between(0.7, 3, "By this much at its nearest or farthest", (0.1, 30))
    smear_chance: float = chance(0.3, "A random part of the frame is blurred")
    smear_px: Range = between(1, 2.5, "By this much", (0.1, 30))
    gamma: Range = between(1.3, 2.4, "Of the tone curve", (0.5, 4))
    noise: Range = between(0, 2.5, "Of the sensor, in grey levels", (0, 50))


def develop(
    render: Render,
    rng: np.random.Generator,
    subject: np.ndarray | None = None,
    recipe: PhotoRecipe = PhotoRecipe(),
    background: np.ndarray | None = None,
) -> np.ndarray:
    """Return (h, w, 3) uint8 RGB as a random camera would record the render.

    subject: (h, w) bool, the pixels that are in focus. What lies behind them may be blurred.
    background: an (n, m, 3) uint8 photo, of which a part shows where nothing was rendered.
    """
    size, seen = render.part.shape, render.part >= 0
    light = render.light
    if seen.any():
        light = light * np.float32(
            recipe.exposure.draw(rng) / (np.quantile(light[seen], 0.95) + 1e-6)
        )
    if not seen.all():
        behind = backdrop(size, rng) if background is None else _crop(background, size, rng)
        if background is None and seen.any() and rng.random() < 0.25:
            # More of the same material, out of focus.
            shadows = (_clouds(size, 4, rng) + rng.uniform(-0.7, 0.7)).clip(0, 1)[..., None]
            behind = shadows * light[seen].mean(axis=0)
        light = np.where(seen[..., None], light, behind)
    light = (
        light * np.exp(_clouds(size, 3, rng) * np.float32(recipe.uneven_light.draw(rng)))[..., None]
    )
    light = cv2.GaussianBlur(light, (0, 0), recipe.softness_px.draw(rng))
    if subject is not None and subject.any():
        if rng.random() < recipe.background_blur_chance:
            far = (render.depth > 1.03 * render.depth[subject].max()).astype(np.float32)
            sigma = recipe.background_blur_px.draw(rng)
            blurred = cv2.GaussianBlur(light * far[..., None], (0, 0), sigma)
            weight = cv2.GaussianBlur(far, (0, 0), sigma)[..., None] + 1e-6
            light = np.where(far[..., None] > 0, blurred / weight, light)
        if recipe.depth_of_field_chance and rng.random() < recipe.depth_of_field_chance:
            nearness = 1 / render.depth
            focus = np.quantile(nearness[subject], rng.uniform(0.2, 0.8))
            light = defocus(light, nearness - focus, subject, recipe.depth_of_field_px.draw(rng))
    if rng.random() < recipe.smear_chance:
        blurred = cv2.GaussianBlur(light, (0, 0), recipe.smear_px.draw(rng))
        light += (blurred - light) * _clouds(size, 2, rng).clip(0, 1)[..., None]
    tones = cv2.pow(light.clip(0, 1), 1 / recipe.gamma.draw(rng)) * 255
    tones += rng.standard_normal((*size, 1), np.float32) * recipe.noise.draw(rng)
    return tones.round().clip(0, 255).astype(np.uint8)


def defocus(light: np.ndarray, offset: np.ndarray, subject: np.ndarray, most: float) -> np.ndarray:
    """Blur as a thin lens does: by each pixel's (h, w) `offset` from the focus in 1 / depth.

    The subject's largest offset gets `most` pixels. Doing this afterwards keeps the labels sharp.
    """
    level = np.minimum(np.abs(offset) / (np.abs(offset[subject]).max() + 1e-9), 1) * _BLUR_STEPS
    blended = np.zeros_like(light)
    for step in range(_BLUR_STEPS + 1):
        blurred = cv2.GaussianBlur(light, (0, 0), most * step / _BLUR_STEPS) if step else light
        blended += blurred * (1 - np.abs(level - step)).clip(0)[..., None]
    return blended


def _crop(photo: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return a random part of a photo as (h, w, 3) float32 linear RGB."""
    room = np.array(photo.shape[:2])
    extent = np.ceil(np.multiply(size, (room / size).min() * rng.uniform(0.5, 1))).astype(int)
    top, left = rng.integers((room - extent).clip(0) + 1)
    part = photo[top : top + extent[0], left : left + extent[1]]
    part = cv2.resize(part, (size[1], size[0]), interpolation=cv2.INTER_AREA)
    return cv2.pow(part[:, :: rng.choice([-1, 1])] * np.float32(1 / 255), 1.85)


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
            ink = np.zeros(canvas.shape[:2], np.uint8)  # OpenCV 5 writes only on 8 bits.
            cv2.putText(ink, words, a, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 2), (255,))
            canvas[ink > 127] = _paint(rng)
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
