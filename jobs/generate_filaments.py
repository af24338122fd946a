"""`asbuilt synth filaments`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..formats.images import IMAGE_SUFFIXES
from ..formats.recipes import read_recipe
from ..formats.results import Json
from ..formats.toolpaths import TOOLPATH_SUFFIXES, Toolpath, read_toolpath
from ..geometry.polylines import length
from ..synth.filaments.recipe import FilamentRecipe
from ..synth.filaments.samples import CLASSES, VIEWS_PER_SCENE, filament_samples
from ..synth.photo import PhotoRecipe
from .generation import Generator, check_extras, choose_renderer, generate_dataset
from .inputs import Paths, list_files

_LONGEST_LAYER = 200_000  # In layer heights: a kilometre of 5 mm beads.


def synth_filaments(
    output: Path | str,
    count: int,
    *,
    seed: int = 0,
    renderer: str = "fast",
    size: int = 512,
    recipe: Path | str | None = None,
    toolpaths: Paths | None = None,
    backgrounds: Paths | None = None,
    extras: Sequence[str] | str | None = None,
    jobs: int | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Json:
    """Write a dataset of `count` labelled photos and projected scans of printed walls.

    renderer: "fast" or "cycles".
    size: side of the square images in pixels.
    recipe: a TOML file, or "extrusion", "shotcrete", "clay" or "top".
    toolpaths: G-code or CSV polylines to print, in place of random walls.
    backgrounds: photos, or folders of them, to show behind the walls.
    extras: any of "depth", "normals" and "cameras".
    jobs: worker processes; by default one for each core, or one with Cycles, which uses them all.
    shard: "i/n" makes the i-th of n parts of the set.
    scheduler: the address of a Dask scheduler, whose workers then make the samples.
    """
    render, default = choose_renderer(renderer, size), FilamentRecipe()
    if renderer == "cycles":
        default = replace(default, photo=PhotoRecipe(depth_of_field_chance=0.4))
    chosen, wanted = read_recipe(recipe, default), check_extras(extras)
    plans = list_files(toolpaths, TOOLPATH_SUFFIXES) if toolpaths else []
    photos = (
        [path.resolve() for path in list_files(backgrounds, IMAGE_SUFFIXES)] if backgrounds else []
    )
    make = partial(
        filament_samples,
        size=size,
        render=render,
        recipe=chosen,
        toolpaths=[_printable(path) for path in plans],
        backgrounds=photos,
        extras=wanted,
    )
    settings: Json = {"renderer": renderer, "size": size, "extras": wanted, "synthetic": not photos}
    settings |= {"toolpaths": [path.name for path in plans], "backgrounds": len(photos)}
    generator = Generator("filaments", CLASSES, make, VIEWS_PER_SCENE, chosen)
    return generate_dataset(
        generator,
        Path(output),
        count,
        seed,
        jobs,
        settings,
        plans + photos,
        shard=shard,
        scheduler=scheduler,
    )


def _printable(path: Path) -> Toolpath:
    toolpath = read_toolpath(path)
    lengths = [sum(map(length, layer.paths)) for layer in toolpath.layers]
    if not any(lengths):
        raise InputError(f"{path}: has only heights; a wall needs x, y and z along its path")
    if not toolpath.pitch > 0:
        raise InputError(f"{path}: has one layer at height 0, so its layer height is unknown")
    if max(lengths) > _LONGEST_LAYER * toolpath.pitch:
        raise InputError(f"{path}: a layer is {max(lengths):,.0f} m long; are its units right?")
    return toolpath
