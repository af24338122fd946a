"""Scans of printed walls from formulas, with their truth.

They share no code with `asbuilt.synth`, which made the model's training data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

UTM = np.array([604_321.5, 5_792_468.25, 83.0])
PROFILES = {  # How far a bead stands out, from 0 at a seam to 1, at t from 0 to 1 up its face.
    "round": lambda t: 2 * np.sqrt(t * (1 - t)),
    "arch": lambda t: np.sin(np.pi * t),
    "sine": lambda t: np.sin(np.pi * t) ** 2,
    "flat": lambda t: (1 - np.abs(2 * t - 1) ** 5) ** 0.6,
    "sagging": lambda t: np.sin(np.pi * t**0.7) ** 0.7,
}


@dataclass(frozen=True)
class Spec:
    """Lengths are metres. `groove`, `scatter` and `wobble` are in pitches."""

    points: int = 1_000_000
    layers: int = 30
    pitch: float = 0.012
    length: float = 1.2
    width: float = 0.04
    profile: str = "round"
    groove: float = 0.3
    scatter: float = 0.06
    wobble: float = 0.03
    roughness: float = 0.0001
    noise: float = 0.0002
    plan: str = "flat"  # Or "bowed", or "lobed", which is closed.
    both_sides: bool = False
    top: bool = True
    bed: bool = True
    strays: float = 0.0  # Share of the points that float in the air.
    lean: float = 0.0  # Metres outwards for each metre up.
    heading: float = 0.6


@dataclass(frozen=True)
class WallScan:
    points: np.ndarray  # (n, 3) at a UTM site.
    instance: np.ndarray  # (n,) layer from 1, or 0.
    heights_mm: np.ndarray  # (layers,) median along each.


def simulate(spec: Spec, seed: int = 0) -> WallScan:
    rng = np.random.default_rng(seed)
    u = np.linspace(0, 1, 2001)
    steps = spec.pitch * (1 + spec.scatter * rng.normal(size=spec.layers).clip(-2.5, 2.5))
    turns = rng.integers(1, 8, (3, spec.layers, 1)) + rng.random((3, spec.layers, 1)) * (
        spec.plan != "lobed"
    )
    waves = np.sin(2 * np.pi * (turns * u + rng.random(turns.shape))).sum(axis=0) / 1.22
    seams = np.vstack([0 * u, np.cumsum(steps)[:, None] + waves * spec.wobble * spec.pitch])
    bulges = spec.groove * spec.pitch * rng.uniform(0.8, 1.2, spec.layers)

    sides = 1 + spec.both_sides
    areas = np.array([steps.sum() * sides, spec.width * spec.top, 0.25 * spec.bed])
    on_face, on_top, on_bed = (spec.points * areas / areas.sum()).astype(int)
    layer = rng.choice(spec.layers, on_face, p=steps / steps.sum())
    along, t = rng.random((2, on_face))
    below, above = (map_coordinates(seams, [layer + k, along * 2000], order=1) for k in (0, 1))
    z = below + t * (above - below)
    out = spec.width / 2 + bulges[layer] * PROFILES[spec.profile](t)
    grain = gaussian_filter(rng.normal(size=(512, 512)), 2, mode="wrap")
    texel = np.array([along * spec.length, z]) * 1000
    out += map_coordinates(grain / grain.std(), texel, order=1, mode="grid-wrap") * spec.roughness
    out *= rng.choice([1, -1][:sides], on_face)

    top_along = rng.random(on_top)
    along = np.concatenate([along, top_along])
    out = np.concatenate([out, spec.width * (rng.random(on_top) - 0.5)])
    z = np.concatenate([z, np.interp(top_along, u, seams[-1])])
    path = _plan(spec, u)
    normal = 1j * np.gradient(path)
    normal = np.interp(along, u, -normal / np.abs(normal))
    xy = np.interp(along, u, path) + normal * (out + spec.lean * z)

    low, high = (np.array([f(path.real), f(path.imag)]) for f in (np.min, np.max))
    floor = rng.uniform(low - 0.12, high + 0.12, (on_bed, 2)) @ [1, 1j]
    xy = np.concatenate([xy, floor]) * np.exp(1j * spec.heading)
    points = np.column_stack([xy.real, xy.imag, np.append(z, np.zeros(on_bed))])
    instance = np.concatenate([layer + 1, np.full(on_top, spec.layers), np.zeros(on_bed, int)])
    stray = rng.random(len(points)) < spec.strays
    points[stray] += rng.normal(0, 0.03, (stray.sum(), 3))
    instance[stray] = 0
    points += rng.normal(0, spec.noise, points.shape) + UTM
    order = rng.permutation(len(points))
    return WallScan(points[order], instance[order], 1000 * np.median(np.diff(seams, axis=0), 1))


def score(scan: WallScan, instance: np.ndarray, filaments: list[dict]) -> dict[str, float]:
    """Return instance F1 at IoU 0.75 over points, and the height errors of the matched layers."""
    shared = np.zeros((len(scan.heights_mm) + 1, len(filaments) + 1))
    np.add.at(shared, (scan.instance, instance), 1)
    iou = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared).clip(1))[1:, 1:]
    true, found = np.nonzero(iou >= 0.75)
    heights = np.array([filaments[i]["height_mm"] for i in found], float)
    errors = np.abs(heights - scan.heights_mm[true])
    errors = errors[np.isfinite(errors)]
    return {
        "f1": 2 * len(true) / sum(iou.shape),
        "iou": float(iou.max(axis=1, initial=0).mean()),
        "measured": len(errors) / len(iou),
        "mean_error_mm": float(errors.mean()) if len(errors) else np.nan,
        "worst_error_mm": float(errors.max(initial=0)),
    }


def _plan(spec: Spec, u: np.ndarray) -> np.ndarray:
    """Return the path as complex x + iy, about evenly spaced."""
    if spec.plan == "lobed":
        angle = 2 * np.pi * u
        return spec.length / 7.4 * (1 + 0.17 * np.sin(5 * angle)) * np.exp(1j * angle)
    return spec.length * (u + 1j * (spec.plan == "bowed") * 0.3 * (u - 0.5) ** 2)
