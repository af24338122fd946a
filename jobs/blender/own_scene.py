"""A dataset of the user's own Blender scene."""

from dataclasses import dataclass, field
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
from ..generation import Generator, choose_renderer, generate_dataset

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
) -> Json:
    """Write `count` labelled Cycles renders of a .blend.

    classes: the class of each labelled object, by its name.
    cameras: the first samples are theirs, in the scene's own light. The others look at the
        labelled objects from random places, with a random sun added.
    """
    choose_renderer("cycles", size)
    names = sorted(set(classes.values()))
    try:
        things = ask_blender("open_scene", blend=blend, classes=classes)
        if not things:
            raise InputError("the labelled objects have no faces to render")
        views = _Views(things, names, [Camera.from_json(c) for c in cameras], size, samples)
        task = "filaments" if names == FILAMENT_CLASSES else "objects"
        settings = {"renderer": "cycles", "device": cycles_device(), "size": size, "scene": "own"}
        return generate_dataset(Generator(task, names, views), output, count, seed, 1, settings)
    finally:
        close_blender()


@dataclass
class _Views:
    """Makes one sample on each call. It counts them, so it must stay in one process."""

    things: list[Json]
    names: list[str]
    cameras: list[Camera]
    size: int
    samples: int
    made: int = field(default=0, init=False)

    def __call__(self, rng: np.random.Generator, count: int) -> list[Sample]:
        self.made += 1
        if self.made <= len(self.cameras):
            return [self._render(self.cameras[self.made - 1], None, rng)]
        tries = (self._render(*self._random_view(rng), rng) for _ in range(_TRIES - 1))
        seen = next((sample for sample in tries if len(sample.classes)), None)
        return [seen or self._render(*self._random_view(rng), rng)]

    def _render(self, camera: Camera, sun: Sun | None, rng: np.random.Generator) -> Sample:
        seed = rng.integers(2**31)
        view = ask_blender("render_view", camera=camera, sun=sun, samples=self.samples, seed=seed)
        mask, present = renumber(view["part"] + 1)
        classes = [self.names.index(self.things[index - 1]["class"]) for index in present]
        return Sample(read_photo(view["picture"]), mask, classes)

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
