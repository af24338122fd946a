"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module

import numpy as np
from torch import Tensor, nn

from ..errors import InputError
from ..formats.datasets import SampleFiles
from ..infer.model import ModelCard

# Each is a module of this package with a `Training` class.
TASKS = ("filaments", "steel", "micrographs", "objects")
Batch = tuple[np.ndarray, list[np.ndarray]]  # (n, h, w, 3) uint8 RGB, and the targets.


class Task(ABC):
    """The network, the examples and the loss of one inspection, and its default settings."""

    channels: Sequence[str]  # Of the first output.
    outputs: Sequence[str] = ("maps",)
    scale: Mapping[str, float]
    presets: tuple[str, ...] = ()
    default_init: str | None = None  # For the first preset.
    sized: bool = False  # Whether the user may choose the side of its windows, as `size`.
    size: int | None = None

    epochs: int = 20
    least_steps: int = 8  # In an epoch: a few images are seen several times, differently cropped.
    most_steps: int | None = None
    patience: int = 15  # Epochs without a better validation loss after which training stops.
    batch_size: int = 16
    optimiser: str = "adamw"  # Or "sgd" or "muon".
    learning_rate: float = 2e-3
    fine_tuning_rate: float = 0.3  # Of the learning rate, so that a trained start is not forgotten.
    momentum: float = 0.9
    weight_decay: float = 0.02
    longest_gradient: float = 5.0
    mixed_on_cpu: bool = False  # Whether its layers are wide enough to gain from bfloat16.

    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.facts: dict[str, object] = {}  # What else the model's provenance is to record.

    def prepare(  # noqa: B027
        self,
        train: Sequence[SampleFiles],
        preset: str | None,
        wanted: list[str] | None,
        start: ModelCard | None,
    ) -> None:
        """Fit the attributes to the data, the preset, the `wanted` classes and the start."""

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

    def begin_epoch(self, finished: float) -> None:  # noqa: B027
        """Learn what share of the training is `finished`, from 0 to 1."""


def check_task(name: str) -> None:
    if name not in TASKS:
        raise InputError(f'--task must be one of {", ".join(TASKS)}, not "{name}"')


def find_task(name: str, classes: list[str]) -> Task:
    """Return the U-Net's task."""
    check_task(name)
    return import_module(f".{name}", __package__).Training(classes)


def as_tuple(logits: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (logits,) if isinstance(logits, Tensor) else tuple(logits)
