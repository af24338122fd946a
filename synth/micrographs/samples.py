"""Simulated and composited sections as samples of a dataset."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...errors import InputError
from ...formats.class_masks import read_classes
from ...formats.datasets import Sample, SampleFiles
from ...formats.micrographs import find_heights, read_heights, read_micrograph
from .compositing import Cutting, Pools
from .packing import cut_section, random_mix, trim_specimen
from .recipe import MicrographRecipe
from .surfaces import photograph

_PLANE, _STEPS_PER_PX = 32768, 64  # How heights are stored in 16 bits.


def simulated_samples(
    rng: np.random.Generator,
    count: int,
    size: int,
    surfaces: Sequence[str],
    recipe: MicrographRecipe,
) -> list[Sample]:
    """Return `count` sections of `size` px, each of a random mix and one of the `surfaces`."""
    samples = []
    for _ in range(count):
        surface = surfaces[rng.integers(len(surfaces))]
        section = cut_section(random_mix(recipe, rng), size, rng)
        if rng.random() < (0.5 if surface == "ct" else 0.15):
            trim_specimen(section, rng)
        image, height = photograph(section, surface, rng)
        samples.append(_sample(image, section.labels, height, _STEPS_PER_PX))
    return samples


def composited_samples(
    rng: np.random.Generator, count: int, size: int, sources: tuple[SampleFiles, ...]
) -> list[Sample]:
    """Return `count` sections of `size` px, mixed from the parts of `sources`."""
    pools, deepest = load_pools(sources)
    mixes = [pools.mix(size, rng) for _ in range(count)]
    steps = (_PLANE - 1) / (deepest or 1)
    return [
        _sample(mix.image, mix.labels, None if np.isnan(mix.height).any() else mix.height, steps)
        for mix in mixes
    ]


@lru_cache(maxsize=1)
def load_pools(sources: tuple[SampleFiles, ...]) -> tuple[Pools, float]:
    """Return the pools, cut once in each process, and the largest height in them."""
    cuttings, deepest = [], 0.0
    for files in sources:
        image = read_micrograph(files.image)
        height = np.broadcast_to(np.float32(np.nan), image.shape[:2])
        if path := find_heights(files):
            height = read_heights(path, image.shape)
            deepest = max(deepest, float(np.nanmax(np.abs(height))))
        cuttings.append(Cutting(image, read_classes(files.mask, image.shape), height))
    pools = Pools(cuttings)
    if pools.is_empty():
        raise InputError(f"{sources[0].root}: its masks have no grain or whole void in paste")
    return pools, deepest


def _sample(
    image: np.ndarray, labels: np.ndarray, height: np.ndarray | None, steps: float
) -> Sample:
    if height is None:
        return Sample(image, labels, None)
    stored = np.rint(_PLANE + steps * height).clip(0, 2 * _PLANE - 1).astype(np.uint16)
    return Sample(image, labels, None, {"heights": stored})
