"""Labelled photos and projected scans of a printing scene."""

from dataclasses import replace

import numpy as np

from ...formats.datasets import Sample, renumber
from ...geometry.camera import Camera, look_along
from ...geometry.cloud import Cloud
from ...geometry.colouring import colour_view
from ...geometry.projection import project
from ..photo import develop
from ..scene import Render, Renderer
from .site import Site, direction, random_site

CLASSES = ["filament"]
VIEWS_PER_SCENE = 4
SCAN_SHARE = 0.25
_PRINT = ("filament", "nozzle")


def filament_samples(
    rng: np.random.Generator, count: int, size: int, render: Renderer
) -> list[Sample]:
    """Return `count` square samples of one random scene."""
    site = random_site(rng)
    # Each view draws on a stream of its own, so it is the same however many follow it.
    streams = rng.spawn(count)
    scanned = [stream.random() < SCAN_SHARE for stream in streams]
    cameras = [_viewpoint(site, size, *view) for view in zip(scanned, streams, strict=True)]
    views = zip(render(site.scene, cameras), cameras, scanned, streams, strict=True)
    return [
        _scan(site, picture, camera, stream) if scan else _photo(site, picture, stream)
        for picture, camera, scan, stream in views
    ]


def _viewpoint(site: Site, size: int, scan: bool, rng: np.random.Generator) -> Camera:
    """Return a camera that frames between three and twenty-five layers."""
    pitch = site.style.pitch
    widest = np.clip(3 * site.height / pitch, 8, 25)
    frame = pitch * np.exp(rng.uniform(np.log(6 if scan else 2.6), np.log(widest)))
    x, y = site.path[int(len(site.path) * rng.uniform(0.1, 0.9))]
    margin = min(0.4 * frame, site.height / 2) * rng.choice([0, 1, 1])
    target = np.array([x, y, rng.uniform(margin, site.height - margin)])
    if site.nozzle is not None and rng.random() < 0.5:
        frame = (
            frame if scan or rng.random() < 0.5 else pitch * rng.uniform(4, 8)
        )  # A nozzle camera.
        target = site.nozzle + frame * np.array([rng.uniform(-0.4, 0.2), 0, rng.uniform(-0.45, 0)])
    target[1] -= site.style.width * pitch / 2
    spread = rng.choice([0.3, 1.0])
    elevation = np.clip(rng.normal(4, 13 * spread), -15, 40)
    to_camera = direction(np.clip(rng.normal(0, 24 * spread), -50, 50), elevation)
    distance = max(frame * rng.uniform(1.2, 5), 8 * pitch)
    position = target + to_camera * distance
    position[2] = max(position[2], 0.3 * pitch)  # Not under the bed.
    roll = 0.0 if scan else rng.normal(0, 0.08 * spread)
    rotation = look_along(target - position, (np.sin(roll), 0, np.cos(roll)))
    return Camera("pinhole", size, size, position, rotation, size * distance / frame)


def _photo(site: Site, render: Render, rng: np.random.Generator) -> Sample:
    subject = render.per_pixel([part.kind in _PRINT for part in site.scene.parts]) > 0
    return _labelled(develop(render, rng, subject), site, render)


def _scan(site: Site, render: Render, scanner: Camera, rng: np.random.Generator) -> Sample:
    """Take the render's pixels for a scanner's returns, and project them as an inspection would."""
    parts, pitch = site.scene.parts, site.style.pitch
    kept = [True] * len(parts)
    if rng.random() < 0.7 and any(part.instance for part in parts):
        kept = [part.kind in _PRINT for part in parts]  # Cut out, as users do.
    share = rng.uniform(0.3, 1) ** 2
    returned = (render.per_pixel(kept) > 0) & (rng.random(render.part.shape) < share)
    if returned.sum() < 100:
        return _photo(site, render, rng)
    depth = render.depth[returned]
    noise = pitch * min(site.style.groove / 2, np.exp(rng.uniform(np.log(0.004), np.log(0.07))))
    pixels = np.argwhere(returned)[:, ::-1] + 0.5
    points = scanner.unproject(pixels, depth + rng.normal(0, noise, len(depth)))
    points += rng.normal(0, noise * rng.uniform(0, 0.7), points.shape)

    stray = rng.random(len(points)) < rng.choice([0, 0, 0.004])
    points[stray] += rng.normal(0, pitch, (stray.sum(), 3))

    distance = float(np.median(depth))
    spacing = scanner.gsd(distance) / np.sqrt(share)
    rotation = look_along(-direction(rng.normal(0, 5), 0), (rng.normal(0, 0.01), 0, 1))
    middle = scanner.position + scanner.rotation[2] * distance
    scale = rng.uniform(1.0, 1.3) / scanner.gsd(distance)
    camera = replace(
        scanner,
        lens="orthographic",
        position=middle - 5 * rotation[2],
        rotation=rotation,
        scale=scale,
    )
    view = project(points, camera, spacing)
    colouring = rng.choice(["relief", "plane", "rgb"], p=[0.8, 0.1, 0.1])
    cloud = Cloud(points, develop(render, rng)[returned] if colouring == "rgb" else None)
    part = view.to_image(render.part[returned] + 1) - 1
    return _labelled(colour_view(view, cloud, colouring), site, replace(render, part=part))


def _labelled(image: np.ndarray, site: Site, render: Render) -> Sample:
    parts = site.scene.parts
    mask, present = renumber(render.per_pixel([part.instance for part in parts]))
    nozzle = render.per_pixel([255 * (part.kind == "nozzle") for part in parts]).astype(np.uint8)
    return Sample(image, mask, [0] * len(present), {"nozzles": nozzle})
