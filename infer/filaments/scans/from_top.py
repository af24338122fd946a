"""Beads that lie side by side, in a cloud seen from above."""

from dataclasses import replace

import numpy as np

from ....geometry.cloud import Cloud
from ....geometry.colouring import colour_view
from ....geometry.placement import place_cameras
from ....geometry.projection import project
from ...model import Model
from ..photos import inspect_photo
from ..scale import Scale
from ..summary import Picture, ViewFindings
from .faces import values_at


def inspect_from_top(
    model: Model, cloud: Cloud, spacing: float, gsd: float
) -> tuple[ViewFindings, np.ndarray]:
    """Return the beads of a cloud in metres with Z up, and (n,) int32 the id of every point."""
    camera = place_cameras(cloud, gsd, "top", "orthographic")["top"]
    view = project(cloud.points, camera, spacing)
    image = colour_view(view, cloud, "relief")
    found = inspect_photo(model, image, Scale(1000 * gsd), from_top=True, flat=True)
    depth = np.nan_to_num(view.depth, nan=float(np.nanmedian(view.depth)))

    def lifted(pixels: np.ndarray) -> np.ndarray:
        return camera.unproject(pixels, values_at(depth, pixels))

    findings = ViewFindings(
        [replace(filament, centre=lifted(filament.centre)) for filament in found.filaments],
        [replace(defect, line=lifted(defect.line)) for defect in found.defects],
        Picture.of(image, found.labels),
    )
    return findings, view.to_points(found.labels).astype(np.int32)
