"""Every range that the filament generator draws from, and its presets."""

from dataclasses import dataclass
from typing import ClassVar

from ...formats.recipes import Range, between, chance, number, one_of
from ..photo import PhotoRecipe


@dataclass(frozen=True)
class WallRecipe:
    """Lengths without a unit are in layer heights."""

    layer_height_mm: Range = between(5, 40, "Other lengths are multiples of this", (0.2, 200), True)
    layers: Range = between(1, 23, "Few, some and many are equally likely", (1, 200))
    length: Range = between(14, 32, "Of the wall", (6, 200))
    width: Range = between(1.3, 3.2, "Of a bead", (0.8, 12))
    bow: Range = between(-0.5, 1.2, "Of half of the walls, away from the camera", (-2, 2))
    ripple: Range = between(0, 0.8, "Of a third of the walls, in plan", (0, 2))
    lean: float = number(0.04, "Spread of the step from layer to layer", (0, 0.5))
    helix_chance: float = chance(0, "A closed wall, printed as one rising spiral")
    helix_radius: Range = between(4, 16, "Of such a wall", (3, 60), True)
    cast_chance: float = chance(0.05, "A plain cast wall, with no filaments")
    flat_chance: float = chance(0.35, "Trowelled, or from a rectangular nozzle")
    groove: Range = between(0.1, 0.55, "Depth of the seams between round beads", (0.01, 1), True)
    flat_groove: Range = between(0.035, 0.25, "The same between flat ones", (0.01, 1), True)
    squareness: Range = between(1.1, 3.2, "1.3 gives V-grooves and 2 round beads", (0.8, 20), True)
    flat_squareness: Range = between(3.5, 10, "The same for flat beads", (0.8, 20), True)
    droop: Range = between(-0.08, 0.22, "How far below its middle a bead is widest", (-0.4, 0.4))
    scatter: Range = between(0.03, 0.3, "Spread of the layers' heights", (0, 0.5), True)
    high_start_chance: float = chance(0.2, "The first layer is higher")
    high_start: Range = between(0.1, 1.6, "By this much", (0, 3))
    steady_chance: float = chance(0.55, "The seams are nearly level")
    steady_wobble: Range = between(0.01, 0.08, "Up-and-down waves of such seams", (0, 1), True)
    wobble: Range = between(0.08, 0.3, "And of the others", (0, 1), True)
    wavelength: Range = between(5, 25, "Of all waves", (1, 200), True)
    sway: Range = between(0.02, 0.2, "In-and-out waves of round beads", (0, 1), True)
    flat_sway: Range = between(0.005, 0.05, "And of flat ones", (0, 1), True)
    lumps: Range = between(0.002, 0.012, "Roughness of the shape", (0, 0.2), True)
    coarse_chance: float = chance(0.12, "The shape is coarser")
    coarse_lumps: Range = between(0.01, 0.04, "By this much", (0, 0.2))


@dataclass(frozen=True)
class FlawRecipe:
    fused_chance: float = chance(0.45, "Grooves have closed in places")
    fused: Range = between(0.05, 0.45, "Along this share of their length", (0, 1))
    glint_chance: float = chance(0.35, "Water stands in the grooves")
    glint: Range = between(0.2, 0.8, "Along this share of their length", (0, 1))
    gap_chance: float = chance(0.15, "Round beads have not bonded")
    flat_gap_chance: float = chance(0.6, "Flat beads have not")
    gap: Range = between(0.02, 0.2, "Height of the slot between them", (0, 0.5))
    tearing_chance: float = chance(0.4, "Beads are torn")
    tearing: Range = between(0.05, 1.5, "Tears in each layer height of length", (0, 5))
    breaks_chance: float = chance(0.15, "The wall has breaks")
    breaks: Range = between(0.05, 0.25, "In this share of its beads", (0, 1))


@dataclass(frozen=True)
class MaterialRecipe:
    saturation: tuple[float, ...] = one_of((0.03, 0.06, 0.12, 0.3), "0 is grey", (0, 2))
    warmth: float = number(0, "0.3 is buff and 0.7 terracotta", (-1, 1))
    wet_chance: float = chance(0.5, "The surface is wet")
    wet_roughness: Range = between(0.2, 0.45, "Of its gloss", (0.05, 1))
    dry_roughness: Range = between(0.45, 0.9, "The same when dry", (0.05, 1))
    grain: Range = between(0.02, 0.11, "Size of the sand", (0.002, 1), True)
    bump: Range = between(0.06, 0.5, "Its slopes", (0, 2), True)
    mottle: Range = between(0.02, 0.2, "Blotches of brightness", (0, 1), True)
    variety: Range = between(0.05, 0.5, "Change of finish from bead to bead", (0, 1), True)


