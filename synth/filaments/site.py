"""Random printing scenes: a wall, its bed, the nozzle, clutter and light."""

from dataclasses import dataclass, replace

import numpy as np

from ..photo import random_colour
from ..scene import Material, Part, Scene, Sun
from ..shapes import box, lathe
from .wall import Wall, WallStyle, build_wall


@dataclass(frozen=True)
class Site:
    """A scene whose wall runs along x from 0 to `length`, with its face towards -y."""

    scene: Scene
    style: WallStyle
    path: np.ndarray  # (n, 2) plan of the wall.
    height: float
    nozzle: np.ndarray | None  # (3,) its outlet.


def random_site(rng: np.random.Generator) -> Site:
    """Return a scene with a wall; one in twenty has a cast wall without filaments instead."""
    style = random_style(rng)
    pitch = style.pitch
    count = int(rng.choice([rng.integers(1, 6), rng.integers(5, 12), rng.integers(10, 24)]))
    path = _random_plan(pitch * rng.uniform(14, 32), pitch, rng)
    printing = bool(rng.random() < 0.5)
    lean = rng.normal(0, 0.04) * pitch
    layers = [[path + np.array([0, lean * layer])] for layer in range(count)]
    if printing or rng.random() < 0.1:
        layers[-1] = [layers[-1][0][: int(len(path) * rng.uniform(0.35, 0.9))]]
    if rng.random() < 0.05:
        slab = box((0, path[:, 1].min(), 0), (path[-1, 0], path[:, 1].max() + pitch, count * pitch))
        wall = Wall([Part(*slab, style.material)], np.empty(0))
    else:
        wall = build_wall(layers, style, rng, printing)
    height = max(float(part.vertices[:, 2].mean()) for part in wall.parts) + pitch / 2
    parts = wall.parts + _bed(path, style, rng) + _clutter(path, height, style, rng)
    if wall.nozzle:
        parts += _nozzle(*wall.nozzle, style, rng)
    suns = [_random_sun(rng, strength) for strength in [1.0, rng.uniform(0.1, 0.7)]]
    sky = float(rng.choice([0.02, 0.1, 0.3, 0.8]) * rng.uniform(0.5, 1.5))
    scene = Scene(parts, suns[: rng.integers(1, 3)], (sky, sky, sky))
    return Site(scene, style, path, height, wall.nozzle[0] if wall.nozzle else None)


