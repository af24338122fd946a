"""What objects and collections store.

Float64 values, such as `object.asbuilt["anchor"]`, are ID properties of the same group.
"""

from typing import Any

import bpy

from ..scene import painting, pictures, results, scans, steelwork
from .fields import choice, number, path, pointer, refreshing, switch
from .generators import HallSettings, ProfileSettings, SimulationSettings, WallSettings

# Files store the position in this list, so new kinds go at its end.
_KINDS = (
    "NONE", "CLOUD", "STATION", "CROP", "CAMERA", "MODEL", "MEMBER", "AXES", "SECTION", "LINES",
    "WALL", "PROFILE", "DEFECT", "PICTURE",
)  # fmt: skip
_FOCUS: dict[str, Any] = {"update": refreshing(results.focus)}
_LINES: dict[str, Any] = {"update": refreshing(steelwork.draw_centre_lines)}


class Finding(bpy.types.PropertyGroup):
    """One row of the result list: a filament, a defect, a member or a figure."""

    label: bpy.props.IntProperty()
    value: bpy.props.StringProperty()
    details: bpy.props.StringProperty()
    verdict: bpy.props.StringProperty()
    guid: bpy.props.StringProperty()
    marker: pointer("Marker")


class ObjectSettings(bpy.types.PropertyGroup):
    kind: choice("Kind", {kind: (kind.title(), "") for kind in _KINDS})
    source: path("Source", "The file that this was imported from")

    # Scans.
    show: choice(
        "Show",
        {mode: (label, tip) for mode, (label, _, tip) in painting.MODES.items()},
        update=refreshing(painting.paint),
    )
    point_size: number(
        "Point Size (mm)", 2.0, 1e-6, 1e9, step=10, update=refreshing(scans.set_point_size)
    )
    crop: pointer("Crop Box", "Only the points inside this object's box are measured")
    highlight: bpy.props.IntProperty()
    legend: bpy.props.StringProperty(default="[]")
    revision: bpy.props.StringProperty()
    results: path("Results", "The folder of the last inspection", folder=True)
    summary: bpy.props.StringProperty()
    findings: bpy.props.CollectionProperty(type=Finding)
    finding: bpy.props.IntProperty(name="Result", default=-1, **_FOCUS)
    simulation: bpy.props.PointerProperty(type=SimulationSettings)

    # Pictures.
    tint: number(
        "Labels",
        0.6,
        0,
        1,
        "How strongly they show",
        subtype="FACTOR",
        update=refreshing(pictures.paint),
    )
    relief: number(
        "Relief",
        1.0,
        0,
        20,
        "Factor on the depths",
        soft_max=4,
        update=refreshing(pictures.displace),
    )

    # Cameras.
    pixels: bpy.props.IntVectorProperty(name="Image Size", size=2, min=1, max=65536)

    # Models.
    generated: bpy.props.BoolProperty()
    centre_lines: switch("As-built Centre Lines", False, "Draw where each member stands", **_LINES)
    exaggeration: number(
        "Exaggeration", 30.0, 1, 1000, "Factor on the offsets from the design", step=100, **_LINES
    )

    wall: bpy.props.PointerProperty(type=WallSettings)
    profile: bpy.props.PointerProperty(type=ProfileSettings)
    hall: bpy.props.PointerProperty(type=HallSettings)


class CollectionSettings(bpy.types.PropertyGroup):
    labelled: switch(
        "Label", False, "Make this collection a class, and each of its objects an instance"
    )