@dataclass(frozen=True)
class SceneRecipe:
    printing_chance: float = chance(0.5, "The nozzle is at work")
    top_view_chance: float = chance(0, "Beads lie side by side and are seen from above")
    crates: Range = between(0, 3, "And buckets, behind the wall", (0, 30))
    heap_chance: float = chance(0.35, "More mortar lies farther back")
    rod_chance: float = chance(0.12, "A rod stands in front")
    sky: tuple[float, ...] = one_of((0.02, 0.1, 0.3, 0.8), "Its light, beside a sun of 1", (0, 10))
    second_sun: Range = between(0.1, 0.7, "Its strength, in half of the scenes", (0, 10))
    sun_azimuth_deg: Range = between(-72, 72, "0 is behind the camera", (-180, 180))
    sun_elevation_deg: Range = between(0, 68, "Low suns are more likely", (-20, 90))
    sun_softness: Range = between(0.03, 0.7, "Its diameter in radians", (0, 2))
    sun_tint: float = number(0.12, "Spread of its colour", (0, 1))


@dataclass(frozen=True)
class CameraRecipe:
    layers_in_frame: Range = between(2.6, 25, "From top to bottom", (1, 200), True)
    distance: Range = between(1.2, 5, "In frame heights; 1.2 is a wide lens", (0.5, 50))
    turn_deg: float = number(24, "Spread of the angle to the wall, sideways", (0, 60))
    tilt_deg: float = number(13, "And upwards", (0, 60))
    roll_rad: float = number(0.08, "Spread of a photo's roll", (0, 3.2))


@dataclass(frozen=True)
class ScanRecipe:
    share: float = chance(0.25, "Of the samples are projected scans, and the others photos")
    cut_out_chance: float = chance(0.7, "Only the print was kept")
    density: Range = between(0.3, 1, "Points for each pixel, along a line", (0.1, 1))
    noise: Range = between(0.004, 0.07, "Of the range; at most half the groove", (0, 0.5), True)
    strays: tuple[float, ...] = one_of((0, 0, 0.004), "Share of points in the air", (0, 0.2))
    colour_chance: float = chance(0.2, "Drawn by colour or by distance, and not as relief")


_SOFT = {"depth_of_field_chance": 0.4}


@dataclass(frozen=True)
class FilamentRecipe:
    """The default mixes all kinds of print, as the shipped model needs."""

    wall: WallRecipe = WallRecipe()
    flaws: FlawRecipe = FlawRecipe()
    material: MaterialRecipe = MaterialRecipe()
    scene: SceneRecipe = SceneRecipe()
    camera: CameraRecipe = CameraRecipe()
    scan: ScanRecipe = ScanRecipe()
    photo: PhotoRecipe = PhotoRecipe()

    presets: ClassVar = {
        "filaments": {},
        "extrusion": {
            "wall": {"layer_height_mm": [6, 25], "width": [2, 4.5], "scatter": [0.02, 0.12]}
            | {"steady_chance": 0.85, "coarse_chance": 0.05, "helix_chance": 0.15},
            "material": {"saturation": [0.03, 0.06]},
            "photo": _SOFT,
        },
        "shotcrete": {
            "wall": {"layer_height_mm": [15, 45], "width": [3.5, 6], "flat_chance": 0}
            | {"groove": [0.06, 0.25], "squareness": [1.1, 1.9], "steady_chance": 0}
            | {"wobble": [0.06, 0.2], "coarse_chance": 1, "coarse_lumps": [0.012, 0.04]},
            "flaws": {"gap_chance": 0, "tearing_chance": 0, "glint_chance": 0, "breaks_chance": 0},
            "material": {"saturation": [0.03, 0.06], "bump": [0.3, 0.8], "wet_chance": 0.3},
            "scene": {"printing_chance": 0},
            "scan": {"share": 0.5, "noise": [0.01, 0.05]},
            "photo": _SOFT,
        },
        "clay": {
            "wall": {"layer_height_mm": [1, 10], "flat_chance": 0.05, "squareness": [1.8, 2.8]}
            | {"scatter": [0.02, 0.1], "lumps": [0.001, 0.004], "coarse_chance": 0}
            | {"steady_chance": 0.8, "helix_chance": 0.5, "layers": [4, 30]},
            "flaws": {"gap_chance": 0, "flat_gap_chance": 0, "tearing_chance": 0.1},
            "material": {"saturation": [0.06, 0.12], "warmth": 0.45}
            | {"bump": [0.02, 0.15], "wet_chance": 0.6},
            "photo": _SOFT,
        },
        "top": {
            "wall": {"layer_height_mm": [15, 55], "layers": [1, 9], "width": [0.9, 1.4]}
            | {"droop": 0, "high_start_chance": 0},
            "scene": {"top_view_chance": 1},
            "camera": {"layers_in_frame": [2.2, 12], "turn_deg": 10, "tilt_deg": 10},
            "photo": _SOFT,
        },
    }