def random_style(rng: np.random.Generator) -> WallStyle:
    """Return anything from smooth wet clay to torn concrete and shotcrete."""

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def sometimes(chance: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < chance else 0.0

    pitch = between(0.005, 0.04)
    flat = rng.random() < 0.35  # Trowelled, or from a rectangular nozzle.
    material = Material(
        random_colour(rng, rng.choice([0.03, 0.06, 0.12, 0.3])),
        roughness=rng.uniform(0.2, 0.45) if rng.random() < 0.5 else rng.uniform(0.45, 0.9),
        grain=pitch * between(0.02, 0.11),
        bump=between(0.06, 0.5),
        mottle=between(0.02, 0.2),
    )
    return WallStyle(
        pitch=pitch,
        width=rng.uniform(1.3, 3.2),
        groove=between(0.035, 0.25) if flat else between(0.1, 0.55),
        squareness=between(3.5, 10) if flat else between(1.1, 3.2),
        droop=rng.uniform(-0.08, 0.22),
        scatter=between(0.03, 0.3),
        first_layer=1 + sometimes(0.2, 0.1, 1.6),
        wobble=between(0.01, 0.08) if rng.random() < 0.55 else between(0.08, 0.3),
        wavelength=between(5, 25),
        sway=between(0.005, 0.05) if flat else between(0.02, 0.2),
        lumps=between(0.002, 0.012) + sometimes(0.12, 0.01, 0.04),
        fused=sometimes(0.45, 0.05, 0.45),
        glint=sometimes(0.35, 0.2, 0.8),
        gap=sometimes(0.6 if flat else 0.15, 0.02, 0.2),
        tearing=sometimes(0.4, 0.05, 1.5),
        breaks=sometimes(0.15, 0.05, 0.25),
        variety=between(0.05, 0.5),
        material=material,
    )


def _random_plan(length: float, pitch: float, rng: np.random.Generator) -> np.ndarray:
    """Return (n, 2) points of a straight, bowed or rippled line."""
    x = np.linspace(0, length, 160)
    bow = rng.choice([0, rng.uniform(-0.5, 1.2)]) * (x - length / 2) ** 2 / length
    ripple = rng.choice([0, 0, rng.uniform(0, 0.8)]) * np.sin(x / pitch / rng.uniform(1, 3))
    return np.column_stack([x, bow + ripple * pitch])


def _finish(style: WallStyle, rng: np.random.Generator) -> Material:
    """Return a surface for equipment, which is often caked in the wall's own mortar."""
    caked = rng.random() < 0.4
    return Material(
        style.material.colour if caked else random_colour(rng, rng.choice([0.05, 0.5])),
        roughness=rng.uniform(0.25, 0.9),
        grain=style.pitch * rng.uniform(0.03, 0.3),
        bump=rng.uniform(0, 0.5) ** 2,
        mottle=rng.uniform(0, 0.7) ** 2,
    )


def _bed(path: np.ndarray, style: WallStyle, rng: np.random.Generator) -> list[Part]:
    """Return one or two boards, whose front edges look much like layers."""
    parts, top = [], 0.0
    low, high = path.min(axis=0), path.max(axis=0)
    for _ in range(rng.integers(1, 3)):
        front = style.width / 2 + rng.choice([0.3, 2, 12]) * rng.uniform(0.5, 2)
        low = low - style.pitch * np.array([rng.uniform(0, 20), front])
        high = high + style.pitch * rng.uniform(2, 25, 2)
        bottom = top - style.pitch * rng.uniform(0.6, 5)
        parts.append(Part(*box((*low, bottom), (*high, top)), _finish(style, rng), "bed"))
        top = bottom
    return parts


def _nozzle(
    outlet: np.ndarray, radius: float, style: WallStyle, rng: np.random.Generator
) -> list[Part]:
    """Return a stack of pipes, collars and nuts above the outlet."""
    parts, level, finish = [], 0.0, _finish(style, rng)
    size = radius * rng.uniform(0.9, 1.25)
    for piece in range(5):
        length = style.pitch * (rng.uniform(0.4, 3) if piece < 4 else 30)
        sides = int(rng.choice([4, 6, 32, 32, 32]))
        lower = size / np.cos(np.pi / sides)
        radii = np.array([0.999, 1, 1, 0.999]) * np.repeat([lower, lower * rng.uniform(1, 1.2)], 2)
        mesh = lathe(outlet, radii, level + length * np.array([0, 0.02, 0.98, 1]), sides)
        parts.append(Part(*mesh, finish, "nozzle", smooth=sides > 6))
        level, size = level + length, radius * rng.uniform(0.8, 1.6)
        finish = finish if rng.random() < 0.6 else _finish(style, rng)
    return parts


def _clutter(
    path: np.ndarray, height: float, style: WallStyle, rng: np.random.Generator
) -> list[Part]:
    """Return crates and buckets behind the wall, and now and then a rod in front of it."""
    parts, pitch = [], style.pitch
    for _ in range(rng.integers(0, 4)):
        size = pitch * rng.uniform(1, 12, 3)
        corner = np.array([rng.choice(path[:, 0]), path[:, 1].max() + size[0] + 3 * pitch, 0])
        size[2] += rng.uniform(0, height)
        crate = rng.random() < 0.6
        mesh = box(corner, corner + size) if crate else lathe(corner, size[[0, 0]], [0, size[2]])
        parts.append(Part(*mesh, _finish(style, rng)))
    if rng.random() < 0.35:  # More mortar farther back, too blurred to show any layers.
        far, top = (
            path[:, 1].max() + pitch * rng.uniform(6, 20),
            height + pitch * rng.normal(-0.3, 0.7),
        )
        heap = box(
            (-9 * pitch, far, 0), (path[-1, 0] + 9 * pitch, far + 9 * pitch, max(top, pitch))
        )
        parts.append(Part(*heap, replace(style.material, bump=0.02, roughness=0.9)))
    if rng.random() < 0.12:
        foot = rng.choice(path[:, 0]), path[:, 1].min() - (style.width + 1) * pitch, 0
        rod = lathe(foot, [pitch * rng.uniform(0.15, 1)] * 2, [0, height * rng.uniform(0.4, 2)])
        parts.append(Part(*rod, _finish(style, rng)))
    return parts


def direction(azimuth: float, elevation: float) -> np.ndarray:
    """Return the (3,) unit vector that many degrees to the right of -y, and above the horizon."""
    a, e = np.radians([azimuth, elevation])
    return np.array([np.sin(a) * np.cos(e), -np.cos(a) * np.cos(e), np.sin(e)])


def _random_sun(rng: np.random.Generator, strength: float) -> Sun:
    red, green, blue = (strength * rng.lognormal(0, 0.12, 3)).tolist()
    towards = direction(rng.uniform(-72, 72), rng.uniform(0, 1) ** 1.5 * 68)
    return Sun(towards, (red, green, blue), rng.uniform(0.03, 0.7))
