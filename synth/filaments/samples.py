"""Labelled photos and projected scans of a printing scene."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...formats.datasets import Sample, renumber
from ...formats.images import read_photo
from ...formats.recipes import Range
from ...formats.toolpaths import Toolpath
from ...geometry.camera import Camera, look_along
from ...geometry.cloud import Cloud
from ...geometry.colouring import colour_view
from ...geometry.projection import project
from ..photo import develop
from ..scene import Render, Renderer
from ..truth import add_truth, surface_normals, with_truth
from .recipe import CameraRecipe, FilamentRecipe
from .site import DEFAULT, ONTO_BACK, Site, direction, random_site

CLASSES = ["filament"]
VIEWS_PER_SCENE = 4
_PRINT = ("filament", "nozzle")
_LEAST_SCANNED_LAYERS = 6  # Scans are never close-ups.


def filament_samples(
    rng: np.random.Generator,
    count: int,
    size: int,
    render: Renderer,
    recipe: FilamentRecipe = DEFAULT,
    toolpaths: Sequence[Toolpath] = (),
    backgrounds: Sequence[Path] = (),
    extras: Collection[str] = (),
) -> list[Sample]:
    """Return `count` square samples of one random scene."""
    site = random_site(rng, recipe, toolpaths, bare=bool(backgrounds))
    studio = _Studio(site, recipe, backgrounds, extras)
    # Each view draws on a stream of its own, so it is the same however many follow it.
    streams = rng.spawn(count)
    scanned = [stream.random() < recipe.scan.share for stream in streams]
    cameras = [
        _viewpoint(site, recipe.camera, size, *view) for view in zip(scanned, streams, strict=True)
    ]
    views = zip(render(site.scene, cameras), cameras, scanned, streams, strict=True)
    return [
        (studio.scan if scan else studio.photo)(picture, camera, stream)
        for picture, camera, scan, stream in views
    ]


def _viewpoint(
    site: Site, recipe: CameraRecipe, size: int, scan: bool, rng: np.random.Generator
) -> Camera:
    """Return a camera that faces the wall, and does not lose a low one in its frame."""
    pitch, fewest, most = site.style.pitch, recipe.layers_in_frame.low, recipe.layers_in_frame.high
    widest = float(np.clip(max(3 * site.height / pitch, 8), fewest, most))
    fewest = min(max(fewest, _LEAST_SCANNED_LAYERS * scan), widest)
    frame = pitch * Range(fewest, widest, log=True).draw(rng)
    x, y = site.path[int(len(site.path) * rng.uniform(0.1, 0.9))]
    margin = min(0.4 * frame, site.height / 2) * rng.choice([0, 1, 1])
    target = np.array([x, y, rng.uniform(margin, site.height - margin)])
    if site.nozzle is not None and rng.random() < 0.5:
        if not scan and rng.random() >= 0.5:  # A camera on the nozzle.
            frame = pitch * np.clip(rng.uniform(4, 8), fewest, most)
        target = site.nozzle + frame * np.array([rng.uniform(-0.4, 0.2), 0, rng.uniform(-0.45, 0)])
    target[1] -= site.style.width * pitch / 2
    spread = rng.choice([0.3, 1.0])
    elevation = np.clip(rng.normal(min(4, recipe.tilt_deg), recipe.tilt_deg * spread), -15, 40)
    to_camera = direction(np.clip(rng.normal(0, recipe.turn_deg * spread), -50, 50), elevation)
    distance = max(frame * recipe.distance.draw(rng), 8 * pitch)
    position = target + to_camera * distance
    if not site.lying:
        position[2] = max(position[2], 0.3 * pitch)  # Not under the bed.
    roll = 0.0 if scan else rng.normal(0, recipe.roll_rad * spread)
    rotation = look_along(target - position, (np.sin(roll), 0, np.cos(roll)))
    if site.lying:
        position, rotation = position @ ONTO_BACK, rotation @ ONTO_BACK
    return Camera("pinhole", size, size, position, rotation, size * distance / frame)


@dataclass(frozen=True)
class _Studio:
    """Turns the renders of one site into samples."""

    site: Site
    recipe: FilamentRecipe
    backgrounds: Sequence[Path]
    extras: Collection[str]

    def photo(self, render: Render, camera: Camera, rng: np.random.Generator) -> Sample:
        scene, behind = self.site.scene, None
        subject = render.per_pixel([part.kind in _PRINT for part in scene.parts]) > 0
        if self.backgrounds:
            behind = read_photo(self.backgrounds[rng.integers(len(self.backgrounds))])
        sample = self._labelled(develop(render, rng, subject, self.recipe.photo, behind), render)
        return with_truth(sample, scene, camera, render, self.extras)

    def scan(self, render: Render, scanner: Camera, rng: np.random.Generator) -> Sample:
        """Take the render's pixels for a scanner's returns, and project them as inspection does."""
        site, recipe = self.site, self.recipe.scan
        parts, pitch = site.scene.parts, site.style.pitch
        kept = [True] * len(parts)
        if rng.random() < recipe.cut_out_chance and any(part.instance for part in parts):
            kept = [part.kind in _PRINT for part in parts]
        share = recipe.density.draw(rng) ** 2
        returned = (render.per_pixel(kept) > 0) & (rng.random(render.part.shape) < share)
        if returned.sum() < 100:
            return self.photo(render, scanner, rng)
        depth = render.depth[returned]
        noise = pitch * min(site.style.groove / 2, recipe.noise.draw(rng))
        pixels = np.argwhere(returned)[:, ::-1] + 0.5
        points = scanner.unproject(pixels, depth + rng.normal(0, noise, len(depth)))
        points += rng.normal(0, noise * rng.uniform(0, 0.7), points.shape)
        stray = rng.random(len(points)) < rng.choice(recipe.strays)
        points[stray] += rng.normal(0, pitch, (stray.sum(), 3))

        distance = float(np.median(depth))
        camera = self._facing(scanner, distance, rng)
        view = project(points, camera, scanner.gsd(distance) / np.sqrt(share))
        chances = [1 - recipe.colour_chance, recipe.colour_chance / 2, recipe.colour_chance / 2]
        colouring = rng.choice(["relief", "plane", "rgb"], p=chances)
        colours = (
            develop(render, rng, None, self.recipe.photo)[returned] if colouring == "rgb" else None
        )
        part = view.to_image(render.part[returned] + 1) - 1
        sample = self._labelled(
            colour_view(view, Cloud(points, colours), colouring), replace(render, part=part)
        )
        normals = None
        if "normals" in self.extras:
            normals = view.to_image(surface_normals(site.scene, scanner)[returned])
        return add_truth(sample, camera, view.depth, normals, self.extras)

    def _facing(self, scanner: Camera, distance: float, rng: np.random.Generator) -> Camera:
        """Return an orthographic camera that faces what the scanner looks at."""
        rotation = look_along(-direction(rng.normal(0, 5), 0), (rng.normal(0, 0.01), 0, 1))
        rotation = rotation @ ONTO_BACK if self.site.lying else rotation
        position = scanner.position + scanner.rotation[2] * distance - 5 * rotation[2]
        scale = rng.uniform(1.0, 1.3) / scanner.gsd(distance)
        return replace(
            scanner, lens="orthographic", position=position, rotation=rotation, scale=scale
        )

    def _labelled(self, image: np.ndarray, render: Render) -> Sample:
        parts = self.site.scene.parts
        mask, present = renumber(render.per_pixel([part.instance for part in parts]))
        nozzle = render.per_pixel([255 * (part.kind == "nozzle") for part in parts]).astype(
            np.uint8
        )
        return Sample(image, mask, [0] * len(present), {"nozzles": nozzle})
