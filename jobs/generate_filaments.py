"""`asbuilt synth filaments`."""

from functools import partial
from pathlib import Path

from ..formats.results import Json
from ..synth.filaments.samples import CLASSES, VIEWS_PER_SCENE, filament_samples
from .generation import Generator, choose_renderer, generate_dataset


def synth_filaments(
    output: Path | str,
    count: int,
    *,
    seed: int = 0,
    renderer: str = "fast",
    size: int = 512,
    jobs: int | None = None,
) -> Json:
    """Write a dataset of `count` labelled photos and projected scans of printed walls.

    renderer: "fast" or "cycles".
    size: side of the square images in pixels.
    jobs: worker processes; by default one for each core, or one with Cycles, which uses them all.
    """
    make = partial(filament_samples, size=size, render=choose_renderer(renderer, size))
    generator = Generator("filaments", CLASSES, make, VIEWS_PER_SCENE)
    jobs = 1 if jobs is None and renderer == "cycles" else jobs
    settings = {"renderer": renderer, "size": size}
    return generate_dataset(generator, Path(output), count, seed, jobs, settings)
