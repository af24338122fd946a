"""The live parameters of the things in the Add menu."""

from typing import Any

import bpy

from ...geometry.sections import catalogue
from ...synth.filaments.wall import WallStyle
from ...synth.steel.hall import Hall
from .. import live
from ..scene import steelwork, walls
from .fields import choice, number, pointer, refreshing, switch

_WALL: dict[str, Any] = {"update": refreshing(walls.rebuild)}
_PROFILE: dict[str, Any] = {"update": refreshing(steelwork.rebuild_profile)}
_HALL: dict[str, Any] = {"update": refreshing(steelwork.rebuild_hall)}
_SCAN: dict[str, Any] = {"update": refreshing(live.scan_again_soon)}


def _profile(name: str, default: str, update: Any) -> Any:
    def search(self: Any, context: Any, text: str) -> list[str]:
        return list(catalogue())

    tip = "A profile from the table, such as HEA200, IPE300 or W16x36"
    return bpy.props.StringProperty(
        name=name, description=tip, default=default, search=search, update=update
    )


class WallSettings(bpy.types.PropertyGroup):
    guide: pointer(
        "Follows",
        "The curve that the wall runs along, or the mesh whose slices it prints",
        poll=lambda self, target: walls.can_guide(target),
        **_WALL,
    )
    layers: number("Layers", 16, 1, walls.MAX_LAYERS, soft_max=100, **_WALL)
    layer_height: number("Layer Height (mm)", 12.0, 1, 1000, soft_max=50, step=50, **_WALL)
    width: number("Width (mm)", 36.0, 2, 3000, soft_max=150, step=100, **_WALL)
    groove: number("Groove", WallStyle.groove, 0.02, 0.6, "Its depth, in layer heights", **_WALL)
    squareness: number(
        "Squareness", WallStyle.squareness, 1.2, 10, "2 gives round beads and 6 flat ones", **_WALL
    )
    wobble: number("Wobble", WallStyle.wobble, 0, 0.3, "Waves in the seams", step=1, **_WALL)
    tearing: number("Tearing", 0.0, 0, 2, "Tears for each layer height of length", **_WALL)
    fused: number("Fused Seams", 0.0, 0, 1, "Share of the seams that has closed", **_WALL)
    breaks: number("Breaks", 0.0, 0, 1, "Chance that a bead is interrupted", **_WALL)
    seed: number("Seed", 0, 0, 2**30, **_WALL)
    show_labels: switch("Show Labels", False, "Colour each layer in the viewport", **_WALL)


class ProfileSettings(bpy.types.PropertyGroup):
    profile: _profile("Profile", "HEA200", **_PROFILE)
    length: number("Length", 3.0, 0.01, 100, unit="LENGTH", **_PROFILE)
    bow: number("Bow (mm)", 0.0, -500, 500, "Offset at half the length", step=100, **_PROFILE)
    upright: switch("Upright", True, "A column, not a beam", **_PROFILE)


class HallSettings(bpy.types.PropertyGroup):
    bays: number("Bays", Hall.bays, 1, 100, soft_max=12, **_HALL)
    bay: number("Bay Length", Hall.bay, 1.5, 30, unit="LENGTH", **_HALL)
    span: number("Span", Hall.span, 3, 100, unit="LENGTH", **_HALL)
    height: number("Eaves Height", Hall.height, 1.5, 40, unit="LENGTH", **_HALL)
    pitch: number("Roof Pitch (°)", Hall.pitch, 0, 45, step=100, **_HALL)
    column: _profile("Columns", Hall.column, **_HALL)
    rafter: _profile("Rafters", Hall.rafter, **_HALL)
    tie: _profile("Ties", Hall.tie, **_HALL)
    annex: switch("Annex", Hall.annex, "A lean-to, so that a scan fits only one way", **_HALL)


class Subject(bpy.types.PropertyGroup):
    target: pointer("Object")


class SimulationSettings(bpy.types.PropertyGroup):
    subjects: bpy.props.CollectionProperty(type=Subject)
    scanner: choice(
        "Scanner",
        {
            "AUTO": ("By Size", "Close Range for things under 4 m, else the RTC360"),
            "RTC360": ("RTC360", "A survey scanner with 1 mm of noise"),
            "BLK360": ("BLK360", "A small scanner with 4 mm of noise"),
            "CLOSE": ("Close Range", "Points 1 mm apart with 0.2 mm of noise"),
        },
        **_SCAN,
    )
    stations: number("Stations", 4, 1, 32, "Move their empties and scan again to choose", **_SCAN)
    density: number("Density", 1.0, 0.01, 16, "Factor on the number of points", **_SCAN)
    noise: number("Noise", 1.0, 0, 20, "Factor on the scanner's range noise", **_SCAN)
    floor: switch("Floor", True, "Put the things on a floor", **_SCAN)
    seed: number("Seed", 0, 0, 2**30, **_SCAN)
