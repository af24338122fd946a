"""Walls that follow a printer's toolpath, or a random helix."""

from dataclasses import dataclass

import numpy as np

from ...formats.toolpaths import Toolpath
from .wall import Wall, WallStyle, build_wall, resample

_DEEPEST = 30  # Layer heights behind the face, beyond which a print is left out.


@dataclass(frozen=True)
class Layout:
    """Layers of (n, 2) polylines, whose `face` (m, 2) runs along x and is seen from -y."""

    layers: list[list[np.ndarray]]
    face: np.ndarray
    helical: bool = False


def toolpath_wall(toolpath: Toolpath, style: WallStyle, rng: np.random.Generator) -> Wall:
    """Return the whole print, with layers of `style.pitch`."""
    layers = [[path[:, :2] for path in layer.paths] for layer in toolpath.layers]
    return build_wall(layers, style, rng, helical=toolpath.helical)


def helix_layout(radius: float, turns: int, rng: np.random.Generator) -> Layout:
    """Return a round or lobed pot that widens or narrows, and starts its turns at the back."""
    angle = np.linspace(0, 2 * np.pi, 240)
    lobes = 1 + rng.choice([0, rng.uniform(0, 0.1)]) * np.cos(rng.integers(2, 7) * angle)
    ring = radius * lobes[:, None] * np.column_stack([-np.sin(angle), np.cos(angle)])
    flare = 1 + rng.uniform(-0.2, 0.3) * (np.arange(turns)[:, None] + angle / (2 * np.pi)) / max(
        turns, 12
    )
    middle = np.array([radius, radius])
    layers = [[ring * size[:, None] + middle] for size in flare]
    return Layout(layers, ring[80:160] + middle, helical=True)


def toolpath_layout(
    toolpath: Toolpath, count: int, length: float, rng: np.random.Generator
) -> Layout:
    """Return `count` successive layers round a random place on the outside of a print.

    The turns of a helix are kept whole; other layers are cut to `length` metres.
    """
    printed = [layer for layer in toolpath.layers if layer.paths]
    first = rng.integers(max(len(printed) - count, 0) + 1)
    step = toolpath.pitch / 3
    layers = [
        [_fine(path, step) for path in layer.paths] for layer in printed[first : first + count]
    ]
    # Whatever a random direction meets first is on the outside, and faces that way.
    heading = rng.uniform(0, 2 * np.pi)
    points = np.concatenate(layers[len(layers) // 2])
    turn = _turn(heading)
    seen = points @ turn
    lane = np.abs(seen[:, 0] - rng.choice(seen[:, 0])) <= step
    place = points[lane][seen[lane, 1].argmin()]
    near = points[np.linalg.norm(points - place, axis=1) < 2 * toolpath.pitch]
    if len(near) > 2:
        along = np.linalg.svd(near - near.mean(axis=0), full_matrices=False)[2][0]
        along *= np.sign(along @ turn[:, 0]) or 1
        turn = _turn(float(np.arctan2(along[1], along[0])))
    layers = [[(path - place) @ turn + (length / 2, 0) for path in layer] for layer in layers]
    if not toolpath.helical:
        high = np.array([length, _DEEPEST * toolpath.pitch])
        low = np.array(
            [0, -3 * toolpath.pitch]
        )  # What stands farther in front would hide the face.
        layers = [[run for path in layer for run in _clip(path, low, high)] for layer in layers]
    face = np.column_stack([np.linspace(-2, 2, 20) * toolpath.pitch + length / 2, np.zeros(20)])
    return Layout([layer for layer in layers if layer], face, toolpath.helical)


def _turn(angle: float) -> np.ndarray:
    """Return the (2, 2) matrix by which rows of points get the direction `angle` as x."""
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _fine(path: np.ndarray, step: float) -> np.ndarray:
    points, closed = resample(path[:, :2], step)
    return np.vstack([points, points[:1]]) if closed else points


def _clip(path: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """Return the runs of a polyline that lie in a box."""
    inside = ((path >= low) & (path <= high)).all(axis=1)
    if not inside.all() and np.array_equal(path[0], path[-1]):  # Or a run would part at the start.
        path, inside = (np.roll(a[:-1], -inside.argmin(), axis=0) for a in (path, inside))
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    return [path[start:stop] for start, stop in edges if stop - start > 1]
