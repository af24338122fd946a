"""How well predicted classes agree with true ones."""

from collections.abc import Sequence

import numpy as np

from ...formats.results import Json
from ...geometry.phases import AIR, CLASSES, OUTSIDE, PHASES, merge_into_paste


class Scores:
    """Adds up images. Only what a model with these `channels` has learnt is asked of it."""

    def __init__(self, channels: Sequence[str]) -> None:
        self._names = [name for name in CLASSES if name in channels]
        self._overlaps = np.zeros((len(self._names), 2), np.int64)
        self._air: list[list[int]] = []  # Found air and specimen, then the true ones.

    def add(self, truth: np.ndarray, found: np.ndarray) -> None:
        """Count one image's (h, w) uint8 classes. What is truly outside counts for no IoU."""
        truth, inside = merge_into_paste(truth, [*self._names, "outside"]), truth != OUTSIDE
        for counts, name in zip(self._overlaps, self._names, strict=True):
            wanted, given = truth == PHASES[name], (found == PHASES[name]) & inside
            counts += np.count_nonzero(wanted & given), np.count_nonzero(wanted | given)
        masks = found == AIR, found != OUTSIDE, truth == AIR, inside
        self._air.append([int(np.count_nonzero(mask)) for mask in masks])

    def summary(self) -> Json:
        """Return IoUs over all pixels, and air contents as `asbuilt micrographs` gives them."""
        counted = zip(self._names, self._overlaps.tolist(), strict=True)
        iou = {name: both / either for name, (both, either) in counted if either}
        summary = {"iou": iou, "mean_iou": sum(iou.values()) / len(iou) if iou else None}
        if "air" not in self._names or not self._air:
            return summary
        counts = np.array([*self._air, np.sum(self._air, axis=0)])
        found, true = (100 * counts[:, ::2] / counts[:, 1::2].clip(1)).T
        return summary | {
            "air_percent": float(found[-1]),
            "true_air_percent": float(true[-1]),
            "air_error_points": float(found[-1] - true[-1]),
            "mean_image_air_error_points": float(np.abs(found - true)[:-1].mean()),
        }
