"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import ClassVar

import numpy as np
from torch import Tensor, nn

from ..errors import InputError
from ..formats.datasets import SampleFiles

TASKS = ("filaments", "steel")  # Each is a module of this package with a `Training` class.
Batch = tuple[np.ndarray, list[np.ndarray]]  # (n, h, w, 3) uint8 RGB, and the targets.


class Task(ABC):
    """The network, the examples and the loss of one inspection."""

    channels: ClassVar[list[str]]  # Of the first output.
    outputs: ClassVar[list[str]] = ["maps"]
    scale: ClassVar[dict[str, float]]
    batch_size: ClassVar[int] = 16
    learning_rate: ClassVar[float] = 2e-3

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes

    @abstractmethod
    def network(self, pretrained: bool) -> nn.Module:
        """Return a network from (n, 3, h, w) RGB, 0 to 1, to logits: a tensor or a tuple."""

    @abstractmethod
    def batch(self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool) -> Batch:
        """Return one example of each file."""

    @abstractmethod
    def loss(self, logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        """Return the mean loss of a batch."""

    def activate(self, logits: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Return the exported model's outputs."""
        return tuple(output.sigmoid() for output in logits)


def find_task(name: str, classes: list[str]) -> Task:
    if name not in TASKS:
        raise InputError(f'--task must be one of {", ".join(TASKS)}, not "{name}"')
    return import_module(f".{name}", __package__).Training(classes)


def as_tuple(logits: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (logits,) if isinstance(logits, Tensor) else tuple(logits)
