"""`asbuilt synth micrographs`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..formats.class_masks import read_classes
from ..formats.datasets import SampleFiles, open_dataset
from ..formats.micrographs import find_heights
from ..formats.recipes import read_recipe
from ..formats.results import Json
from ..geometry.phases import CLASSES
from ..synth.micrographs.recipe import MicrographRecipe
from ..synth.micrographs.samples import composited_samples, load_pools, simulated_samples
from ..synth.micrographs.surfaces import SURFACES
from .generation import SIZES, Generator, generate_dataset

_SIMULATED_PX, _LARGEST_COMPOSITE_PX = 512, 1024


def synth_micrographs(
    output: Path | str,
    count: int,
    *,
    source: Path | str | None = None,
    surfaces: Sequence[str] | str | None = None,
    recipe: Path | str | None = None,
    seed: int = 0,
    renderer: str = "fast",
    size: int | None = None,
    jobs: int | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Json:
    """Write a dataset of `count` labelled sections of concrete.

    source: a dataset from whose training images the samples are composited. Without it they are
        simulated.
    surfaces: those to simulate, of "untreated", "stained", "treated" and "ct". By default all.
    size: side in pixels. By default 512, or for composites that of the sources, up to 1024.
    """
    if renderer != "fast":
        raise InputError('sections are flat and drawn directly, so --renderer must be "fast"')
    if size is not None and size not in SIZES:
        raise InputError(f"--size must be from {SIZES[0]} to {SIZES[-1]} px, not {size}")
    if source is None:
        generator, settings, inputs = _simulating(surfaces, recipe, size or _SIMULATED_PX)
    elif surfaces or recipe:
        raise InputError("--surface and --recipe are for simulated sections, not for --from")
    else:
        generator, settings, inputs = _compositing(Path(source), Path(output), size)
    spreading = {"shard": shard, "scheduler": scheduler}
    try:
        return generate_dataset(
            generator, Path(output), count, seed, jobs, settings, inputs, **spreading
        )
    finally:
        load_pools.cache_clear()  # The masks may be corrected before the next call.


def _simulating(
    surfaces: Sequence[str] | str | None, recipe: Path | str | None, size: int
) -> tuple[Generator, Json, list[Path]]:
    text = surfaces if isinstance(surfaces, str) else ",".join(surfaces or ())
    words = set(text.lower().replace(",", " ").split())
    if unknown := words - set(SURFACES):
        raise InputError(f'--surface takes {", ".join(SURFACES)}, not "{min(unknown)}"')
    chosen = [name for name in SURFACES if name in words or not words]
    ranges = read_recipe(recipe, MicrographRecipe())
    make = partial(simulated_samples, size=size, surfaces=chosen, recipe=ranges)
    generator = Generator("micrographs", CLASSES, make, recipe=ranges)
    return generator, {"size": size, "surfaces": chosen}, []


def _compositing(
    source: Path, output: Path, size: int | None
) -> tuple[Generator, Json, list[Path]]:
    dataset = open_dataset(source)
    if dataset.task not in (None, "micrographs"):
        raise InputError(f"{source}: a dataset for {dataset.task}, not for micrographs")
    # Pieces of validation and test images would leak into training.
    own = tuple(SampleFiles(f.root.resolve(), f.place) for f in dataset.splits["train"])
    if not own:
        raise InputError(f"{source}: has no training images")
    if own[0].root == output.resolve():
        raise InputError(f"{output}: is the source; write the composites to a folder of their own")
    shortest = min(min(read_classes(files.mask).shape) for files in own)
    size = size or min(max(shortest, SIZES[0]), _LARGEST_COMPOSITE_PX)
    make = partial(composited_samples, size=size, sources=own)
    simulated = bool(dataset.provenance.get("synthetic"))
    settings = {"size": size, "synthetic": simulated, "composited_from": len(own)}
    inputs = [path for f in own for path in (f.image, f.mask, find_heights(f)) if path]
    return Generator("micrographs", CLASSES, make), settings, inputs
