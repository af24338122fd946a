"""Scans of printed walls from formulas, with their truth.

They share no code with `asbuilt.synth`, which made the model's training data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

UTM = np.array([604_321.5, 5_792_468.25, 83.0])
PROFILES = {  # How far a bead stands out, from 0 at a seam to 1, at t from 0 to 1 up its face.
    "round": lambda t: 2 * np.sqrt(t * (1 - t)),
    "arch": lambda t: np.sin(np.pi * t),
    "sine": lambda t: np.sin(np.pi * t) ** 2,
    "flat": lambda t: (1 - np.abs(2 * t - 1) ** 5) ** 0.6,
    "notched": lambda t: 1 - np.exp(-((np.minimum(t, 1 - t) / 0.1) ** 2)),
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
    swell: float = 0.2  # How much the grooves differ in depth.
    wobble: float = 0.03
    roughness: float = 0.0001
    grain: float = 0.002  # Size of the roughness.
    noise: float = 0.0002
    plan: str = "flat"  # Or "bowed", or "lobed", which is closed.
    both_sides: bool = False
    top: bool = True
    bed: bool = True
    strays: float = 0.0  # Share of the points that float in the air.
    lean: float = 0.0  # Metres outwards for each metre up.
    heading: float = 0.6
    helical: bool = False  # For a closed plan.
    cavity: float = 0.0  # Between this wall and a second skin.
    breaks: int = 0  # From 20 to 60 mm long.
    break_depth: float = np.inf  # In grooves: how far the surface is set back. Infinite is a hole.
    turn: tuple[float, float, float] = (0, 0, 0)  # Rotation vector of the whole scan.


@dataclass(frozen=True)
class WallScan:
    points: np.ndarray  # (n, 3) at a UTM site.
    instance: np.ndarray  # (n,) layer from 1, or 0.
    heights_mm: np.ndarray  # (layers,) median along each.
    breaks: np.ndarray  # (k, 4) the layer of each, and its middle.


def simulate(spec: Spec, seed: int = 0) -> WallScan:
    rng = np.random.default_rng(seed)
    u = np.linspace(0, 1, 2001)
    steps = spec.pitch * (1 + spec.scatter * rng.normal(size=spec.layers).clip(-2.5, 2.5))
    turns = rng.integers(1, 8, (3, spec.layers, 1)) + rng.random((3, spec.layers, 1)) * (
        spec.plan != "lobed"
    )
    waves = np.sin(2 * np.pi * (turns * u + rng.random(turns.shape))).sum(axis=0) / 1.22
    seams = np.vstack([0 * u, np.cumsum(steps)[:, None] + waves * spec.wobble * spec.pitch])
    seams += spec.helical * spec.pitch * u
    bulges = spec.groove * spec.pitch * rng.uniform(1 - spec.swell, 1 + spec.swell, spec.layers)

    sides = 1 + spec.both_sides
    areas = np.array([steps.sum() * sides, spec.width * spec.top, 0.25 * spec.bed])
    on_face, on_top, on_bed = (spec.points * areas / areas.sum()).astype(int)
    layer = rng.choice(spec.layers, on_face, p=steps / steps.sum())
    along, t = rng.random((2, on_face))
    below, above = (map_coordinates(seams, [layer + k, along * 2000], order=1) for k in (0, 1))
    z = below + t * (above - below)
    out = spec.width / 2 + bulges[layer] * PROFILES[spec.profile](t)
    grain = gaussian_filter(rng.normal(size=(512, 512)), 1000 * spec.grain, mode="wrap")
    texel = np.array([along * spec.length, z]) * 1000
    out += map_coordinates(grain / grain.std(), texel, order=1, mode="grid-wrap") * spec.roughness
    broken = rng.permutation(spec.layers)[: spec.breaks]
    middle, half = rng.uniform(0.1, 0.9, spec.breaks), rng.uniform(0.01, 0.03, spec.breaks)
    path = _plan(spec, u)
    normal = 1j * np.gradient(path)
    normal /= -np.abs(normal)
    half /= np.interp(middle, u, np.abs(np.gradient(path, u)))
    gone = ((layer == broken[:, None]) & (np.abs(along - middle[:, None]) < half[:, None])).any(0)
    out[gone] = spec.width / 2 + spec.groove * spec.pitch * (1 - spec.break_depth)
    out *= rng.choice([1, -1][:sides], on_face)

    top_along = rng.random(on_top)
    along = np.concatenate([along, top_along])
    out = np.concatenate([out, spec.width * (rng.random(on_top) - 0.5)])
    z = np.concatenate([z, np.interp(top_along, u, seams[-1])])
    out += bool(spec.cavity) * (spec.width + spec.cavity) * rng.integers(2, size=len(out))
    kept = np.append(np.isfinite(out), np.ones(on_bed, bool))
    xy = np.interp(along, u, path) + np.interp(along, u, normal) * (
        np.nan_to_num(out, posinf=0, neginf=0) + spec.lean * z
    )
    level = map_coordinates(seams, [broken + 0.5, middle * 2000], order=1)
    gaps = np.interp(middle, u, path) + np.interp(middle, u, normal) * spec.lean * level
    gaps *= np.exp(1j * spec.heading)

    low, high = (np.array([f(path.real), f(path.imag)]) for f in (np.min, np.max))
    floor = rng.uniform(low - 0.12, high + 0.12, (on_bed, 2)) @ [1, 1j]
    xy = np.concatenate([xy, floor]) * np.exp(1j * spec.heading)
    points = np.column_stack([xy.real, xy.imag, np.append(z, np.zeros(on_bed))])
    instance = np.concatenate([layer + 1, np.full(on_top, spec.layers), np.zeros(on_bed, int)])
    stray = rng.random(len(points)) < spec.strays
    points[stray] += rng.normal(0, 0.03, (stray.sum(), 3))
    instance[stray] = 0
    turn = Rotation.from_rotvec(spec.turn).as_matrix().T
    points = points @ turn + rng.normal(0, spec.noise, points.shape) + UTM
    breaks = np.column_stack(
        [broken + 1, np.column_stack([gaps.real, gaps.imag, level]) @ turn + UTM]
    )
    order = rng.permutation(np.flatnonzero(kept))
    heights = 1000 * np.median(np.diff(seams, axis=0), 1)
    return WallScan(points[order], instance[order], heights, breaks)


def simulate_toolpath(
    layers: list, pitch: float, width: float = 0.018, spacing: float = 0.0008
) -> WallScan:
    """Return the outside of beads swept along each layer's (n, 3) paths, on a bed."""
    rng = np.random.default_rng(0)
    centres = [
        np.concatenate([_stations(path[:, :2] @ [1, 1j], spacing) for path in paths], axis=1)
        for paths in layers
    ]
    trees = [KDTree(np.column_stack([place.real, place.imag])) for place, _ in centres]
    ring, parts = round((2 * width + pitch) / spacing), []
    for layer, (place, heading) in enumerate(centres):
        pick = rng.integers(len(place), size=ring * len(place))
        angle, core = rng.uniform(0, 2 * np.pi, len(pick)), (width - pitch) / 2
        aside = np.sign(np.cos(angle)) * core + pitch / 2 * np.cos(angle)
        rise = pitch / 2 * np.sin(angle)
        flat = rng.random(len(pick)) < core / (core + np.pi * pitch / 2)  # On the top face.
        aside[flat], rise[flat] = rng.uniform(-core, core, flat.sum()), pitch / 2
        xy = place[pick] + 1j * heading[pick] * aside
        points = np.column_stack([xy.real, xy.imag, (layer + 0.5) * pitch + rise])
        # What lies in another bead, or has beads all round and above it, cannot be scanned.
        near = trees[layer].query(points[:, :2])[0]
        shown = np.hypot((near - core).clip(0), rise) > pitch / 2 - 2e-4
        beside = xy + 1j * heading[pick] * np.sign(aside) * width / 2
        open_side = (
            trees[layer].query(np.column_stack([beside.real, beside.imag]))[0] > 0.75 * width
        )
        under = (
            trees[layer + 1].query(points[:, :2])[0] < 0.6 * width
            if layer + 1 < len(trees)
            else ~flat & flat
        )
        shown &= (open_side & ~flat) | (~under & (rise > 0))
        parts.append(np.column_stack([points, np.full(len(points), layer + 1)])[shown])
    low, high = trees[0].mins - 0.08, trees[0].maxes + 0.08
    bed = rng.uniform(low, high, (int(np.prod(high - low) / (1.5 * spacing) ** 2), 2))
    bed = bed[trees[0].query(bed)[0] > 0.6 * width]
    scan = np.vstack([*parts, np.pad(bed, [(0, 0), (0, 2)])])
    points = scan[:, :3] + rng.normal(0, 0.0002, (len(scan), 3)) + UTM
    return WallScan(
        points, scan[:, 3].astype(int), np.full(len(layers), 1000 * pitch), np.empty((0, 4))
    )


