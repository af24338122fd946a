"""How well found instances agree with true ones: COCO's measures, and errors of length."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..formats.coco import coco_annotations
from ..formats.datasets import instance_boxes
from ..formats.results import Json
from .instances import Instances, agreeing


class Scores:
    """Adds up images.

    heights: whether the error is that of an instance's height, and not of its middle.
    least_score: below this, an instance counts for mAP alone.
    """

    def __init__(self, class_count: int, heights: bool, least_score: float = 0.0) -> None:
        self._class_count, self._heights, self._least_score = class_count, heights, least_score
        self._images: list[Json] = []
        self._true: list[Json] = []
        self._found: list[Json] = []
        self._errors: list[tuple[float, float]] = []  # Of each match: pixels, and mm or NaN.

    def add(self, truth: Instances, found: Instances, mm_per_px: float | None) -> None:
        """Count one image. A found class of -1 is one that the dataset does not have."""
        number = len(self._images) + 1
        self._images.append({"id": number, "height": len(truth.ids), "width": truth.ids.shape[1]})
        self._true += coco_annotations(number, truth.ids, truth.classes)
        annotations = zip(
            coco_annotations(number, found.ids, found.classes), found.scores, strict=True
        )
        self._found += [fields | {"score": float(score)} for fields, score in annotations]
        boxes = instance_boxes(truth.ids), instance_boxes(found.ids)
        for true, own in agreeing(truth.ids, found.ids):
            if truth.classes[true] != found.classes[own] or found.scores[own] < self._least_score:
                continue
            if self._heights:
                error = _height_error(truth.ids == true + 1, found.ids == own + 1)
            else:
                middles = [
                    [(s.start + s.stop) / 2 for s in box] for box in (boxes[0][true], boxes[1][own])
                ]
                error = float(np.linalg.norm(np.subtract(middles[0], middles[1])))
            self._errors.append((error, error * (mm_per_px or np.nan)))

    def summary(self) -> Json:
        """Return the measures. Precision and recall count masks with an IoU over 0.5."""
        found = sum(fields["score"] >= self._least_score for fields in self._found)
        pixels, millimetres = np.reshape(self._errors, (-1, 2)).T
        millimetres = millimetres[np.isfinite(millimetres)]
        summary = {
            "instances": len(self._true),
            "precision": len(pixels) / max(found, 1),
            "recall": len(pixels) / len(self._true) if self._true else None,
        }
        for name, kind in (("box", "bbox"), ("mask", "segm")):
            summary[f"{name}_map50"], summary[f"{name}_map50_95"] = self._average_precision(kind)
        summary["error_of"] = "height" if self._heights else "middle"
        for unit, errors in (("px", pixels), ("mm", millimetres)):
            summary[f"mean_error_{unit}"] = float(errors.mean()) if len(errors) else None
            summary[f"median_error_{unit}"] = float(np.median(errors)) if len(errors) else None
        return summary

    def _average_precision(self, kind: str) -> tuple[float | None, float | None]:
        if not self._true:
            return None, None
        with redirect_stdout(io.StringIO()):  # pycocotools prints as it goes.
            evaluator = COCOeval(self._indexed(self._true), self._indexed(self._found), kind)  # pyright: ignore
            evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e12]], ["all"]
            evaluator.params.maxDets = [100]
            evaluator.evaluate()
            evaluator.accumulate()
        precision = evaluator.eval["precision"][..., 0, 0]  # By IoU, recall and class.
        precision = precision[..., precision[0, 0] >= 0]  # Classes that never occur are -1.
        return float(precision[0].mean()), float(precision.mean())

    def _indexed(self, annotations: Sequence[Json]) -> COCO:
        coco: Any = COCO()
        coco.dataset = {
            "images": self._images,
            "categories": [{"id": index + 1} for index in range(self._class_count)],
            "annotations": [fields | {"id": n} for n, fields in enumerate(annotations, 1)],
        }
        coco.createIndex()
        return coco


def _height_error(true: np.ndarray, found: np.ndarray) -> float:
    """Return the difference in pixels of two masks' heights, in the columns that have both.

    Each is the mean of the middle half, since a median of whole pixels is too coarse.
    """
    heights = np.array([true.sum(axis=0), found.sum(axis=0)])
    heights = np.sort(heights[:, heights.all(axis=0)], axis=1)
    quarter = heights.shape[1] // 4
    return float(np.ptp(heights[:, quarter : heights.shape[1] - quarter].mean(axis=1)))
