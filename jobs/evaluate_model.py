"""`asbuilt evaluate`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError
from ..formats.class_masks import read_classes
from ..formats.datasets import SPLITS, Dataset, SampleFiles, has_class_masks, open_dataset
from ..formats.results import Json, plain
from ..geometry.slabs import WINDOW
from ..infer import yolo
from ..infer.instances import Instances
from ..infer.model import Model
from ..infer.prediction import predict_labels
from ..infer.scoring import Scores
from ..report.dataset import read_image
from .inputs import check_positive, naming
from .predict_masks import model_for

_FAINTEST = 0.01  # mAP rewards doubtful detections too, as long as they rank low.


def evaluate(
    dataset: Path | str,
    *,
    model: Path | str | None = None,
    split: str | None = None,
    gsd: float | None = None,
) -> Json:
    """Score a model on a dataset's labels.

    model: by default the shipped one for the dataset's task.
    split: "train", "val", "test" or "all"; by default the last of these three that has images.
    gsd: millimetres that a pixel covers, for images whose scale the dataset does not hold.
    """
    check_positive("--gsd", gsd)
    if split not in (None, "all", *SPLITS):
        raise InputError(f'--split must be {", ".join(SPLITS)} or all, not "{split}"')
    opened = open_dataset(Path(dataset))
    network = model_for(opened, model)
    split = split or next(name for name in SPLITS[::-1] if opened.splits[name])
    samples = [files for name, files in opened.samples() if split in (name, "all")]
    if not samples:
        raise InputError(f"{opened.root}: has no images in {split}")
    score = _score_classes if has_class_masks(network.card.task) else _score_instances
    head = {
        "dataset": str(dataset),
        "split": split,
        "images": len(samples),
        "task": network.card.task,
    }
    head["model"] = {"file": network.path.name, "sha256": network.sha256, "arch": network.card.arch}
    return plain(head | score(network, opened, samples, gsd))


def _score_instances(
    model: Model, dataset: Dataset, samples: list[SampleFiles], gsd: float | None
) -> Json:
    task, own = model.card.task, model.card.classes
    names = dataset.classes if len(dataset.classes) > 1 or len(own) > 1 else own
    table = np.array([names.index(name) if name in names else -1 for name in own])
    if (table < 0).all():
        raise InputError(f"{model.path}: knows none of the classes of {dataset.root}")
    least = yolo.LEAST_SCORE if model.card.arch == "yolo" else 0.0
    scores = Scores(len(names), task == "filaments", least)
    for files in progress.track(samples, "Evaluating", len(samples)):
        image, (ids, classes) = read_image(task, files.image), files.instances(len(names))
        if ids.shape != image.shape[:2]:
            raise InputError(f"{files.mask}: is not the size of its image")
        with naming(files.image):
            found = predict_labels(model, image, _FAINTEST)[1]
        assert found
        scale = 1000 * WINDOW / len(ids) if task == "steel" else files.mm_per_px() or gsd
        truth = Instances(ids, np.ones(len(classes)), classes)
        scores.add(truth, replace(found, classes=table[found.classes]), scale)
    return scores.summary()


def _score_classes(
    model: Model, dataset: Dataset, samples: list[SampleFiles], gsd: float | None
) -> Json:
    from ..infer.micrographs.scores import Scores as ClassScores

    scores = ClassScores(model.card.channels)
    for files in progress.track(samples, "Evaluating", len(samples)):
        image = read_image(model.card.task, files.image)
        scores.add(read_classes(files.mask, image.shape), predict_labels(model, image)[0])
    return scores.summary()
