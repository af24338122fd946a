"""Simple meshes, each as (n, 3) vertices and (m, 3) faces. Needs only numpy."""

import numpy as np
from numpy.typing import ArrayLike

Mesh = tuple[np.ndarray, np.ndarray]


def tube(rings: np.ndarray, closed: bool = False) -> Mesh:
    """Join (n, m, 3) rings of m points into a tube; `closed` joins the last to the first."""
    count, size = rings.shape[:2]
    here = np.arange(count * size).reshape(count, size)
    ahead = np.roll(here, -1, axis=0)
    if not closed:
        here, ahead = here[:-1], ahead[:-1]
    beside, diagonal = np.roll(here, -1, axis=1), np.roll(ahead, -1, axis=1)
    faces = np.stack([here, beside, ahead, beside, diagonal, ahead], axis=-1)
    return rings.reshape(-1, 3), faces.reshape(-1, 3)


def lathe(base: ArrayLike, radii: ArrayLike, heights: ArrayLike, sides: int = 24) -> Mesh:
    """Return a solid turned about the vertical through `base`, with a radius at each height."""
    radii, heights = np.pad(radii, 1), np.pad(heights, 1, mode="edge")
    angle = (np.arange(sides) + 0.5) * (2 * np.pi / sides)
    x, y = np.outer(radii, np.cos(angle)), np.outer(radii, np.sin(angle))
    return tube(np.stack([x, y, np.broadcast_to(heights[:, None], x.shape)], axis=-1) + base)


def box(low: ArrayLike, high: ArrayLike) -> Mesh:
    """Return the box between two opposite corners."""
    vertices, faces = lathe((0.5, 0.5, 0.0), [0.5**0.5] * 2, [0.0, 1.0], sides=4)
    return vertices * np.subtract(high, low) + low, faces
