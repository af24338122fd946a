"""Labelled renders of steel members on site."""

from collections.abc import Collection, Sequence

import numpy as np

from ...formats.datasets import Sample, renumber
from ...geometry.camera import Camera, look_along
from ...geometry.slabs import class_profile
from ..photo import develop
from ..scene import Material, Renderer, Scene, Sun
from ..truth import with_truth
from .hall import Hall, build_hall
from .recipe import DEFAULT, SteelRecipe
from .site import member_parts, site_clutter

VIEWS_PER_SCENE = 4
_PAINTS = [
    (0.25, 0.08, 0.05),
    (0.3, 0.32, 0.34),
    (0.05, 0.1, 0.25),
    (0.6, 0.6, 0.58),
    (0.06, 0.06, 0.06),
]


def member_samples(
    rng: np.random.Generator,
    count: int,
    classes: Sequence[str],
    size: int,
    render: Renderer,
    recipe: SteelRecipe = DEFAULT,
    extras: Collection[str] = (),
) -> list[Sample]:
    """Return views of one hall. Each member is an instance, and its profile is the class."""
    upright = [name for name in classes if not class_profile(name)[1]]
    column, rafter, tie = map(str, rng.choice(upright, 3))
    hall = recipe.hall
    bay, span, height, pitch = (
        x.draw(rng) for x in (hall.bay_m, hall.span_m, hall.height_m, hall.pitch_deg)
    )
    bays = int(rng.integers(round(hall.bays.low), round(hall.bays.high) + 1))
    design = build_hall(Hall(bays, bay, span, height, pitch, column, rafter, tie, False))
    paint = Material(_PAINTS[rng.integers(len(_PAINTS))], hall.roughness.draw(rng), 0.02, 0.0, 0.15)
    parts = member_parts(design, paint) + site_clutter(design, rng)
    towards = rng.normal(size=3) * (1, 1, 0) + (0, 0, rng.uniform(0.4, 2))
    sky = hall.sky.draw(rng)
    scene = Scene(parts, [Sun(towards / np.linalg.norm(towards))], (0.9 * sky, sky, 1.15 * sky))
    cameras = []
    for index in rng.integers(len(design.members), size=count):
        target = design.members[index].line(rng.uniform(0.2, 1, 1))[0]
        angle, distance = rng.uniform(0, 2 * np.pi), hall.distance_m.draw(rng)
        eye = np.append(target[:2] + distance * np.array([np.cos(angle), np.sin(angle)]), 1.7)
        cameras.append(
            Camera(
                "pinhole",
                size,
                size,
                eye,
                look_along(target - eye),
                size * hall.focal_length.draw(rng),
            )
        )
    samples = []
    for view, camera in zip(render(scene, cameras), cameras, strict=True):
        mask, ids = renumber(view.per_pixel([part.instance for part in parts]))
        names = [design.members[number - 1].section.name for number in ids]
        sample = Sample(develop(view, rng, None, recipe.photo), mask, [*map(classes.index, names)])
        samples.append(with_truth(sample, scene, camera, view, extras))
    return samples
