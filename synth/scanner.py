"""A terrestrial laser scanner, simulated on any list of parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import progress
from ..errors import InputError
from ..geometry.cloud import Cloud
from .raycast import RayCaster
from .scene import Part

_LOWEST_DEG = -60.0  # Both scanners see 360° × 300°: all but the cone round the tripod.
_RAYS_AT_ONCE = 500_000
_MAX_RAYS = 2e9
_EDGE = 0.03  # Metres of range between neighbouring rays, beyond what a slope explains.


@dataclass(frozen=True)
class Scanner:
    """A levelled scanner.

    step_deg: between rays, in both angles.
    noise_mm: standard deviation of the range.
    mixed_percent: share of all points that lie between an edge and what is behind it.
    reach: the longest range in metres.
    misregistration_mm: how far apart two stations put the same point, as a root mean square.
    """

    step_deg: float
    noise_mm: float
    mixed_percent: float = 1.5
    reach: float = 130.0
    misregistration_mm: float = 0.0


SCANNERS = {"BLK360": Scanner(0.115, 4.0, reach=60.0), "RTC360": Scanner(0.069, 1.0)}


def scan(
    parts: Sequence[Part], stations: np.ndarray, scanner: Scanner, rng: np.random.Generator
) -> tuple[Cloud, np.ndarray]:
    """Return the cloud seen from (k, 3) stations, and the (n,) instance that each point hit.

    Mixed pixels have instance 0.
    """
    caster = RayCaster(parts)
    views = [_field_of_view(caster.vertices, station) for station in stations]
    area = sum(np.ptp(view, axis=1).prod() for view in views)
    if not area < _MAX_RAYS * np.radians(max(scanner.step_deg, 0)) ** 2:
        raise InputError(f"an angular step of {scanner.step_deg}° needs over {_MAX_RAYS:,.0f} rays")
    instances = np.array([part.instance for part in parts], np.int32)
    albedo = np.array([np.mean(part.material.colour) for part in parts], np.float32)
    shifts = rng.normal(size=(len(stations), 3))
    shifts -= shifts.mean(axis=0)
    if len(stations) > 1:
        shifts *= scanner.misregistration_mm / 1000 / np.sqrt(2 * shifts.var(axis=0, ddof=1).sum())
    columns = []
    for number, station in enumerate(progress.track(stations, "Scanning", len(stations))):
        rays, ranges, part, facing, behind = _sweep(caster, station, views[number], scanner, rng)
        edges = np.flatnonzero(np.isfinite(behind))
        mixed = rng.permutation(edges)[: round(len(ranges) * scanner.mixed_percent / 100)]
        ranges[mixed] += rng.random(len(mixed)) * (behind[mixed] - ranges[mixed])
        ranges += rng.normal(0, scanner.noise_mm / 1000, len(ranges))
        labels = instances[part]
        labels[mixed] = 0
        points = station + shifts[number] + rays * ranges[:, None]
        intensity = np.sqrt(albedo[part] * (0.3 + 0.7 * facing))
        columns.append((points, intensity, np.full(len(points), number, np.uint16), labels))
    points, intensity, seen_from, labels = map(np.concatenate, zip(*columns, strict=True))
    return Cloud(points, None, intensity, stations + shifts, seen_from), labels


def _field_of_view(vertices: np.ndarray, station: np.ndarray) -> np.ndarray:
    """Return (2, 2) radians: the ranges of azimuth and elevation that hold the vertices' box."""
    low, high = vertices.min(axis=0) - station, vertices.max(axis=0) - station
    corners = np.array([complex(x, y) for x in (low[0], high[0]) for y in (low[1], high[1])])
    nearest, farthest = np.hypot(*np.clip(0, low[:2], high[:2])), np.abs(corners).max()
    around = np.angle(corners.mean()) + np.angle(corners * corners.mean().conjugate())
    up = np.arctan2([[low[2]], [high[2]]], [nearest, farthest]).clip(np.radians(_LOWEST_DEG))
    azimuths = (around.min(), around.max()) if nearest else (0, 2 * np.pi)
    return np.array([azimuths, (up.min(), up.max())])


def _sweep(
    caster: RayCaster,
    station: np.ndarray,
    view: np.ndarray,
    scanner: Scanner,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Return, for each ray that hits: its direction, range, part, cosine of incidence, and the
    range of a neighbour across an edge, which is infinite where there is no edge."""
    step = np.radians(scanner.step_deg)
    around, up = (
        np.arange(low - rng.random() * step, high, step).astype(np.float32) for low, high in view
    )
    found = []
    for angles in np.array_split(around, max(1, len(around) * len(up) // _RAYS_AT_ONCE)):
        x, y = np.outer(np.cos(angles), np.cos(up)), np.outer(np.sin(angles), np.cos(up))
        rays = np.stack([x, y, np.broadcast_to(np.sin(up), x.shape)], axis=-1).reshape(-1, 3)
        hits = caster.cast(station, rays)
        hit = np.flatnonzero(hits.distance <= scanner.reach)
        normals, rays = hits.normal[hit], rays[hit]
        facing = np.abs(np.einsum("ij,ij->i", normals, rays)) / np.linalg.norm(normals, axis=1)
        grid = np.pad(hits.distance.reshape(x.shape), 1, mode="edge")
        ranges, behind = hits.distance[hit], np.full(len(hit), np.inf, np.float32)
        slope = 3 * ranges * step / np.maximum(facing, 0.05)
        for shifted in (grid[2:, 1:-1], grid[:-2, 1:-1], grid[1:-1, 2:], grid[1:-1, :-2]):
            beside = shifted.ravel()[hit]
            behind = np.where(
                (np.abs(beside - ranges) > _EDGE + slope) & (beside < behind), beside, behind
            )
        found.append((rays, ranges.astype(float), hits.part[hit], facing, behind))
    return [np.concatenate(column) for column in zip(*found, strict=True)]
