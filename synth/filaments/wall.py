"""A printed wall as one mesh for each bead. Needs only numpy, so Blender can import it.

Neighbouring beads share the line of their seam, so labels and heights are exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..scene import Material, Part
from ..shapes import tube

_PROFILE_POINTS = 9  # On each side of a bead, from seam to seam.


@dataclass(frozen=True)
class WallStyle:
    """How a wall was printed. `pitch` is in metres, and the other lengths are in pitches."""

    pitch: float = 0.012  # Nominal layer height.
    width: float = 3.0
    groove: float = 0.3  # Depth of a seam behind the beads.
    squareness: float = 2.2  # 1.3 gives V-grooves, 2 round beads and 6 flat ones.
    droop: float = 0.0  # How far below the middle a bead is widest.
    scatter: float = 0.04  # Spread of the layers' heights.
    first_layer: float = 1.0  # Its height: printers often start high, to level the bed.
    wobble: float = 0.03  # Up-and-down waves of the seams.
    wavelength: float = 12.0
    sway: float = 0.04  # In-and-out waves of the beads.
    lumps: float = 0.005  # Roughness of the mesh itself.
    fused: float = 0.0  # Share of the seams' length whose groove has closed.
    glint: float = 0.0  # Share of the seams' length where standing water makes them bright.
    gap: float = 0.0  # Height of the ragged slot between beads that did not bond.
    tearing: float = 0.0  # Tears for each pitch of length.
    breaks: float = 0.0  # Chance that a bead is interrupted.
    variety: float = 0.1  # How much the finish differs from bead to bead.
    material: Material = Material((0.36, 0.35, 0.33), 0.6, 0.0006, 0.25, 0.1)
    resolution: float = 7.0  # Cross-sections for each pitch of length.


@dataclass(frozen=True)
class Wall:
    """Beads numbered by layer from 1, and the (layers,) median true heights in metres.

    nozzle: (3,) centre of the outlet that the last bead hangs from, and its radius, or None.
    """

    parts: list[Part]
    heights: np.ndarray
    nozzle: tuple[np.ndarray, float] | None = None


def build_wall(
    layers: Sequence[Sequence[np.ndarray]],
    style: WallStyle,
    rng: np.random.Generator,
    printing: bool = False,
    helical: bool = False,
) -> Wall:
    """Print a wall upwards from z = 0.

    layers: for each layer, its (n, 2) polylines in metres. One that ends where it began is a loop.
    printing: whether the last bead turns up into a nozzle.
    helical: whether each layer is a turn that climbs from the level of the one before.
    """
    stack = _Stack(len(layers), style, rng)
    parts, heights, nozzle = [], [], None
    for layer, paths in enumerate(layers):
        material = _vary(style.material, style.variety, rng)
        measured = [np.empty(0)]
        turned = np.cumsum([0, *(_run(path)[-1] for path in paths)])
        for index, path in enumerate(paths):
            xy, closed = resample(np.asarray(path, float), style.pitch / style.resolution)
            rings, shade = stack.rings(layer, xy, closed)
            if helical:
                shares = turned[index : index + 2] / turned[-1]
                rings, shade = stack.climbing(layer, xy, closed, rings, shade, shares)
                closed = False
            measured.append(np.ptp(rings[..., 2], axis=1))
            last = layer == len(layers) - 1 and index == len(paths) - 1
            hanging = printing and last
            if hanging:
                rings, nozzle = _rise_into_nozzle(rings, style.pitch, rng)
                shade = np.pad(shade, [(0, len(rings) - len(shade)), (0, 0)], constant_values=1)
            if (not closed or hanging) and (not helical or index):
                _round_end(rings, style.resolution)
            if not closed and not hanging and (not helical or last or index + 1 < len(paths)):
                _round_end(rings[::-1], style.resolution)
            for piece in _pieces(rings, style, rng):
                mesh = tube(rings[piece], closed and not hanging and piece == slice(None))
                parts.append(
                    Part(*mesh, material, "filament", layer + 1, True, shade[piece].ravel())
                )
        heights.append(np.median(np.concatenate(measured)) if len(paths) else np.nan)
    return Wall(parts, np.array(heights), nozzle)


class _Waves:
    """For each layer, a smooth random function of plan position with unit variance."""

    def __init__(self, layers: int, wavelength: float, rng: np.random.Generator) -> None:
        self._frequency = rng.normal(size=(layers, 2, 6)) * (2 * np.pi / wavelength)
        self._frequency *= rng.lognormal(-0.2, 0.5, (layers, 1, 6))
        self._phase = rng.uniform(0, 2 * np.pi, (layers, 6))

    def __call__(self, layer: int, xy: np.ndarray) -> np.ndarray:
        return np.sin(xy @ self._frequency[layer] + self._phase[layer]).sum(axis=-1) / 3**0.5


class _Stack:
    """The random shape of a whole wall. Seam i lies under layer i."""

    def __init__(self, layers: int, style: WallStyle, rng: np.random.Generator) -> None:
        self.layers, self.style, self.rng = layers, style, rng
        heights = style.pitch * np.clip(rng.normal(1, style.scatter, layers), 0.6, 1.6)
        heights[:1] *= style.first_layer
        self.levels = np.concatenate([[0], np.cumsum(heights)])
        length = style.wavelength * style.pitch
        self.lift, self.sway, self.fusion = (_Waves(layers + 1, length, rng) for _ in range(3))
        self.water = _Waves(layers + 1, 2 * length, rng)
        self.offset = rng.normal(size=layers)
        self.depth = rng.lognormal(0, 0.15 + style.variety, layers + 1)
        self.slot = style.gap * rng.uniform(-0.6, 1.4, layers + 1).clip(0)

    def seam_level(self, seam: int, xy: np.ndarray) -> np.ndarray:
        """Return (n,) z of a seam. A share of each wave passes to the seam above."""
        waves = 0.8 * self.lift(seam, xy) + 0.6 * self.lift(max(seam - 1, 0), xy)
        lift = 0.4 * np.tanh(waves * self.style.wobble / 0.4)  # Bounded, so seams seldom cross.
        return self.levels[seam] + lift * self.style.pitch * (seam > 0)

    def crest(self, layer: int, xy: np.ndarray) -> np.ndarray:
        """Return how far a bead's face stands from the path, in pitches."""
        layer = min(max(layer, 0), self.layers - 1)
        waves = 0.7 * (self.offset[layer] + self.sway(layer, xy))
        return np.maximum(self.style.width / 2 + self.style.sway * waves, 0.4)

    def groove(self, seam: int, xy: np.ndarray) -> np.ndarray:
        """Return how far a seam lies from the path, in pitches."""
        depth = self.style.groove * self.depth[seam]
        if self.style.fused and 0 < seam < self.layers:
            depth = depth * (1 - 0.94 * _patches(self.fusion(seam, xy), self.style.fused))
        elif seam == self.layers:
            depth = max(depth, min(0.35, 0.9 / self.style.squareness))
        return np.maximum(np.minimum(self.crest(seam - 1, xy), self.crest(seam, xy)) - depth, 0.05)

    def rings(self, layer: int, xy: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return a bead's (n, m, 3) cross-sections along (n, 2) `xy`, and (n, m) shade."""
        style, pitch = self.style, self.style.pitch
        along = np.roll(xy, -1, 0) - np.roll(xy, 1, 0) if closed else np.gradient(xy, axis=0)
        along /= np.linalg.norm(along, axis=1, keepdims=True).clip(1e-12)
        bottom = self.seam_level(layer, xy)[:, None]
        top = np.maximum(self.seam_level(layer + 1, xy)[:, None], bottom + 0.02 * pitch)
        sides = []
        for sign in (1, -1):
            outward = sign * along[:, ::-1] * (-1, 1)
            reach, rise, shade = self._face(layer, xy + outward * style.width * pitch / 2)
            plan = xy[:, None] + outward[:, None] * reach[..., None] * pitch
            side = np.dstack([plan, bottom + rise * (top - bottom), shade])
            sides.append(side[:, ::sign])
        ring = np.concatenate(sides, axis=1)
        return ring[..., :3], ring[..., 3]

    def climbing(
        self,
        layer: int,
        xy: np.ndarray,
        closed: bool,
        rings: np.ndarray,
        shade: np.ndarray,
        shares: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return level `rings` and `shade` as part of a helix, between two `shares` of a turn.

        A turn changes from the layer below into its own, so turns still share their seams. The
        first is a wedge on the bed.
        """
        below = self.rings(layer - 1, xy, closed)[0] if layer else rings * (1, 1, 0)
        if closed:
            rings, shade, below = (np.concatenate([a, a[:1]]) for a in (rings, shade, below))
        share = np.linspace(shares[0], shares[1], len(rings))[:, None, None]
        return below + share * (rings - below), shade

    def _face(self, layer: int, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return one side's (n, m) reach in pitches, rise from 0 to 1, and shade."""
        style, rng = self.style, self.rng
        angle = np.linspace(-np.pi / 2, np.pi / 2, _PROFILE_POINTS)
        power = 2 / (style.squareness * rng.lognormal(0, style.variety / 2))
        bulge = np.abs(np.cos(angle).round(9)) ** power
        swing = np.sign(angle) * np.abs(np.sin(angle)) ** power
        widest = 0.5 - style.droop
        rise = widest + swing * np.where(angle < 0, widest, 1 - widest)
        crest = self.crest(layer, xy)[:, None]
        below, above = (self.groove(seam, xy)[:, None] for seam in (layer, layer + 1))
        seam = np.where(angle < 0, below, above)
        reach = seam + (crest - seam) * bulge
        torn = self._tears(len(xy), rise)
        reach += bulge * (rng.normal(0, style.lumps, reach.shape) - 0.12 * torn)
        # Less of the sky reaches into a deep groove.
        shade = np.exp(-1.6 * (np.minimum(crest, seam + 0.5) - reach).clip(0) * swing**2)
        shade *= 1 - 0.85 * torn
        low, high = (self._slot(seam, len(xy)) for seam in (layer, layer + 1))
        rise = low + rise * (1 - low - high)
        # A last point on the seam itself closes the slot, far enough in to be dark.
        depth = np.minimum(8 * np.hstack([low, high]), 0.5)
        ends = np.maximum(np.hstack([below, above]) - depth - 0.002, 0.01)
        dark = shade[:, [0, -1]] * np.exp(-12 * depth)
        for end, seam_index in ((0, layer), (-1, layer + 1)):
            if style.glint and 0 < seam_index < self.layers and not self.slot[seam_index]:
                wet = _patches(self.water(seam_index, xy), style.glint)
                shade[:, end] += wet * rng.uniform(0.3, 1.6, len(xy))
        zero = np.zeros_like(low)
        return (
            np.hstack([ends[:, :1], reach, ends[:, 1:]]),
            np.hstack([zero, rise, zero + 1]),
            np.hstack([dark[:, :1], shade, dark[:, 1:]]),
        )

    def _slot(self, seam: int, count: int) -> np.ndarray:
        """Return (n, 1) share of a bead's height that is missing at a seam."""
        if not self.slot[seam] or seam in (0, self.layers):
            return np.zeros((count, 1))
        ragged = _smooth(self.rng.lognormal(0, 0.5 + self.style.tearing / 2, count))
        return np.minimum(self.slot[seam] / 2 * ragged, 0.3)[:, None]

    def _tears(self, count: int, rise: np.ndarray) -> np.ndarray:
        """Return (n, m) depth from 0 to 1 of cracks that run across the bead."""
        rng = self.rng
        chance = self.style.tearing * rng.lognormal(0, 0.6) / self.style.resolution
        strength = (rng.random((count, 1)) < chance) * rng.uniform(0.3, 1, (count, 1))
        middle, extent = rng.random((count, 1)), rng.uniform(0.1, 0.5, (count, 1))
        return strength * np.exp(-(((rise - middle) / extent) ** 2))


def _patches(waves: np.ndarray, share: float) -> np.ndarray:
    """Return values that are 1 along about `share` of the waves, and fade to 0 elsewhere."""
    uniform = 1 / (1 + np.exp(-1.7 * waves))
    return np.clip((share - uniform) * 4 + 0.5, 0, 1)


def _smooth(values: np.ndarray) -> np.ndarray:
    return (np.roll(values, 1) + 2 * values + np.roll(values, -1)) / 4


def _run(path: np.ndarray) -> np.ndarray:
    """Return (n,) the distance along a polyline to each of its points."""
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])


