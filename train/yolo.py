"""Ultralytics' segmentation networks and losses, as a task of our training loop."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..errors import InputError
from ..formats.datasets import SampleFiles, instance_boxes
from ..geometry.slabs import WINDOW
from ..infer.model import ModelCard
from . import yolo_weights
from .export import adopt_weights
from .tasks import Batch, Task
from .windows import Windows, choose_size, surveyed

# Where a paper gives no value, Ultralytics' default stands.
_PUBLISHED: dict[str, dict[str, Any]] = {
    "filaments": {
        "name": "yolo11s-seg",
        "size": 512,
        "batch_size": 32,
        "epochs": 100,
        "optimiser": "sgd",
        "learning_rate": 0.01,
        "momentum": 0.937,
        "weight_decay": 5e-4,
    },
    "steel": {
        "name": "yolov8n-seg",
        "size": 640,
        "batch_size": 9,
        "epochs": 150,
        "patience": 100,
        "learning_rate": 9.28e-5,
        "momentum": 0.9179,
        "weight_decay": 5.15e-5,
        "fine_tuning_rate": 1.0,  # The rate was tuned for fine-tuning.
    },
}
_LARGEST_PX = {"filaments": 512, "steel": 256}
_MOSAIC_UNTIL = 0.8  # Share of the training. The rest sees whole images, as inspection does.


class Training(Task):
    """name: the network's, such as "yolo11n-seg". checkpoint: a .pt file to start from."""

    channels = ()
    outputs = ("prototypes", "detections")
    presets = ("small", "published")
    sized = True
    batch_size = 8
    least_steps = 16
    longest_gradient = 10.0
    mixed_on_cpu = True

    def __init__(
        self, task: str, classes: list[str], name: str | None, checkpoint: Path | None
    ) -> None:
        super().__init__(classes or ["filament" if task == "filaments" else "object"])
        self.task, self.checkpoint = task, checkpoint
        stored, self._weights = (
            yolo_weights.read_checkpoint(checkpoint) if checkpoint else (None, {})
        )
        self.name = name or stored

    def prepare(
        self,
        train: Sequence[SampleFiles],
        preset: str | None,
        wanted: list[str] | None,
        start: ModelCard | None,
    ) -> None:
        name, size = self.name, self.size
        if start:
            name, size = name or start.provenance["network"], size or int(start.scale["window_px"])
        if preset == "published":
            if self.task not in _PUBLISHED:
                raise InputError("--preset published is for filaments and steel")
            vars(self).update(_PUBLISHED[self.task])
        self.name = yolo_weights.network_name(name or self.name or "yolo11n-seg")
        size = choose_size(train, size or self.size, _LARGEST_PX.get(self.task, 640))
        true_scale = {"mm_per_px": 1000 * WINDOW / size} if self.task == "steel" else {}
        self.scale = {"window_px": size} | true_scale
        self._windows = Windows(self.task, len(self.classes), size)
        self._mask_ratio = mask_ratio([self._windows.load(files)[1] for files in surveyed(train)])
        self.facts |= {"network": self.name, "ultralytics": yolo_weights.VERSION}

    def network(self, pretrained: bool) -> nn.Module:
        assert self.name
        self._model, self._criterion = (
            yolo_weights.build_network(self.name, len(self.classes)),
            None,
        )
        if self.checkpoint:
            adopt_weights(self._model, self._weights, self.checkpoint)
        elif pretrained and (path := yolo_weights.pretrained_file(self.name)):
            adopt_weights(self._model, yolo_weights.read_checkpoint(path)[1], path)
        elif pretrained:
            self.facts["pretrained"] = False
        return _Network(self._model)

    def begin_epoch(self, finished: float) -> None:
        self._windows.mosaic = finished < _MOSAIC_UNTIL

    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        """The targets are (k, 6) image, class and box, and masks of ids and of classes."""
        images, rows, masks, class_masks = [], [np.empty((0, 6))], [], []
        step, size = self._mask_ratio, self._windows.size
        for index, (image, ids, classes) in enumerate(self._windows.batch(files, rng, augment)):
            for own, (y, x) in zip(classes, instance_boxes(ids), strict=True):
                box = (
                    (x.start + x.stop) / 2,
                    (y.start + y.stop) / 2,
                    x.stop - x.start,
                    y.stop - y.start,
                )
                rows.append(np.array([[index, own, *np.divide(box, size)]]))
            # A coarse cell's middle lies between two pixels; either in turn leaves no bias.
            top, left = rng.integers((step - 1) // 2, step // 2 + 1, 2)
            masks.append(ids[top::step, left::step].astype(np.int32))
            class_masks.append(np.append(0, classes).astype(np.int32)[masks[-1]])
            images.append(image)
        targets = [np.concatenate(rows, dtype=np.float32), np.stack(masks), np.stack(class_masks)]
        return np.stack(images), targets

    def loss(self, logits: Sequence[Any], targets: Sequence[Tensor]) -> Tensor:
        # It notes the network's device, so it cannot be made before training begins.
        self._criterion = self._criterion or self._model.init_criterion()
        rows, masks, class_masks = targets
        labels = {"batch_idx": rows[:, 0], "cls": rows[:, 1:2], "bboxes": rows[:, 2:]}
        total = self._criterion(logits[0], labels | {"masks": masks, "sem_masks": class_masks})[
            0
        ].sum()
        # Its loss is a sum over the batch, and SGD's published rate is meant for that.
        return total / len(masks) * (self.batch_size if self.optimiser == "sgd" else 1)

    def activate(self, logits: Sequence[Any]) -> tuple[Tensor, ...]:
        return logits[0]["proto"], logits[0]["detections"]


class _Network(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.yolo = model
        model.model[-1].dynamic = True  # Or the export would keep the anchors of one size.

    def forward(self, image: Tensor) -> tuple[dict[str, Any]]:
        outputs = self.yolo(image)
        return (outputs if self.training else outputs[1] | {"detections": outputs[0][0]},)


def mask_ratio(masks: Sequence[np.ndarray]) -> int:
    """Return the coarsest of 4, 2 and 1 px at which nine instances in ten are three cells thick."""
    thickness = [np.inf]
    for ids in masks:
        sides = [ids[1:][ids[1:] != ids[:-1]], ids[:-1][ids[1:] != ids[:-1]]]
        sides += [ids[:, 1:][ids[:, 1:] != ids[:, :-1]], ids[:, :-1][ids[:, 1:] != ids[:, :-1]]]
        areas = np.bincount(ids.ravel())
        outline = np.bincount(np.concatenate(sides), minlength=len(areas))
        thickness += (2 * areas / outline.clip(1))[1:].tolist()
    thin = np.quantile(thickness, 0.1, method="lower")
    return next((ratio for ratio in (4, 2) if thin >= 3 * ratio), 1)
