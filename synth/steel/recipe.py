"""The ranges that the steel generators draw from."""

from dataclasses import dataclass
from typing import ClassVar

from ...formats.recipes import Range, between, chance, number, one_of
from ..photo import PhotoRecipe


@dataclass(frozen=True)
class ScanRecipe:
    noise_mm: Range = between(0.5, 3, "Of the range", (0, 30))
    stations: tuple[float, ...] = one_of(
        (1,) * 3 + (2,) * 7 + (3,) * 6 + (4,) * 4, "Scanner positions", (1, 12)
    )
    density: Range = between(700, 5000, "Points for each metre of outline", (50, 20_000), True)
    ghosts: Range = between(0, 0.04, "Share of points that trail behind edges", (0, 1))
    strays: float = number(5, "Mean number of points in the air, for each station", (0, 2000))
    dropout_chance: float = chance(0.3, "One side is thinned out")
    dropout_kept: Range = between(0.1, 0.5, "Share of its points that stay", (0, 1))
    voxel_chance: float = chance(0.4, "The points are thinned on a grid")
    voxel_mm: Range = between(3, 12, "Its cells", (0.5, 50))
    least_seen: float = number(0.4, "Share of each profile's outline that has points", (0, 0.6))


@dataclass(frozen=True)
class SlabRecipe:
    offset_mm: float = number(30, "Spread of the profile's place round the middle", (0, 400))
    roll_rad: float = number(0.025, "Spread of its roll", (0, 0.5))
    others_chance: float = chance(0.3, "Up to three more profiles stand round it")
    missing_chance: float = chance(0.04, "It has not been erected")
    clutter: float = number(1.2, "Mean number of tubes and timbers", (0, 30))
    wall_chance: float = chance(0.3, "A wall or deck is near")
    plate_chance: float = chance(0.12, "A plate lies across the member")
    joint_chance: float = chance(0.18, "Or another member joins it")


@dataclass(frozen=True)
class HallRecipe:
    """For renders of members."""

    bays: Range = between(1, 3, "Of the hall", (1, 12))
    bay_m: Range = between(4, 7, "From frame to frame", (2, 15))
    span_m: Range = between(7, 16, "Of a frame", (4, 40))
    height_m: Range = between(3.5, 7, "At the eaves", (2.5, 20))
    pitch_deg: Range = between(0, 18, "Of the roof", (0, 35))
    roughness: Range = between(0.3, 0.8, "Of the paint's gloss", (0.05, 1))
    sky: Range = between(0.25, 0.7, "Its light, beside a sun of 1", (0, 10))
    distance_m: Range = between(2, 7, "From the camera to a member", (0.5, 50))
    focal_length: Range = between(0.8, 1.6, "In widths of the image", (0.2, 10))


@dataclass(frozen=True)
class SteelRecipe:
    scan: ScanRecipe = ScanRecipe()
    slab: SlabRecipe = SlabRecipe()
    hall: HallRecipe = HallRecipe()
    photo: PhotoRecipe = PhotoRecipe()

    presets: ClassVar = {"steel": {}}


DEFAULT = SteelRecipe()
