"""A plane cut through packed aggregate and spherical air voids. Lengths are in pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.phases import AGGREGATE, AIR, OUTSIDE, PASTE
from .recipe import MicrographRecipe

_SUBPIXEL_BITS = 4
_TRIES = 12


@dataclass(frozen=True)
class Mix:
    """What the concrete is made of.

    aggregate, air: the shares of the volume aimed at. Packing can jam below them.
    grain_radii: of the finest and the coarsest grains.
    angularity: 0 for river gravel, 1 for crushed rock.
    void_radius: the median of the entrained bubbles' log-normal radii.
    entrapped: the share of the air that is in bubbles several times as large.
    sand: the width of grains that lie blurred in the paste and count with it; 0 for none.
    """

    aggregate: float
    air: float
    grain_radii: tuple[float, float]
    angularity: float
    void_radius: float
    entrapped: float
    sand: float = 0.0


@dataclass(frozen=True)
class Section:
    """The truth of one cut, each (h, w).

    labels: uint8 classes.
    grains: int32, a number for each grain, and 0 between them.
    height: float32, 0 on the polished plane and negative on the floors of voids.
    sand: as in its `Mix`.
    """

    labels: np.ndarray
    grains: np.ndarray
    height: np.ndarray
    sand: float


def random_mix(recipe: MicrographRecipe, rng: np.random.Generator) -> Mix:
    zoom = recipe.close_up.sometimes(recipe.close_up_chance, rng) or 1.0
    finest = recipe.finest_grain_px.draw(rng) * zoom
    return Mix(
        # A close-up may miss the coarse grains.
        aggregate=rng.uniform(recipe.aggregate.low / zoom**0.5, recipe.aggregate.high),
        air=recipe.air.draw(rng),
        grain_radii=(finest, finest * recipe.grading.draw(rng)),
        angularity=recipe.angularity.draw(rng),
        void_radius=recipe.void_radius_px.draw(rng) * zoom**0.7,
        entrapped=recipe.entrapped.draw(rng),
        sand=finest * rng.uniform(0.3, 0.9) if zoom > 1 else 0.0,
    )


def cut_section(mix: Mix, size: int, rng: np.random.Generator) -> Section:
    """Return a `size` px square. The largest things are placed first, each where it has room."""
    shape = size, size
    labels, grains, height = (np.zeros(shape, kind) for kind in (np.uint8, np.int32, np.float32))
    section = Section(labels, grains, height, mix.sand)
    things = [(radius, None) for radius in _grain_radii(mix, size, rng)]
    things += _void_cuts(mix, size, rng)
    things.sort(key=lambda thing: -thing[0])
    spots, listed_for = np.empty(0, int), np.inf
    for number, (radius, centre_height) in enumerate(things, 1):
        if radius > size / 16:  # Its centre may lie beyond the frame.
            centres = rng.uniform(-radius, size + radius, (_TRIES, 2))
        else:
            if radius < 0.85 * listed_for:
                spots, listed_for = roomy_spots(section.labels, 0.85 * radius), radius
            if not len(spots):
                continue
            picks = spots[rng.integers(len(spots), size=_TRIES)]
            centres = np.column_stack(np.divmod(picks, size)[::-1]) + rng.random((_TRIES, 2)) - 0.5
        if centre_height is None:
            _place_grain(section, _outline(radius, mix.angularity, rng), centres, number)
        else:
            _place_void(section, radius, centre_height, centres)
    return section


def roomy_spots(labels: np.ndarray, radius: float) -> np.ndarray:
    """Return the flat indices of the pixels with only paste within `radius`."""
    room = cv2.distanceTransform((labels == PASTE).view(np.uint8), cv2.DIST_L2, 3)
    return np.flatnonzero(room > radius)


def trim_specimen(section: Section, rng: np.random.Generator) -> None:
    """Mark as outside what lies beyond a sawn edge, or beyond the rim of a core."""
    size = len(section.labels)
    y, x = np.ogrid[:size, :size]
    turn = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.4:
        ahead = (x - size / 2) * np.cos(turn) + (y - size / 2) * np.sin(turn)
        outside = ahead > size * rng.uniform(0.1, 0.45)
    else:
        radius = size * rng.uniform(0.35, 1.0)
        offset = max(radius - size * rng.uniform(0.2, 0.5), 0)
        away = np.hypot(x - size / 2 - offset * np.cos(turn), y - size / 2 - offset * np.sin(turn))
        outside = (away > radius) | (away < radius * rng.choice([0, 0, 0.3]))
    section.labels[outside], section.grains[outside], section.height[outside] = OUTSIDE, 0, 0


def _grain_radii(mix: Mix, size: int, rng: np.random.Generator) -> list[float]:
    """Return radii with about the same area in each octave, as a graded aggregate has."""
    radii = np.geomspace(*mix.grain_radii, 24)
    field = (size + 2 * radii * (radii > size / 16)) ** 2
    counts = rng.poisson(mix.aggregate / len(radii) * field / (np.pi * radii**2))
    return (radii.repeat(counts) * rng.uniform(0.93, 1.07, counts.sum())).tolist()


def _void_cuts(mix: Mix, size: int, rng: np.random.Generator) -> list[tuple[float, float]]:
    """Return the radius of each cut, and how far above the plane its sphere's centre lay."""
    cuts = []
    for share, median in ((1 - mix.entrapped, 1.0), (mix.entrapped, 3.5)):
        spread = 0.4
        met = (
            mix.void_radius * median * np.exp(spread**2)
        )  # A plane meets large spheres more often.
        mean_area = 2 / 3 * np.pi * met**2 * np.exp(2 * spread**2)
        spheres = met * rng.lognormal(0, spread, rng.poisson(mix.air * share * size**2 / mean_area))
        above = spheres * rng.uniform(-1, 1, len(spheres))
        cuts += zip(np.sqrt(spheres**2 - above**2).tolist(), above.tolist(), strict=True)
    return cuts


