"""`asbuilt synth steel`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.clouds import read_cloud
from ..formats.recipes import read_recipe
from ..formats.results import Json
from ..geometry.sections import known_series
from ..geometry.slabs import class_names
from ..synth.steel.backgrounds import cut_backgrounds
from ..synth.steel.photos import VIEWS_PER_SCENE, member_samples
from ..synth.steel.recipe import DEFAULT
from ..synth.steel.sections import section_samples
from .generation import SIZES, Generator, check_extras, choose_renderer, generate_dataset


def synth_steel(
    output: Path | str,
    count: int,
    *,
    seed: int = 0,
    renderer: str = "fast",
    size: int | None = None,
    jobs: int | None = None,
    view: str | None = None,
    series: Sequence[str] | None = None,
    scan: Path | str | None = None,
    ifc: Path | str | None = None,
    units: str | None = None,
    recipe: Path | str | None = None,
    extras: Sequence[str] | str | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Json:
    """Write a dataset of `count` labelled sections, or renders of members.

    view: "sections" or "members"; by default members with Cycles, and otherwise sections.
    size: side of the images in pixels; by default 1024 for sections and 512 for members.
    series: such as ["HEA", "UB"], or ["all"]. By default HEA, HEB and IPE from 100 to 500.
    scan: a real scan, into whose slabs the sections are composited.
    ifc: that scan's model. Slabs are then cut across its members, whose own points are removed.
    recipe, extras, shard, scheduler: as for `synth_filaments`. Only renders have extras.
    """
    view = view or ("members" if renderer == "cycles" else "sections")
    if ifc and not scan:
        raise InputError("--ifc says where to cut a scan, so it needs --scan")
    chosen, wanted = read_recipe(recipe, DEFAULT), check_extras(extras)
    classes = class_names(known_series(series) if series else None)
    if view == "members" and not scan:
        size = size or 512
        make = partial(
            member_samples,
            classes=classes,
            size=size,
            render=choose_renderer(renderer, size),
            recipe=chosen,
            extras=wanted,
        )
        generator = Generator("steel-members", classes, make, VIEWS_PER_SCENE, chosen)
    elif view == "sections" and renderer == "fast":
        if wanted:
            raise InputError("--extras are for renders: give --view members")
        size = size or 1024
        if size not in SIZES:
            raise InputError(f"--size must be from {SIZES[0]} to {SIZES[-1]} px, not {size}")
        behind = _backgrounds(Path(scan), ifc, units, seed) if scan else []
        make = partial(
            section_samples, classes=classes, size=size, backgrounds=behind, recipe=chosen
        )
        generator = Generator("steel", classes, make, 8, chosen)
    else:
        raise InputError(
            '--view must be "sections" (with --renderer fast) or "members" (without --scan)'
        )
    settings = {"view": view, "renderer": renderer, "size": size, "synthetic": not scan}
    settings |= {"extras": wanted, "units": units}
    inputs = [Path(path) for path in (scan, ifc) if path]
    return generate_dataset(
        generator,
        Path(output),
        count,
        seed,
        jobs,
        settings,
        inputs,
        shard=shard,
        scheduler=scheduler,
    )


def _backgrounds(
    scan: Path, ifc: Path | str | None, units: str | None, seed: int
) -> list[np.ndarray]:
    cloud = read_cloud(scan, units).in_metres()
    if not len(cloud):
        raise InputError(f"{scan}: has no points")
    points, members = cloud.points, []
    if ifc:
        from ..formats.ifc import read_design
        from ..geometry.levelled import apply
        from ..infer.steel.placement import place_automatically

        design = read_design(Path(ifc))
        if not design.members:
            raise InputError(f"{ifc}: has no steel members")
        points, members = (
            apply(place_automatically([points], design).matrix, points),
            design.members,
        )
    return cut_backgrounds(points, members, np.random.default_rng(abs(seed)))
