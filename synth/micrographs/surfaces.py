"""How a section looks after each way of preparing and imaging it. Tones run from 0 to 1."""

import cv2
import numpy as np

from ...geometry.phases import AIR, OUTSIDE
from .packing import Section

SURFACES = ("untreated", "stained", "treated", "ct")
_DYES = [(0.8, 0.33, 0.55), (0.8, 0.42, 0.55), (0.7, 0.25, 0.5), (0.7, 0.3, 0.3), (0.25, 0.35, 0.7)]
_ROCK_TINTS = np.array(
    [(1, 1, 1), (1, 0.95, 0.85), (1, 0.82, 0.62), (0.93, 1, 0.9), (1, 0.85, 0.85)]
)


def photograph(
    section: Section, surface: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return (h, w, 3) uint8 RGB, and the height of what it shows. A CT slice has none."""
    painter = {"untreated": _untreated, "stained": _stained, "treated": _treated, "ct": _ct}
    tones, height = painter[surface](section, rng)
    shape = section.labels.shape
    outside = section.labels == OUTSIDE
    if surface != "ct":
        lid = rng.uniform(0.93, 1) if rng.random() < 0.5 and surface != "treated" else 0.01
        tones[outside] = lid
        tones *= 1 + _noise(shape, 200, rng)[..., None] * np.float32(rng.uniform(0, 0.05))
    tones = cv2.GaussianBlur(tones, (0, 0), rng.uniform(0.4, 1.0))
    grain = rng.uniform(0.002, 0.008 if surface == "treated" else 0.02)
    tones += rng.standard_normal((*shape, 1), np.float32) * np.float32(grain)
    if surface == "ct":
        tones[outside] = 0
    return (tones * 255).round().clip(0, 255).astype(np.uint8), height


def _untreated(section: Section, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    colour = rng.uniform(0.45, 0.8) * np.array([1, 0.97, 0.9]) ** rng.uniform(-0.3, 1.5)
    paste = _paste(section, colour, rng)
    return _hollowed(section, _with_grains(section, paste, colour, 0, rng), colour, rng)


def _stained(section: Section, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Phenolphthalein or another dye colours the paste, and creeps into porous grains."""
    dye = np.array(_DYES[rng.integers(len(_DYES))]) * rng.lognormal(0, 0.07, 3)
    paste = _paste(section, dye, rng)
    faded = (_noise(paste.shape[:2], 120, rng) * 0.2 + rng.uniform(-0.2, 0.25)).clip(0, 0.6)
    paste += (np.array([0.8, 0.68, 0.6], np.float32) - paste) * faded[..., None]
    if section.sand:
        paste = _with_sand(paste, section.sand, rng)
    tones = _with_grains(section, paste, dye, rng.uniform(0, 0.7), rng)
    if section.sand:  # The saw leaves marks on paste and rock alike.
        marks = cv2.blur(
            _noise(paste.shape[:2], rng.uniform(1, 3), rng), (int(rng.integers(1, 6)), 1)
        )
        tones *= 1 + marks[..., None] * np.float32(rng.uniform(0.03, 0.2))
    if rng.random() < 0.25:
        return _filled(section, tones, (0.97, 0.97, 0.95) if rng.random() < 0.7 else (1, 0.6, 0.2))
    return _hollowed(section, tones, dye + (dye.mean() - dye) * rng.uniform(0, 0.65), rng)


def _treated(section: Section, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Black ink, and white powder in the voids. Grains take less ink, so they show faintly."""
    ink, shape = rng.uniform(0.07, 0.18), section.labels.shape
    sheen = np.append(0, rng.uniform(0.035, 0.13, section.grains.max()))[section.grains]
    grey = ink + sheen + 0.006 * _noise(shape, 2, rng) + 0.15 * sheen * _noise(shape, 6, rng)
    tones = (grey[..., None] * rng.lognormal(0, 0.04, 3)).astype(np.float32)
    return _filled(section, tones, (rng.uniform(0.75, 1),) * 3)


def _ct(section: Section, rng: np.random.Generator) -> tuple[np.ndarray, None]:
    """Grey is density: air is dark, grains differ a little from paste, and ore specks are white."""
    shape = section.labels.shape
    contrast = rng.choice([-0.6, 1]) * rng.uniform(0.1, 0.25)
    density = np.append(1, 1 + contrast * rng.uniform(0.7, 1.3, section.grains.max()))
    grey = density[section.grains] + 0.02 * _noise(shape, 2, rng) * (section.grains == 0)
    grey += (rng.random(shape) < 3e-4) * rng.uniform(0, 2)
    grey[section.labels == AIR] = rng.uniform(0.15, 0.62)
    grey *= rng.uniform(0.4, 0.75) * (1 + 0.02 * _noise(shape, 150, rng))
    return cv2.cvtColor(grey.astype(np.float32), cv2.COLOR_GRAY2RGB), None


def _paste(section: Section, colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (h, w, 3) of cement, speckled with fines that are too small to count as grains."""
    shape = section.labels.shape
    tone = 1 + _noise(shape, rng.uniform(1.2, 2.5), rng) * np.float32(rng.uniform(0.02, 0.08))
    tone += _noise(shape, 25, rng) * np.float32(rng.uniform(0, 0.03))
    paste = tone[..., None] * colour.astype(np.float32)
    fines = (_noise(shape, rng.uniform(2, 4.5), rng) - rng.uniform(0.3, 2)).clip(0, 0.8)
    return paste + (np.array([0.8, 0.74, 0.68], np.float32) - paste) * fines[..., None]


def _with_sand(paste: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    """Mottle dyed paste as a sawn mortar is: the dye smears over the sand and blurs it."""
    shape = paste.shape[:2]

    def patches(cell: float) -> np.ndarray:
        coarse, fine = (_noise(shape, max(cell * k, 1.5), rng) for k in (1, 0.35))
        return (coarse + 0.5 * fine)[..., None]

    paste = paste + (0.7 - paste) * np.float32(rng.uniform(0, 0.35))
    for colour, least in (
        ((0.82, 0.7, 0.64), -0.4),
        ((0.68, 0.5, 0.38), 0.5),
        ((0.4, 0.3, 0.3), 1),
    ):
        share = (patches(width) - rng.uniform(least, least + 0.8)) * rng.uniform(0.3, 0.7)
        paste = paste + (np.array(colour, np.float32) - paste) * share.clip(0, 0.85)
    return paste * (1 + patches(width / 2) * np.float32(rng.uniform(0.02, 0.08)))


def _with_grains(
    section: Section, paste: np.ndarray, colour: np.ndarray, soak: float, rng: np.random.Generator
) -> np.ndarray:
    """Lay grains over the paste, each a mottle of a light and a dark mineral."""
    ids, shape = section.grains, section.grains.shape
    count = ids.max() + 1
    tints = _ROCK_TINTS[rng.integers(len(_ROCK_TINTS), size=count)] ** rng.random((count, 1))
    light = rng.uniform(0.25, 0.92, (count, 1)) * tints
    alike = np.abs(light - colour).max(axis=1) < 0.1  # No labeller could outline those.
    light[alike] *= 0.7
    dark = light * rng.uniform(0.25, 0.9, (count, 1))
    light += (np.sqrt(colour) * (0.92, 0.92, 1.05) - light) * soak * rng.random((count, 1))
    large = np.bincount(ids.ravel()) > 1500
    bias = np.where(large, rng.uniform(-0.7, 0.8, count), rng.uniform(-2.5, 0, count))
    crystals = _noise(shape, rng.uniform(6, 22), rng) + 0.5 * _noise(shape, rng.uniform(2, 5), rng)
    share = (crystals * np.float32(rng.uniform(0.25, 1.3)) + bias.astype(np.float32)[ids]).clip(
        0, 1
    )
    first, second = (table.astype(np.float32).take(ids, axis=0) for table in (light, dark))
    rock = first + (second - first) * share[..., None]
    rock *= 1 + _noise(shape, 2, rng)[..., None] * np.float32(rng.uniform(0.01, 0.09))
    return np.where(ids[..., None] > 0, rock, paste)


def _hollowed(
    section: Section, tones: np.ndarray, wall: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shade open voids: by their slope to the lamp, and darker the less sky their floor sees."""
    air, height = section.labels == AIR, section.height
    slopes = np.stack([slope[air] for slope in np.gradient(height)])
    turn = rng.uniform(0, 2 * np.pi)
    facing = np.array([np.cos(turn), np.sin(turn)]) @ slopes / np.sqrt(1 + (slopes**2).sum(axis=0))
    pieces = cv2.connectedComponents(air.view(np.uint8), connectivity=4)[1][air]
    areas = np.bincount(pieces).clip(1)
    steepness = (np.bincount(pieces, -height[air]) / areas / np.sqrt(areas / np.pi))[pieces]
    sky = rng.uniform(0.75, 0.95) / (1 + rng.uniform(0.2, 0.6) * np.minimum(steepness, 2))
    shade = sky * (1 + rng.uniform(0.3, 0.7) * facing)
    shade *= 1 + rng.uniform(0, 0.05) * _noise(air.shape, 2, rng)[air]
    tones[air] = shade[:, None] * wall
    return tones, height


def _filled(
    section: Section, tones: np.ndarray, powder: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    tones[section.labels == AIR] = powder
    return tones, np.zeros_like(section.height)


def _noise(shape: tuple[int, ...], cell: float, rng: np.random.Generator) -> np.ndarray:
    """Return (h, w) float32 of about unit spread, smooth over `cell` pixels."""
    coarse = rng.standard_normal([int(side / cell) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
