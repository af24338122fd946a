"""Labelled renders of steel members on site."""

from collections.abc import Sequence

import numpy as np

from ...formats.datasets import Sample, renumber
from ...geometry.camera import Camera, look_along
from ...geometry.slabs import class_profile
from ..photo import develop
from ..scene import Material, Renderer, Scene, Sun
from .hall import Hall, build_hall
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
    rng: np.random.Generator, count: int, classes: Sequence[str], size: int, render: Renderer
) -> list[Sample]:
    """Return views of one hall. Each member is an instance, and its profile is the class."""
    upright = [name for name in classes if not class_profile(name)[1]]
    column, rafter, tie = map(str, rng.choice(upright, 3))
    bay, span, height, pitch = rng.uniform((4, 7, 3.5, 0), (7, 16, 7, 18))
    design = build_hall(
        Hall(int(rng.integers(1, 4)), bay, span, height, pitch, column, rafter, tie, False)
    )
    paint = Material(_PAINTS[rng.integers(len(_PAINTS))], rng.uniform(0.3, 0.8), 0.02, 0.0, 0.15)
    parts = member_parts(design, paint) + site_clutter(design, rng)
    towards = rng.normal(size=3) * (1, 1, 0) + (0, 0, rng.uniform(0.4, 2))
    sky = rng.uniform(0.25, 0.7)
    scene = Scene(parts, [Sun(towards / np.linalg.norm(towards))], (0.9 * sky, sky, 1.15 * sky))
    cameras = []
    for index in rng.integers(len(design.members), size=count):
        target = design.members[index].line(rng.uniform(0.2, 1, 1))[0]
        angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(2, 7)
        eye = np.append(target[:2] + distance * np.array([np.cos(angle), np.sin(angle)]), 1.7)
        cameras.append(
            Camera(
                "pinhole", size, size, eye, look_along(target - eye), size * rng.uniform(0.8, 1.6)
            )
        )
    samples = []
    for view in render(scene, cameras):
        mask, ids = renumber(view.per_pixel([part.instance for part in parts]))
        names = [design.members[number - 1].section.name for number in ids]
        samples.append(Sample(develop(view, rng), mask, [classes.index(name) for name in names]))
    return samples
