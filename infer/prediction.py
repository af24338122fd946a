"""Labels for one image from a model of any task and either back end."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.datasets import has_class_masks
from . import objects, yolo
from .instances import Instances, shrink_dots
from .model import Model


def open_model(path: Path | None, task: str | None = None) -> Model:
    """Return the model in a file, which must be for `task` if that is given, or the shipped one."""
    model = Model(task, path)
    if model.card.task != "steel":
        return model
    from .steel.section_yolo import open_section_model

    return open_section_model(path)


def predict_labels(
    model: Model, image: np.ndarray, least_score: float = yolo.LEAST_SCORE
) -> tuple[np.ndarray, Instances | None]:
    """Return the (h, w) mask of an (h, w, 3) uint8 image, and its instances unless it has classes.

    Their classes index `model.card.classes`. `least_score` applies to YOLO.
    """
    task = model.card.task
    if has_class_masks(task):
        from .micrographs.segmentation import segment

        return segment(model, image).labels, None
    if task == "steel" and image.shape[0] != image.shape[1]:
        raise InputError("a section's image must be square, and 1024 mm across")
    if task == "steel" and model.card.arch == "yolo":
        dots = shrink_dots(image, int(model.card.scale["window_px"]))
        found = yolo.instances(model, dots, least_score=least_score, shape=image.shape)
    elif task == "steel":
        found = _sections(model, image)
    elif model.card.arch == "yolo":
        found = yolo.instances(model, image, least_score=least_score)
    elif task == "filaments":
        from .filaments.photos import segment as segment_filaments

        ids, scores = segment_filaments(model, image)
        found = Instances.of(ids, scores, np.zeros(len(scores), int))
    else:
        found = objects.instances(model, image)
    return found.ids, found


def _sections(model: Model, image: np.ndarray) -> Instances:
    from .steel.section_model import SectionModel

    assert isinstance(model, SectionModel)
    names, ids = model.card.classes, np.zeros(image.shape[:2], np.uint16)
    detections = [found for found in model.detect(image, names) if found.name in names]
    detections.sort(key=lambda found: found.confidence)
    for number, found in enumerate(detections, 1):
        ids[found.mask] = number
    scores = np.array([found.confidence for found in detections])
    return Instances.of(ids, scores, np.array([names.index(found.name) for found in detections]))