def _outline(radius: float, angularity: float, rng: np.random.Generator) -> np.ndarray:
    """Return the (n, 2) corners of a grain with about the area of a disc of `radius`."""
    corners = rng.integers(5, 10)
    angles = (np.arange(corners) + rng.uniform(0, 0.7, corners)) * (2 * np.pi / corners)
    ring = np.exp(1j * angles) * rng.lognormal(0.08, 0.14, corners)
    cut = 0.25 - 0.2 * angularity * rng.random()
    for _ in range(2):  # Each round chips off the corners.
        step = (np.append(ring[1:], ring[0]) - ring) * cut
        ring = np.column_stack([ring + step, ring + step * (1 / cut - 1)]).ravel()
    ring *= 1 + 0.015 * angularity * rng.standard_normal(len(ring))
    long = rng.uniform(1, 1.45)
    ring = (ring.real * long + 1j * ring.imag / long) * radius * np.exp(2j * np.pi * rng.random())
    return np.column_stack([ring.real, ring.imag])


def _place_grain(section: Section, outline: np.ndarray, centres: np.ndarray, number: int) -> None:
    reach = np.abs(outline).max() + 2
    for centre in centres:
        area, corner = _around(centre, reach)
        taken = section.labels[area]
        if not taken.size:
            return
        stamp = np.zeros(taken.shape, np.uint8)
        points = ((outline + centre - corner) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(stamp, [points], (1,), shift=_SUBPIXEL_BITS)
        if not taken[cv2.dilate(stamp, np.ones((3, 3), np.uint8)).view(bool)].any():
            taken[stamp.view(bool)], section.grains[area][stamp.view(bool)] = AGGREGATE, number
            return


def _place_void(section: Section, radius: float, above: float, centres: np.ndarray) -> None:
    for centre in centres:
        area, corner = _around(centre, radius + 2)
        taken = section.labels[area]
        x, y = centre - corner
        away = (np.arange(taken.shape[0])[:, None] - y) ** 2 + (np.arange(taken.shape[1]) - x) ** 2
        if not taken[away < (radius + 0.7) ** 2].any():
            inside = away < radius**2
            taken[inside] = AIR
            section.height[area][inside] = above - np.sqrt(radius**2 + above**2 - away[inside])
            return


def _around(centre: np.ndarray, reach: float) -> tuple[tuple[slice, slice], tuple[int, int]]:
    """Return the rows and columns near a point, and the x and y of their first pixel."""
    x, y = centre.tolist()
    left, top, right, bottom = (
        max(int(v), 0) for v in (x - reach, y - reach, x + reach, y + reach)
    )
    return (slice(top, bottom + 1), slice(left, right + 1)), (left, top)
