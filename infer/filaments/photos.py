"""Filaments in a photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..model import Model
from .heights import Filament, Status, heights_across, inscribed_heights, judge
from .maps import Maps, find_pitch, predict_maps
from .tracing import Band, Edge, paint_labels, trace_bands


@dataclass(frozen=True)
class Picture:
    """An (h, w, 3) uint8 image and its (h, w) uint16 filament ids."""

    image: np.ndarray
    labels: np.ndarray


def trace_image(model: Model, image: np.ndarray) -> tuple[list[Band], Maps] | None:
    """Return the filaments of an (h, w, 3) uint8 image and their maps, or None if it has none."""
    pitch = find_pitch(model, image)
    if pitch is None:
        return None
    maps = predict_maps(model, image, pitch)
    bands = trace_bands(maps)
    return (bands, maps) if bands else None


def inspect_photo(model: Model, photo: np.ndarray) -> tuple[list[Filament], Picture]:
    """Return the filaments of an (h, w, 3) uint8 photo, lowest first, in pixels."""
    traced = trace_image(model, _brighten(photo))
    if traced is None:
        return [], Picture(photo, np.zeros(photo.shape[:2], np.uint16))
    bands, maps = traced
    heights = [heights_across(band, maps) for band in bands]
    filaments = []
    for band, height, inscribed in zip(bands, heights, inscribed_heights(bands, maps), strict=True):
        status = judge(band, height, maps)
        if status == Status.MEASURED and _shows_top_face(band, bands):
            status = Status.TOP_FACE
        centre = np.column_stack([band.x + 0.5, band.middle]) / maps.zoom
        filaments.append(Filament.of(centre, centre[:, 0], height, inscribed, status))
    return filaments, Picture(photo, paint_labels(bands, maps.zoom, photo.shape[:2]))


def _shows_top_face(band: Band, bands: list[Band]) -> bool:
    """Return whether a topmost band is so much higher than those below that its top must show."""
    if (band.edges[0] == Edge.SEAM).mean() > 0.3:
        return False
    below = [other.thickness[(other.edges == Edge.SEAM).all(axis=0)] for other in bands]
    usual = np.concatenate(below)
    return len(usual) > 0 and bool(np.median(band.thickness) > 1.2 * np.median(usual))


def _brighten(photo: np.ndarray) -> np.ndarray:
    """Lift an underexposed photo to the brightness that the model was taught."""
    step = max(len(photo) // 64, 1)
    gain = 170 / max(float(np.quantile(photo[::step, ::step], 0.995)), 20)
    return cv2.convertScaleAbs(photo, alpha=gain) if gain > 1 else photo
