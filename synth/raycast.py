"""Casting rays at the parts of a scene, with Embree."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ..errors import require
from .scene import Part


@dataclass(frozen=True)
class Hits:
    """Where n rays end.

    distance: (n,) float32 in lengths of each ray's direction, inf for a miss.
    part: (n,) int32 index of the part, -1 for a miss.
    face: (n,) int32 row of `RayCaster.faces`, -1 for a miss.
    u, v: (n,) float32 weights of the face's second and third vertex.
    normal: (n, 3) float32 normal of the face, of any length and sign.
    """

    distance: np.ndarray
    part: np.ndarray
    face: np.ndarray
    u: np.ndarray
    v: np.ndarray
    normal: np.ndarray


class RayCaster:
    """Parts joined into one mesh. Building it costs more than an image's rays, so reuse it."""

    def __init__(self, parts: Sequence[Part]) -> None:
        require("embreex", "synth")
        meshes, scenes = (
            import_module(f"embreex.{n}") for n in ("mesh_construction", "rtcore_scene")
        )
        starts = np.cumsum([0] + [len(part.vertices) for part in parts])
        self.vertices = np.concatenate([part.vertices for part in parts], dtype=np.float32)
        self.faces = np.concatenate(
            [part.faces + start for part, start in zip(parts, starts, strict=False)]
        ).astype(np.int32)
        owners = np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts])
        self._part_of_face = np.append(owners, -1).astype(np.int32)
        self._scene = scenes.EmbreeScene()
        meshes.TriangleMesh(self._scene, self.vertices, self.faces)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        """Return the first hit of each ray; origins and directions are (n, 3) or (3,)."""
        found = self._scene.run(*_as_rays(origins, directions), output=1)
        face = found["primID"]
        distance = np.where(face < 0, np.float32(np.inf), found["tfar"])
        return Hits(distance, self._part_of_face[face], face, found["u"], found["v"], found["Ng"])

    def blocked(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return (n,) bool: whether each ray hits anything."""
        return self._scene.run(*_as_rays(origins, directions), query="OCCLUDED") >= 0


def _as_rays(origins: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    return [np.ascontiguousarray(a, np.float32) for a in np.broadcast_arrays(origins, directions)]
