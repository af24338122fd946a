"""Random printing scenes: a wall, its bed, the nozzle, clutter and light."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...formats.recipes import Range
from ...formats.toolpaths import Toolpath
from ..photo import random_colour
from ..scene import Colour, Material, Part, Scene, Sun
from ..shapes import box, lathe
from .recipe import FilamentRecipe, SceneRecipe, WallRecipe
from .toolpaths import Layout, helix_layout, toolpath_layout
from .wall import Wall, WallStyle, build_wall

DEFAULT = FilamentRecipe()
ONTO_BACK = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # Rows of points times this: -y is up.


@dataclass(frozen=True)
class Site:
    """A scene whose wall runs along x, with its face towards -y.

    lying: whether `scene` is turned by `ONTO_BACK`, so that the face is seen from above. The other
        fields are not turned.
    """

    scene: Scene
    style: WallStyle
    path: np.ndarray  # (n, 2) plan of the face.
    height: float
    nozzle: np.ndarray | None  # (3,) its outlet.
    lying: bool = False


def random_site(
    rng: np.random.Generator,
    recipe: FilamentRecipe = DEFAULT,
    toolpaths: Sequence[Toolpath] = (),
    bare: bool = False,
) -> Site:
    """Return a scene with a random wall, or with part of one of the `toolpaths`.

    bare: leave the clutter out, so that a photo can show behind the wall.
    """
    toolpath = toolpaths[rng.integers(len(toolpaths))] if toolpaths else None
    style = random_style(rng, recipe, toolpath and toolpath.pitch)
    pitch, count = style.pitch, _layer_count(recipe.wall.layers, rng)
    length = pitch * recipe.wall.length.draw(rng)
    if not toolpath and _happens(recipe.scene.top_view_chance, rng):
        return _lying_site(length, count, style, recipe.scene, rng)
    path = _random_plan(length, pitch, recipe.wall, rng)
    printing = bool(rng.random() < recipe.scene.printing_chance)
    lean = rng.normal(0, recipe.wall.lean) * pitch
    layout = Layout([[path + np.array([0, lean * layer])] for layer in range(count)], path)
    if toolpath:
        layout = toolpath_layout(toolpath, count, length, rng)
    elif _happens(recipe.wall.helix_chance, rng):
        layout = helix_layout(pitch * recipe.wall.helix_radius.draw(rng), count, rng)
    layers, path = layout.layers, layout.face
    straight = not (toolpath or layout.helical)
    plan = path if straight else np.vstack(layers[0] + layers[-1])
    if (printing or rng.random() < 0.1) and not layout.helical:
        last = layers[-1][-1]
        layers[-1][-1] = last[: max(int(len(last) * rng.uniform(0.35, 0.9)), 2)]
    if rng.random() < recipe.wall.cast_chance and not toolpath:
        slab = box((0, path[:, 1].min(), 0), (path[-1, 0], path[:, 1].max() + pitch, count * pitch))
        wall = Wall([Part(*slab, style.material)], np.empty(0))
    else:
        wall = build_wall(layers, style, rng, printing, layout.helical)
    height = max(float(part.vertices[:, 2].mean()) for part in wall.parts) + pitch / 2
    parts = wall.parts + _bed(plan, style, rng)
    parts += [] if bare else _clutter(plan, height, style, recipe.scene, rng)
    if wall.nozzle:
        parts += _nozzle(*wall.nozzle, style, rng)
    nozzle = wall.nozzle[0] if wall.nozzle and straight else None  # Else it may be hidden.
    return Site(Scene(parts, *_light(recipe.scene, rng)), style, path, height, nozzle)


def random_style(
    rng: np.random.Generator, recipe: FilamentRecipe = DEFAULT, pitch: float | None = None
) -> WallStyle:
    """Return the style of one print; by default anything from smooth clay to shotcrete."""
    wall, flaws, surface = recipe.wall, recipe.flaws, recipe.material
    pitch = pitch or wall.layer_height_mm.draw(rng) / 1000
    flat = rng.random() < wall.flat_chance
    tint = np.exp(surface.warmth * np.array([1, 0, -1]))
    red, green, blue = (
        (tint * random_colour(rng, rng.choice(surface.saturation))).clip(0, 0.9).tolist()
    )
    material = Material(
        (red, green, blue),
        roughness=(
            surface.wet_roughness if rng.random() < surface.wet_chance else surface.dry_roughness
        ).draw(rng),
        grain=pitch * surface.grain.draw(rng),
        bump=surface.bump.draw(rng),
        mottle=surface.mottle.draw(rng),
    )
    return WallStyle(
        pitch=pitch,
        width=wall.width.draw(rng),
        groove=(wall.flat_groove if flat else wall.groove).draw(rng),
        squareness=(wall.flat_squareness if flat else wall.squareness).draw(rng),
        droop=wall.droop.draw(rng),
        scatter=wall.scatter.draw(rng),
        first_layer=1 + wall.high_start.sometimes(wall.high_start_chance, rng),
        wobble=(wall.steady_wobble if rng.random() < wall.steady_chance else wall.wobble).draw(rng),
        wavelength=wall.wavelength.draw(rng),
        sway=(wall.flat_sway if flat else wall.sway).draw(rng),
        lumps=wall.lumps.draw(rng) + wall.coarse_lumps.sometimes(wall.coarse_chance, rng),
        fused=flaws.fused.sometimes(flaws.fused_chance, rng),
        glint=flaws.glint.sometimes(flaws.glint_chance, rng),
        gap=flaws.gap.sometimes(flaws.flat_gap_chance if flat else flaws.gap_chance, rng),
        tearing=flaws.tearing.sometimes(flaws.tearing_chance, rng),
        breaks=flaws.breaks.sometimes(flaws.breaks_chance, rng),
        variety=surface.variety.draw(rng),
        material=material,
    )


def _happens(chance: float, rng: np.random.Generator) -> bool:
    return chance > 0 and rng.random() < chance


def _layer_count(layers: Range, rng: np.random.Generator) -> int:
    edges = layers.low + (layers.high - layers.low) * np.array([[0, 4], [4, 10], [9, 22]]) / 22
    return int(rng.choice([rng.integers(low, high + 1) for low, high in edges.round().astype(int)]))


def _random_plan(
    length: float, pitch: float, wall: WallRecipe, rng: np.random.Generator
) -> np.ndarray:
    """Return (n, 2) points of a straight, bowed or rippled line."""
    x = np.linspace(0, length, 160)
    bow = rng.choice([0, wall.bow.draw(rng)]) * (x - length / 2) ** 2 / length
    ripple = rng.choice([0, 0, wall.ripple.draw(rng)]) * np.sin(x / pitch / rng.uniform(1, 3))
    return np.column_stack([x, bow + ripple * pitch])


def _lying_site(
    length: float, count: int, style: WallStyle, recipe: SceneRecipe, rng: np.random.Generator
) -> Site:
    """Return beads side by side on a bed: a wall on its back, sunk to its middle."""
    path = np.array([[0, 0], [length, 0]])
    parts = build_wall([[path]] * count, style, rng).parts
    height = max(float(part.vertices[:, 2].max()) for part in parts)
    bed = box((-length, 0, -length), (2 * length, style.pitch, height + length))
    parts.append(Part(*bed, _finish(style, rng), "bed"))
    parts = [replace(part, vertices=part.vertices @ ONTO_BACK) for part in parts]
    all_round = replace(recipe, sun_azimuth_deg=Range(-180, 180), sun_elevation_deg=Range(20, 80))
    face = np.linspace(path[0], path[1], 160)
    return Site(Scene(parts, *_light(all_round, rng)), style, face, height, None, lying=True)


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
    path: np.ndarray, height: float, style: WallStyle, recipe: SceneRecipe, rng: np.random.Generator
) -> list[Part]:
    """Return crates and buckets behind the wall, and now and then a rod in front of it."""
    parts, pitch = [], style.pitch
    for _ in range(rng.integers(round(recipe.crates.low), round(recipe.crates.high) + 1)):
        size = pitch * rng.uniform(1, 12, 3)
        corner = np.array([rng.choice(path[:, 0]), path[:, 1].max() + size[0] + 3 * pitch, 0])
        size[2] += rng.uniform(0, height)
        crate = rng.random() < 0.6
        mesh = box(corner, corner + size) if crate else lathe(corner, size[[0, 0]], [0, size[2]])
        parts.append(Part(*mesh, _finish(style, rng)))
    if rng.random() < recipe.heap_chance:  # Too blurred to show any layers.
        far, top = (
            path[:, 1].max() + pitch * rng.uniform(6, 20),
            height + pitch * rng.normal(-0.3, 0.7),
        )
        heap = box(
            (-9 * pitch, far, 0), (path[:, 0].max() + 9 * pitch, far + 9 * pitch, max(top, pitch))
        )
        parts.append(Part(*heap, replace(style.material, bump=0.02, roughness=0.9)))
    if rng.random() < recipe.rod_chance:
        foot = rng.choice(path[:, 0]), path[:, 1].min() - (style.width + 1) * pitch, 0
        rod = lathe(foot, [pitch * rng.uniform(0.15, 1)] * 2, [0, height * rng.uniform(0.4, 2)])
        parts.append(Part(*rod, _finish(style, rng)))
    return parts


def direction(azimuth: float, elevation: float) -> np.ndarray:
    """Return the (3,) unit vector that many degrees to the right of -y, and above the horizon."""
    a, e = np.radians([azimuth, elevation])
    return np.array([np.sin(a) * np.cos(e), -np.cos(a) * np.cos(e), np.sin(e)])


def _light(recipe: SceneRecipe, rng: np.random.Generator) -> tuple[list[Sun], Colour]:
    """Return one or two suns, and the sky's colour."""
    suns = [_sun(recipe, rng, strength) for strength in [1.0, recipe.second_sun.draw(rng)]]
    sky = float(rng.choice(recipe.sky) * rng.uniform(0.5, 1.5))
    return suns[: rng.integers(1, 3)], (sky, sky, sky)


def _sun(recipe: SceneRecipe, rng: np.random.Generator, strength: float) -> Sun:
    red, green, blue = (strength * rng.lognormal(0, recipe.sun_tint, 3)).tolist()
    low, high = recipe.sun_elevation_deg.low, recipe.sun_elevation_deg.high
    towards = direction(recipe.sun_azimuth_deg.draw(rng), low + rng.random() ** 1.5 * (high - low))
    return Sun(towards, (red, green, blue), recipe.sun_softness.draw(rng))
