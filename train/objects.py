"""Training a U-Net on the user's own classes."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..formats.datasets import SampleFiles
from ..infer.model import ModelCard
from .tasks import Batch, Task
from .unet import UNet
from .windows import Windows, choose_size

_LARGEST_PX = 384


class Training(Task):
    """One map for each class, and one of the edges that part touching instances."""

    sized = True
    batch_size = 8
    least_steps = 24
    learning_rate = 4e-3

    def prepare(
        self,
        train: Sequence[SampleFiles],
        preset: str | None,
        wanted: list[str] | None,
        start: ModelCard | None,
    ) -> None:
        size = self.size or (start and int(start.scale.get("window_px", 0))) or None
        size = choose_size(train, size, _LARGEST_PX)
        self.classes = self.classes or ["object"]
        self.channels, self.scale = [*self.classes, "edge"], {"window_px": size}
        self._windows = Windows("objects", len(self.classes), size, mosaic=False)

    def network(self, pretrained: bool) -> nn.Module:
        return UNet(len(self.channels), pretrained)

    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        images, labels, edges = [], [], []
        kernel = np.ones((3, 3), np.uint8)
        for image, ids, classes in self._windows.batch(files, rng, augment):
            images.append(image)
            labels.append(np.append(0, classes + 1).astype(np.int64)[ids])
            # Only where two instances meet, so that a thin one keeps its core.
            lowest = cv2.erode(ids - np.uint16(1), kernel)  # The background wraps to the top.
            edges.append((ids > 0) & (cv2.dilate(ids, kernel) - np.uint16(1) != lowest))
        return np.stack(images), [np.stack(labels), np.stack(edges).astype(np.float32)]

    def loss(self, logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        labels, edges = targets
        found = logits[0][:, -1].sigmoid()
        overlap = (2 * (found * edges).sum() + 1) / (found.square().sum() + edges.sum() + 1)
        edge_loss = functional.binary_cross_entropy_with_logits(logits[0][:, -1], edges)
        return (
            functional.cross_entropy(_with_background(logits[0]), labels)
            + edge_loss
            + (1 - overlap) / 2
        )

    def activate(self, logits: Sequence[Tensor]) -> tuple[Tensor, ...]:
        chances = _with_background(logits[0]).softmax(1)[:, 1:]
        return (torch.cat([chances, logits[0][:, -1:].sigmoid()], dim=1),)


def _with_background(logits: Tensor) -> Tensor:
    """Return the classes' logits, after one of 0 for the background."""
    return torch.cat([torch.zeros_like(logits[:, :1]), logits[:, :-1]], dim=1)
