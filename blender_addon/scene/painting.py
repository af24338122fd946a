"""Colouring a scan by one of its attributes, and the legend that goes with it."""

import json
import uuid

import bpy
import numpy as np

from ...geometry.palette import instance_colours
from ...report.steel_colours import VERDICT_COLOURS
from . import meshes, objects
from .looks import DISPLAY
from .objects import Object

Legend = list[tuple[str, list[int]]]  # Each entry's text and sRGB.

# Each way of showing a scan: its name, the attribute that it needs, and its description.
# Files store the position in this table, so new ones go at its end.
MODES = {
    "COLOUR": ("Colour", "colour", "The scan's own colours"),
    "INTENSITY": ("Intensity", "intensity", "The strength of each return"),
    "ELEVATION": ("Elevation", "position", "Height above the lowest point"),
    "LABELS": ("Labels", "instance", "The filament or member of each point"),
    "HEIGHT": ("Layer Height", "height_mm", "The measured height of each filament"),
    "DEVIATION": (
        "Deviation",
        "deviation_mm",
        "How far a member is from its design, or a layer from its plan",
    ),
    "WIDTH": ("Bead Width", "width_mm", "The measured width of each filament"),
    "VERDICT": ("Verdict", "instance", "The verdict on each point's member"),
}
_RAMP = np.array([(60, 30, 120), (50, 110, 170), (40, 170, 140), (140, 210, 70), (250, 230, 60)])
_OTHER = np.array([95, 95, 95], np.uint8)  # Darker than the grey of a hidden member.
_TONES = np.arange(256) / 255
_LINEAR = np.where(_TONES < 0.04045, _TONES / 12.92, ((_TONES + 0.055) / 1.055) ** 2.4)


def linear(colours: np.ndarray) -> np.ndarray:
    """Return (..., 4) float32 linear RGBA for (..., 3) uint8 sRGB."""
    rgba = np.ones((*colours.shape[:-1], 4), np.float32)
    rgba[..., :3] = _LINEAR.astype(np.float32)[colours]
    return rgba


def label_colours(ids: np.ndarray) -> np.ndarray:
    """Return (n, 4) linear RGBA, as the report colours these ids."""
    return linear(instance_colours(np.arange(ids.max(initial=0) + 1))).take(ids, axis=0)


def verdict_colour(verdict: str) -> np.ndarray:
    """Return (3,) uint8 sRGB, as the report colours this verdict."""
    return np.frombuffer(bytes.fromhex(VERDICT_COLOURS[verdict].lstrip("#")), np.uint8)


def available(scan: Object) -> list[str]:
    """Return the `MODES` that a scan has the attributes for."""
    modes = [mode for mode, (_, name, _) in MODES.items() if name in scan.data.attributes]
    judged = any(finding.guid for finding in scan.asbuilt.findings[:1])
    return [mode for mode in modes if mode != "VERDICT" or judged]


def domain(scan: Object) -> str:
    """Return where a scan's values lie: on its "POINT"s, or on the "FACE"s of a scanned mesh."""
    return "FACE" if scan.asbuilt.get("faces") else "POINT"


def paint(scan: Object) -> None:
    """Bring a scan's `DISPLAY` attribute and legend into line with its settings."""
    settings = scan.asbuilt
    with objects.editable(scan) as mesh:
        mode = settings.show if settings.show in available(scan) else "ELEVATION"
        colours, legend = _colours(scan, mode)
        if settings.highlight and "instance" in mesh.attributes:
            others = meshes.read(mesh, "instance") != settings.highlight
            colours[others, :3] = 0.08 + 0.1 * colours[others, :3]
        show(mesh, colours, domain(scan))
    settings.legend = json.dumps(legend)
    settings.revision = uuid.uuid4().hex  # Not a count, which would repeat after an undo.


def show(mesh: bpy.types.Mesh, colours: np.ndarray, on: str) -> None:
    """Make (n, 4) colours of each "POINT" or "FACE" the ones that are displayed."""
    if on == "FACE":  # Solid shading reads colours from points and corners only.
        colours, on = colours.repeat(meshes.face_sizes(mesh), axis=0), "CORNER"
    meshes.write(mesh, DISPLAY, colours, on)
    mesh.color_attributes.active_color_name = DISPLAY
    mesh.update()


def _colours(scan: Object, mode: str) -> tuple[np.ndarray, Legend]:
    if mode == "ELEVATION":
        centres = meshes.face_centres if domain(scan) == "FACE" else meshes.positions
        levels = centres(scan.data)[:, 2]
        return _ramp(levels - levels.min(initial=np.inf), "{:.2f} m")
    values = meshes.read(scan.data, MODES[mode][1])
    if mode == "COLOUR":
        return values, []
    if mode == "LABELS":
        return label_colours(values.clip(0)), []
    if mode == "VERDICT":
        table = np.tile(_OTHER, (max(values.max(initial=0), 0) + 1, 1))
        for finding in scan.asbuilt.findings:
            table[finding.label : finding.label + 1] = verdict_colour(finding.verdict)
        return linear(table).take(values.clip(0), axis=0), []
    if mode == "INTENSITY":
        return _ramp(values, "{:.2f}", np.array([(20, 20, 20), (255, 255, 255)]))
    return _ramp(values, "{:.1f} mm")


def _ramp(values: np.ndarray, form: str, stops: np.ndarray = _RAMP) -> tuple[np.ndarray, Legend]:
    """Colour the range that holds nearly all values. Points without a value are grey."""
    sample = values[:: len(values) // 50_000 + 1]
    sample = sample[np.isfinite(sample)]
    low, high = np.quantile(sample, [0.005, 0.995]) if len(sample) else (0.0, 0.0)
    places = np.linspace(0, 254, len(stops))
    tones = np.column_stack([np.interp(np.arange(255), places, stop) for stop in stops.T])
    table = np.vstack([tones, instance_colours(np.array([0]))]).astype(np.uint8)
    steps = ((values - low) * (254 / max(high - low, 1e-6))).clip(0, 254)
    legend = [
        (form.format(low + (high - low) * share), table[int(254 * share)].tolist())
        for share in ((0, 0.2, 0.4, 0.6, 0.8, 1) if len(sample) else ())
    ]
    return linear(table).take(np.nan_to_num(steps, nan=255).astype(np.uint8), axis=0), legend
