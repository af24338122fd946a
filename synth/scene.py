"""What a renderer is given and what it returns. Needs only numpy, so Blender can import it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..geometry.camera import Camera

Colour = tuple[float, float, float]  # Linear RGB.


@dataclass(frozen=True)
class Material:
    """A diffuse surface under a glossy coat.

    roughness: of the coat; 0.1 is wet and 0.9 dry.
    grain: size of the bumps in metres.
    bump: their root-mean-square slope.
    mottle: relative variation of brightness, in blotches about eight grains wide.
    """

    colour: Colour = (0.4, 0.4, 0.4)
    roughness: float = 0.7
    grain: float = 0.001
    bump: float = 0.0
    mottle: float = 0.0


@dataclass(frozen=True)
class Part:
    """One triangle mesh with one label.

    vertices: (n, 3) float metres, near the origin.
    faces: (m, 3) int.
    kind: what it is, such as "filament", "nozzle" or "bed".
    instance: its id among the labelled things, from 1; 0 for background.
    smooth: whether normals are interpolated across faces.
    shade: (n,) float factor on the colour at each vertex, or None.
    """

    vertices: np.ndarray
    faces: np.ndarray
    material: Material = Material()
    kind: str = "clutter"
    instance: int = 0
    smooth: bool = False
    shade: np.ndarray | None = None


@dataclass(frozen=True)
class Sun:
    """A distant light.

    direction: (3,) unit vector towards the light.
    colour: what a white matt surface facing it reflects (Blender's strength is π times this).
    softness: its angular diameter in radians.
    """

    direction: np.ndarray
    colour: Colour = (1.0, 1.0, 1.0)
    softness: float = 0.1


@dataclass(frozen=True)
class Scene:
    """Parts under suns and a uniform sky of colour `ambient`. Z is up."""

    parts: list[Part]
    suns: list[Sun] = field(default_factory=list)
    ambient: Colour = (0.2, 0.2, 0.2)


@dataclass(frozen=True)
class Render:
    """One camera's picture of a scene, row 0 at the top.

    light: (h, w, 3) float32 linear RGB, black where nothing was hit.
    part: (h, w) int32 index into `Scene.parts` at each pixel's centre, -1 for none.
    depth: (h, w) float32 metres along the camera's axis, inf for none.
    """

    light: np.ndarray
    part: np.ndarray
    depth: np.ndarray

    def per_pixel(self, values: list[int] | list[bool]) -> np.ndarray:
        """Return (h, w) int32: `values[i]` where part i shows, and 0 where none does."""
        return np.array([*values, 0], np.int32)[self.part]


Renderer = Callable[[Scene, list[Camera]], list[Render]]
