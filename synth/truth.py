"""Depth, normals and cameras as ground truth, the same from either renderer."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..formats.datasets import Sample
from ..geometry.camera import Camera
from .raycast import RayCaster
from .scene import Render, Scene


def with_truth(
    sample: Sample, scene: Scene, camera: Camera, render: Render, wanted: Collection[str]
) -> Sample:
    """Return the sample of a render with its scale, and what is `wanted` of the rest."""
    normals = surface_normals(scene, camera) if "normals" in wanted else None
    return add_truth(sample, camera, render.depth, normals, wanted)


def add_truth(
    sample: Sample,
    camera: Camera,
    depth: np.ndarray,
    normals: np.ndarray | None,
    wanted: Collection[str],
) -> Sample:
    """Do the same from (h, w) depths in metres and (h, w, 3) normals in the world's axes."""
    extras, labelled = dict(sample.extras), depth[sample.mask > 0]
    if "depth" in wanted:
        extras["depth"] = np.where(np.isfinite(depth), depth, np.nan).astype(np.float32)
    if normals is not None:
        extras["normals"] = (normals @ camera.rotation.T).astype(np.float16)
    scale = 1000 * float(camera.gsd(np.median(labelled[::5]))) if len(labelled) else None
    shown = camera if "cameras" in wanted else None
    return replace(sample, extras=extras, camera=shown, mm_per_px=scale)


def surface_normals(scene: Scene, camera: Camera) -> np.ndarray:
    """Return (h, w, 3) unit normals of the faces, turned to the camera; 0 where there is none."""
    origins, directions = camera.rays()
    hits = RayCaster(scene.parts).cast(origins, directions)
    normals = np.where(hits.face[:, None] < 0, 0, hits.normal).astype(float)
    normals *= -np.sign((normals * directions).sum(axis=1, keepdims=True))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    return normals.reshape(camera.height, camera.width, 3)
