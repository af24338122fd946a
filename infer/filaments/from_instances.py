"""A YOLO model's instances as maps, so that they are traced and measured like the U-Net's."""

import cv2
import numpy as np

from ..instances import usual_height
from ..model import Model
from ..yolo import instances

_SEAM_SIGMA_PX = 1.2


def instance_pitch(model: Model, image: np.ndarray) -> tuple[float, float, float] | None:
    """Return the usual height in pixels, the share of the image covered, and the mean score."""
    found = instances(model, image)
    if not len(found.scores):
        return None
    return usual_height(found.ids), float((found.ids > 0).mean()), float(found.scores.mean())


def instance_maps(
    model: Model, image: np.ndarray, shape: tuple[int, ...], pitch: float
) -> np.ndarray:
    """Return (3, h, w) float32 body, seam and nozzle of `shape`, where layers are `pitch` high."""
    ids = instances(model, image, shape=shape).ids
    # Masks seldom meet exactly, and a slit between two is one seam.
    slit = np.ones((2 * round(0.15 * pitch) + 1, 1), np.uint8)
    body = cv2.morphologyEx((ids > 0).view(np.uint8), cv2.MORPH_CLOSE, slit).astype(np.float32)
    edges = np.zeros(ids.shape, np.float32)
    edges[1:] = ids[1:] != ids[:-1]
    edges[:-1] += edges[1:].copy()
    seam = np.maximum(cv2.GaussianBlur(edges, (0, 0), _SEAM_SIGMA_PX) * 1.6, body * (ids == 0))
    return np.array([body, cv2.GaussianBlur(seam.clip(0, 1), (3, 3), 0), 0 * body])
