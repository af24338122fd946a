"""The training loop that all tasks share."""

import ctypes
import math
import platform
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import progress
from ..errors import InputError
from ..formats.datasets import SampleFiles
from ..formats.output import staged_file
from .tasks import Batch, Task, as_tuple

_LEAST_STEPS = 8  # In an epoch: a handful of images is seen several times, differently cropped.
_MOST_VALIDATION = 640


@dataclass(frozen=True)
class Plan:
    """What is to be learnt from what. A run resumes only under the same plan."""

    train: Sequence[SampleFiles]
    val: Sequence[SampleFiles]
    epochs: int
    seed: int
    learning_rate: float

    def fingerprint(self) -> list[float]:
        return [len(self.train), len(self.val), self.epochs, self.seed, self.learning_rate]


class Trainer:
    """AdamW under a cosine schedule. Batches depend only on the seed and the step."""

    def __init__(self, task: Task, network: nn.Module, plan: Plan) -> None:
        _speed_up_cpu()
        self.task, self.plan = task, plan
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = network.to(self.device, memory_format=torch.channels_last)  # pyright: ignore
        self.optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
        self.steps = max(len(plan.train) // task.batch_size, _LEAST_STEPS)
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}

    def epochs(self) -> Iterator[dict[str, float]]:
        """Train the epochs that remain, yielding each one's losses."""
        for epoch in range(len(self.history), self.plan.epochs):
            row = {"epoch": epoch + 1, "loss": self._train(epoch), "val_loss": self._validate()}
            if all(row["val_loss"] < earlier["val_loss"] for earlier in self.history):
                self.best = {k: v.cpu().clone() for k, v in self.network.state_dict().items()}
            self.history.append(row)
            yield row

    def save(self, path: Path) -> None:
        state = {
            "plan": self.plan.fingerprint(),
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "history": self.history,
            "best": self.best,
        }
        with staged_file(path) as scratch:
            torch.save(state, scratch)

    def restore(self, path: Path) -> None:
        try:
            state: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
            self.network.load_state_dict(state["network"])
            self.optimiser.load_state_dict(state["optimiser"])
        except Exception as error:  # Unpickling raises many kinds of error.
            raise InputError(f"{path}: no checkpoint of this task to resume from") from error
        if state["plan"] != self.plan.fingerprint():
            raise InputError(
                f"{path}: resume with the datasets and options that the run began with"
            )
        self.history, self.best = state["history"], state["best"]

    def _train(self, epoch: int) -> float:
        self.network.train()
        plan, total = self.plan, self.plan.epochs * self.steps
        order = np.random.default_rng([plan.seed, epoch]).permutation(len(plan.train))
        groups = np.resize(order, (self.steps, self.task.batch_size))
        files = [[plan.train[i] for i in group] for group in groups]
        status = f"Epoch {epoch + 1} of {plan.epochs} on {self.device}"
        if self.history:
            status += f", validation loss {self.history[-1]['val_loss']:.4f}"
        losses = []
        for step, batch in enumerate(self._batches(files, epoch + 1), epoch * self.steps):
            warm_up = min(1, (step + 1) / min(100, 0.1 * total))
            for group in self.optimiser.param_groups:
                group["lr"] = (
                    plan.learning_rate * warm_up * math.cos(step / total * math.pi / 2) ** 2
                )
            loss = self._loss(batch)
            self.optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 5.0, foreach=True)
            self.optimiser.step()
            losses.append(loss.item())
            progress.report(status, (step + 1) / total)
        return float(np.mean(losses))

    @torch.no_grad()
    def _validate(self) -> float:
        self.network.eval()
        files, size = self.plan.val[:: len(self.plan.val) // _MOST_VALIDATION + 1], 8
        groups = [files[start : start + size] for start in range(0, len(files), size)]
        return float(np.mean([self._loss(batch).item() for batch in self._batches(groups, 0)]))

    def _batches(self, groups: Sequence[Sequence[SampleFiles]], epoch: int) -> Iterator[Batch]:
        """Yield batches, each prepared while the one before is used. Epoch 0 is validation."""
        with ThreadPoolExecutor(1) as loader:
            ready = None
            for step, files in enumerate(groups):
                rng = np.random.default_rng([self.plan.seed, epoch, step])
                coming = loader.submit(self.task.batch, files, rng, epoch > 0)
                if ready:
                    yield ready.result()
                ready = coming
            if ready:
                yield ready.result()

    def _loss(self, batch: Batch) -> Tensor:
        images = torch.from_numpy(batch[0]).to(self.device).permute(0, 3, 1, 2) / 255
        targets = [torch.from_numpy(target).to(self.device) for target in batch[1]]
        mixed = self.device == "cuda" and torch.cuda.is_bf16_supported()
        with torch.autocast(self.device, torch.bfloat16, enabled=mixed):
            logits = as_tuple(self.network(images))
        return self.task.loss([output.float() for output in logits], targets)


def _speed_up_cpu() -> None:
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed activations: mapping them afresh each step takes a third of the time.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
