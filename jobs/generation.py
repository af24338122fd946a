"""The loop that every `synth` command shares: random scenes in, a dataset out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError, require
from ..formats.datasets import SPLITS, Sample, split_of, write_manifest, write_sample
from ..formats.output import staged_folder
from ..formats.results import Json
from ..synth.scene import Renderer
from .pool import core_count, map_in_processes

MAX_SAMPLES = 10_000_000
SIZES = range(32, 4097)
_SAMPLES_PER_WORKER = 16  # Fewer do not repay the start of a process.


@dataclass(frozen=True)
class Generator:
    """A source of samples.

    make: returns so many samples of one random scene. It must pickle, as a module's function or a
        `partial` of one does.
    views: the most samples that one scene gives. They all go into the same split.
    """

    task: str
    classes: Sequence[str]
    make: Callable[[np.random.Generator, int], list[Sample]]
    views: int = 1


def choose_renderer(name: str, size: int) -> Renderer:
    """Return the "fast" or "cycles" renderer, after checking that it can make `size` px images."""
    if size not in SIZES:
        raise InputError(f"--size must be from {SIZES[0]} to {SIZES[-1]} px, not {size}")
    if name == "fast":
        require("embreex", "synth")
        from ..synth.fast import render_fast

        return render_fast
    if name == "cycles":
        from ..synth.cycles import render_cycles

        return render_cycles
    raise InputError(f'--renderer must be "fast" or "cycles", not "{name}"')


def generate_dataset(
    generator: Generator,
    output: Path,
    count: int,
    seed: int,
    jobs: int | None,
    settings: Json,
    inputs: Iterable[Path] = (),
) -> Json:
    """Write `count` samples, and return the number in each split.

    A sample depends only on the settings, the seed and its index, not on the number of `jobs`.
    """
    if not 1 <= count <= MAX_SAMPLES:
        raise InputError(f"-n must be from 1 to {MAX_SAMPLES:,}, not {count}")
    if seed < 0 or (jobs is not None and jobs < 1):
        raise InputError("--seed cannot be negative, and --jobs must be at least 1")
    scenes = list(enumerate(_share_out(count, generator.views)))
    workers = jobs or min(core_count(), count // _SAMPLES_PER_WORKER)
    sizes: Counter[str] = Counter()
    with staged_folder(output, inputs) as folder:
        work = partial(_write_scene, generator, folder, seed)
        for split, written in progress.track(
            map_in_processes(work, scenes, workers), "Generating samples", len(scenes)
        ):
            sizes[split] += written
        provenance = {"synthetic": True, "count": count, "seed": seed} | settings
        write_manifest(folder, generator.task, generator.classes, provenance)
    return {"dataset": str(output)} | {split: sizes[split] for split in SPLITS}


def _share_out(count: int, views: int) -> list[int]:
    """Return each scene's number of samples. The first ten give one, to fill every split early."""
    single = min(count, 10)
    whole, rest = divmod(count - single, views)
    return [1] * single + [views] * whole + [rest] * (rest > 0)


def _write_scene(
    generator: Generator, folder: Path, seed: int, scene: tuple[int, int]
) -> tuple[str, int]:
    index, count = scene
    split = split_of(index)
    for view, sample in enumerate(generator.make(np.random.default_rng([seed, index]), count)):
        write_sample(folder, split, f"{index:06d}-{view}", sample)
    return split, count