def score_breaks(scan: WallScan, defects: list[dict]) -> dict[str, int]:
    """Count the planted breaks that were reported exactly once, and the reports of no break."""
    found = np.reshape(
        [[d["filament"], *d["position"]] for d in defects if d["kind"] == "break"], (-1, 4)
    )
    offset = found[:, None] - scan.breaks
    hits = (offset[..., 0] == 0) & (np.linalg.norm(offset[..., 1:], axis=2) < 0.04)
    once, false = (hits.sum(axis=0) == 1).sum(), (~hits.any(axis=1)).sum()
    return {"planted": len(scan.breaks), "found_once": int(once), "false": int(false)}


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


def _stations(path: np.ndarray, spacing: float) -> np.ndarray:
    """Return (2, n) complex places along a path, and the direction at each."""
    run = np.append(0, np.cumsum(np.abs(np.diff(path))))
    place = np.interp(np.linspace(0, run[-1], int(run[-1] / spacing) + 2), run, path)
    return np.array([place, np.exp(1j * np.angle(np.gradient(place)))])


def _plan(spec: Spec, u: np.ndarray) -> np.ndarray:
    """Return the path as complex x + iy, about evenly spaced."""
    if spec.plan == "lobed":
        angle = 2 * np.pi * u
        return spec.length / 7.4 * (1 + 0.17 * np.sin(5 * angle)) * np.exp(1j * angle)
    return spec.length * (u + 1j * (spec.plan == "bowed") * 0.3 * (u - 0.5) ** 2)
