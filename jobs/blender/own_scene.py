"""A dataset of the user's own Blender scene."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...formats.datasets import Sample, renumber
from ...formats.images import read_photo
from ...formats.results import Json
from ...geometry.camera import Camera, look_along
from ...synth.cycles import SAMPLES, ask_blender, close_blender, cycles_device
from ...synth.filaments.samples import CLASSES as FILAMENT_CLASSES
from ...synth.filaments.site import direction
from ...synth.scene import Sun
from ...synth.truth import add_truth
from ..generation import Generator, check_extras, choose_renderer, generate_dataset, scene_index

_TRIES = 4  # For a random view that shows something labelled.


def synth_scene(
    blend: Path,
    classes: dict[str, str],
    cameras: list[Json],
    output: Path,
    count: int,
    seed: int = 0,
    size: int = 512,
    samples: int = SAMPLES,
    extras: Sequence[str] | str | None = None,
    shard: str | None = None,
    original: Path | None = None,
) -> Json:
    """Write `count` labelled Cycles renders of a .blend.

    classes: the class of each labelled object, by its name.
    cameras: the first samples are theirs, in the scene's own light. The others look at the
        labelled objects from random places, with a random sun added.
    original: the saved file that `blend` is a copy of. No two copies have the same bytes, so
        shards and resumed runs know each other by this one.
    """
    choose_renderer("cycles", size)
    names, wanted = sorted(set(classes.values())), check_extras(extras)
    try:
        things = ask_blender("open_scene", blend=blend, classes=classes)
        if not things:
            raise InputError("the labelled objects have no faces to render")
        own = [Camera.from_json(camera) for camera in cameras]
        task = "filaments" if names == FILAMENT_CLASSES else "objects"
        generator = Generator(task, names, _Views(things, names, own, size, samples, wanted))
        layout = np.concatenate([thing["corners"] for thing in things]).round(4)
        settings = {"renderer": "cycles", "device": cycles_device(), "size": size}
        settings |= {"samples": samples, "extras": wanted, "cameras": cameras}
        settings["scene"] = hashlib.sha256(layout.tobytes()).hexdigest()[:16]
        inputs = [original or blend]
        summary = generate_dataset(generator, output, count, seed, 1, settings, inputs, shard=shard)
        return summary | {"task": task, "device": settings["device"]}
    finally:
        close_blender()


@dataclass(frozen=True)
class _Views:
    """Makes one sample on each call, in the process whose Blender has the scene open."""

    things: list[Json]
    names: list[str]
    cameras: list[Camera]
    size: int
    samples: int
    extras: tuple[str, ...]

    def __call__(self, rng: np.random.Generator, count: int) -> list[Sample]:
        if (index := scene_index(rng)) < len(self.cameras):
            return [self._render(self.cameras[index], None, rng)]
        tries = (self._render(*self._random_view(rng), rng) for _ in range(_TRIES - 1))
        seen = next((sample for sample in tries if sample.mask.any()), None)
        return [seen or self._render(*self._random_view(rng), rng)]

    def _render(self, camera: Camera, sun: Sun | None, rng: np.random.Generator) -> Sample:
        options = {"samples": self.samples, "seed": rng.integers(2**31)}
        normals = "normals" in self.extras
        view = ask_blender("render_view", camera=camera, sun=sun, normals=normals, **options)
        mask, present = renumber(view["part"] + 1)
        classes = [self.names.index(self.things[index - 1]["class"]) for index in present]
        sample = Sample(read_photo(view["picture"]), mask, classes)
        return add_truth(sample, camera, view["depth"], view["normals"], self.extras)

    def _random_view(self, rng: np.random.Generator) -> tuple[Camera, Sun]:
        """Frame anything from a few neighbours of one labelled thing to all of them."""
        corners = np.concatenate([thing["corners"] for thing in self.things])
        chosen = self.things[rng.integers(len(self.things))]["corners"]
        whole = np.linalg.norm(np.ptp(corners, axis=0))
        least = min(12 * np.ptp(chosen, axis=0).min(), np.linalg.norm(np.ptp(chosen, axis=0)))
        frame = np.exp(rng.uniform(*np.log([np.clip(least, whole / 50, whole), 1.1 * whole])))
        target = rng.uniform(chosen.min(axis=0), chosen.max(axis=0))
        target += (corners.mean(axis=0) - target) * (frame / whole) ** 2 * 0.8
        if self.cameras:  # The user has shown which side matters.
            x, y, z = -self.cameras[rng.integers(len(self.cameras))].rotation[2]
            azimuth = np.degrees(np.arctan2(x, -y)) + rng.normal(0, 20)
            elevation = np.degrees(np.arcsin(np.clip(z, -1, 1))) + rng.normal(0, 8)
        else:
            along = np.linalg.eigh(np.cov(corners[:, :2].T))[1][:, 1]
            broadside = np.degrees(np.arctan2(along[1], along[0])) + rng.choice([0, 180])
            azimuth, elevation = broadside + rng.normal(0, 35), rng.uniform(0, 35)
        towards, distance = direction(azimuth, elevation), frame * rng.uniform(1.3, 3)
        position, focal = target + towards * distance, self.size * distance / frame
        camera = Camera("pinhole", self.size, self.size, position, look_along(-towards), focal)
        light = direction(azimuth + rng.uniform(-70, 70), rng.uniform(10, 65))
        red, green, blue = (rng.uniform(0.3, 1.5) * rng.lognormal(0, 0.08, 3)).tolist()
        return camera, Sun(light, (red, green, blue), rng.uniform(0.03, 0.6))
