"""Instances of the user's own classes, from a U-Net's maps of each class and of edges."""

import cv2
import numpy as np

from ..formats.datasets import MAX_INSTANCES
from .instances import Instances, zoomed
from .model import Model

_LEAST_PIXELS = 8


def instances(model: Model, image: np.ndarray) -> Instances:
    """Return the instances in an (h, w, 3) uint8 image, which is fitted into one window."""
    fitted = zoomed(image, model.card.scale["window_px"] / max(image.shape[:2]))
    return from_maps(model.run(fitted[None])[0][0]).resized(image.shape)


def from_maps(maps: np.ndarray) -> Instances:
    """Return the instances in (classes + 1, h, w) probabilities, of which the last is of edges."""
    from scipy import ndimage

    chances, edge = maps[:-1], maps[-1]
    body = np.minimum(chances.sum(axis=0), 1)
    inside = body > 0.5
    _, cores, sizes, _ = cv2.connectedComponentsWithStats(
        (inside & (edge < 0.5)).view(np.uint8), connectivity=4
    )
    cores[(sizes[:, cv2.CC_STAT_AREA] < _LEAST_PIXELS)[cores] | (cores > MAX_INSTANCES)] = 0
    distance, nearest = ndimage.distance_transform_edt(cores == 0, return_indices=True)  # pyright: ignore
    ids = cores[tuple(nearest)] * (inside & (distance < 6))  # Edges go to the core beside them.
    areas = np.bincount(ids.ravel()).clip(1)
    means = np.array([np.bincount(ids.ravel(), plane.ravel()) for plane in chances]) / areas
    return Instances.of(ids, means.max(axis=0)[1:], means.argmax(axis=0)[1:])
