"""A simulated scan of objects in the scene."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...formats.clouds import write_cloud
from ...formats.results import Json
from ...synth import scanner as simulator
from ...synth.scene import Part
from ...synth.shapes import box
from . import scans

_SMALL_M = 4.0
_EYE_HEIGHT_M = 1.6


def scan_meshes(
    meshes: list[list[np.ndarray]],
    origin: np.ndarray,
    path: Path,
    limit: int,
    *,
    scanner: str,
    stations: int,
    positions: np.ndarray | None,
    density: float,
    noise: float,
    floor: bool,
    seed: int,
) -> Json:
    """Scan meshes in the scene's coordinates, write the cloud, and return what `scans.load` does.

    origin: (3,) site position of the scene's zero.
    positions: (k, 3) of the stations; by default `stations` of them stand round the meshes.
    density, noise: factors on those of the scanner.
    """
    parts = [Part(vertices, faces, instance=1) for vertices, faces in meshes]
    corners = np.array([f(part.vertices, axis=0) for part in parts for f in (np.min, np.max)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    size = float((high - low).max())
    close = scanner == "CLOSE" or (scanner == "AUTO" and size < _SMALL_M)
    if positions is None:
        positions = _ring(low, high, stations, close)
    device = simulator.SCANNERS.get(scanner, simulator.SCANNERS["RTC360"])
    if close:
        distance = np.linalg.norm(positions - (low + high) / 2, axis=1).mean()
        step = max(0.001, size / 2000) / distance
        device = simulator.Scanner(np.degrees(step), noise_mm=0.2, mixed_percent=0.1)
    device = replace(
        device, step_deg=device.step_deg / density**0.5, noise_mm=device.noise_mm * noise
    )
    if floor:
        apron = np.array([0.1 * size, 0.1 * size, 0])
        parts.append(Part(*box(low - apron - (0, 0, 0.01 * size), (*(high + apron)[:2], low[2]))))
    rng = np.random.default_rng(seed)
    cloud, hit = simulator.scan(parts, positions, device, rng)
    if not hit.any():
        raise InputError("the scanner sees nothing of the selection; move its stations")
    # Under a tripod the floor would take nine points in ten.
    cloud = cloud.select(
        (hit > 0) | (rng.random(len(hit)) < hit.sum() / (2 * (hit == 0).sum() + 1))
    )
    write_cloud(
        path, replace(cloud, points=cloud.points + origin, stations=cloud.stations + origin)
    )
    return scans.load(path, limit)


def _ring(low: np.ndarray, high: np.ndarray, count: int, close: bool) -> np.ndarray:
    """Return (count, 3) stations: round small things, and within a building that has room."""
    middle, extent = (low + high) / 2, high - low
    if not close and extent[:2].min() > _SMALL_M:
        radii, level, first = 0.36 * extent[:2], low[2] + _EYE_HEIGHT_M, 0.7
    else:
        # Mostly facing the broad sides, at an angle that shows the ends too.
        radii = 0.5 * extent[:2].min() + extent.max() * np.where(
            extent[:2] > extent[1::-1], 0.4, 1.2
        )
        level, first = low[2] + min(0.7 * extent[2], _EYE_HEIGHT_M), np.pi / 4
    angles = -first - np.arange(count) * (2 * np.pi / count)
    plan = middle[:2] + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.column_stack([plan, np.full(count, level)])