def resample(path: np.ndarray, step: float) -> tuple[np.ndarray, bool]:
    """Return evenly spaced (n, 2) points along a polyline, and whether it is a loop."""
    run = _run(path)
    closed = bool(len(path) > 3 and np.linalg.norm(path[0] - path[-1]) < step / 10)
    stations = np.linspace(0, run[-1], max(int(run[-1] / step), 8), endpoint=not closed)
    return np.column_stack([np.interp(stations, run, path[:, i]) for i in (0, 1)]), closed


def _round_end(rings: np.ndarray, resolution: float) -> None:
    """Shrink the first rings, in place, to a rounded tip."""
    count = min(max(int(resolution / 2), 2), len(rings) // 2)
    size = np.sqrt(1 - (1 - np.arange(count) / count) ** 2)[:, None, None]
    centre = rings[:count].mean(axis=1, keepdims=True)
    rings[:count] = centre + (rings[:count] - centre) * size


def _pieces(rings: np.ndarray, style: WallStyle, rng: np.random.Generator) -> list[slice]:
    """Return the runs of rings that were printed, rounding the ends at a break in place."""
    length = int(rng.uniform(0.3, 3) * style.resolution)
    if rng.random() >= style.breaks or len(rings) < length + 32:
        return [slice(None)]
    start = int(rng.integers(8, len(rings) - length - 16))
    _round_end(rings[:start][::-1], style.resolution)
    _round_end(rings[start + length :], style.resolution)
    return [slice(start), slice(start + length, None)]


def _rise_into_nozzle(
    rings: np.ndarray, pitch: float, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[np.ndarray, float]]:
    """Bend the end of a bead upwards; return its rings, and the outlet's centre and radius."""
    last = rings[-1]
    centre = last.mean(axis=0)
    forward = (centre - rings[-3].mean(axis=0)) * (1, 1, 0)
    forward /= np.linalg.norm(forward)
    bend, spread = pitch * rng.uniform(0.02, 0.75) ** 2, rng.uniform(0.9, 1.6)
    pivot = np.array([*centre[:2], last[:, 2].max() + bend])
    sideways, radius = (last - pivot) * (1, 1, 0), pivot[2] - last[:, 2:]
    turn = np.linspace(0, np.pi / 2, 9)[1:, None, None]
    elbow = pivot + sideways + radius * (spread * np.sin(turn) * forward - np.cos(turn) * (0, 0, 1))
    outlet = elbow[-1].mean(axis=0)
    inside = elbow[-1:] + np.array([0, 0, 0.3 * pitch])
    size = float(np.linalg.norm(elbow[-1] - outlet, axis=1).max())
    return np.concatenate([rings, elbow, inside]), (outlet, size)


def _vary(material: Material, variety: float, rng: np.random.Generator) -> Material:
    brightness, grain, bump, roughness = rng.lognormal(0, variety * np.array([0.4, 0.8, 1.5, 0.8]))
    red, green, blue = np.multiply(material.colour, brightness).tolist()
    return replace(
        material,
        colour=(red, green, blue),
        grain=material.grain * grain,
        bump=material.bump * bump,
        roughness=min(material.roughness * roughness, 1.0),
    )
