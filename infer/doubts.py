"""Where a model of any task is unsure of an image."""

from dataclasses import dataclass

import numpy as np

from .instances import zoomed
from .micrographs.segmentation import learnt_classes, predict_windows
from .model import Model
from .prediction import predict_labels
from .uncertainty import Strategy

_FAINTEST = 0.05  # Of YOLO's detections. Those that it would drop are the doubtful ones.
_USUAL_LAYERS = 12  # In a photo where the model finds none.


@dataclass(frozen=True)
class Doubt:
    """score: the mean uncertainty, from 0 to 1.

    where: (h, w) uint8 over the whole image at any scale, 255 where the model is least sure.
    """

    score: float
    where: np.ndarray


def find_doubt(model: Model, image: np.ndarray, strategy: Strategy) -> Doubt:
    """Return the uncertainty of an (h, w, 3) uint8 image."""
    if model.card.task == "micrographs":
        return _in_section(model, image, strategy)
    kind = "yolo" if model.card.arch == "yolo" else model.card.task
    chances = {"yolo": _yolo, "filaments": _filaments, "steel": _steel}.get(kind, _objects)
    values = strategy(chances(model, image))
    return Doubt(float(values.mean()), _as_bytes(values))


def _in_section(model: Model, image: np.ndarray, strategy: Strategy) -> Doubt:
    """The mean is over the specimen, so that a small one does not seem well known."""
    names, shrink = learnt_classes(model), int(model.card.scale["shrink"])
    where = np.empty([-(-side // shrink) for side in image.shape[:2]], np.uint8)
    total = specimen = 0.0
    for maps, inner, area in predict_windows(model, image, shrink):
        chances = maps[: len(names), *inner]
        values = strategy(chances)
        inside = 1 - chances[-1] if names[-1] == "outside" else np.ones_like(values)
        total, specimen = total + float((values * inside).sum()), specimen + float(inside.sum())
        where[area] = _as_bytes(values)
    return Doubt(total / max(specimen, 0.01 * where.size), where)


def _filaments(model: Model, image: np.ndarray) -> np.ndarray:
    from .filaments.maps import find_pitch, predict_maps
    from .filaments.photos import brighten

    image = brighten(image)
    guess = find_pitch(model, image)
    maps = predict_maps(model, image, guess.pitch if guess else len(image) / _USUAL_LAYERS)
    return _divided(maps.seam, maps.body)


def _steel(model: Model, image: np.ndarray) -> np.ndarray:
    from ..geometry.slabs import WINDOW
    from .steel.channels import to_working_scale

    member, turned, *_ = model.run(to_working_scale(image, WINDOW)[None])[0][0]
    return _divided(1 - member, turned)


def _objects(model: Model, image: np.ndarray) -> np.ndarray:
    fitted = zoomed(image, model.card.scale["window_px"] / max(image.shape[:2]))
    classes = model.run(fitted[None])[0][0, :-1]
    classes = classes / np.maximum(classes.sum(axis=0), 1)
    return np.concatenate([classes, 1 - classes.sum(axis=0, keepdims=True)]).clip(0)


def _yolo(model: Model, image: np.ndarray) -> np.ndarray:
    """YOLO has a score for each instance, and none for a pixel."""
    ids, found = predict_labels(model, image, _FAINTEST)
    chance = np.append(0, found.scores if found else []).astype(np.float32)[ids]
    return np.stack([chance, 1 - chance])


def _divided(first: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return (3, h, w) probabilities: one class, and the rest divided in two by `share`."""
    return np.stack([first, (1 - first) * share, (1 - first) * (1 - share)])


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(values * 255).clip(0, 255).astype(np.uint8)
