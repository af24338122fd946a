"""The training loop that all tasks and both back ends share."""

import ctypes
import hashlib
import math
import platform
import time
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
from .muon import Muon
from .tasks import Batch, Task, as_tuple

SCHEMA = 1  # Of the checkpoint.
_MOST_VALIDATION = 640
_VALIDATION_BATCH = 8
_GPU_LOADERS = 6  # Threads that prepare batches. On a CPU the network needs the cores.
clock = time.monotonic


class DivergedError(InputError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Source:
    """One dataset's samples, and its share of the examples. Without `val`, `train` stands in."""

    train: Sequence[SampleFiles]
    val: Sequence[SampleFiles]
    share: float = 1.0


@dataclass(frozen=True)
class Plan:
    """What is to be learnt from what.

    minutes: a limit on the time, to which the schedule is then fitted.
    device: as torch names it; by default CUDA if there is any.
    """

    sources: Sequence[Source]
    seed: int = 0
    minutes: float | None = None
    device: str | None = None


class Trainer:
    """Follows a cosine schedule. Batches depend only on the seed and the step."""

    def __init__(self, task: Task, network: nn.Module, plan: Plan) -> None:
        _speed_up_cpu()
        self.task, self.plan = task, plan
        self.device = _choose_device(plan.device)
        self.network = network.to(self.device, memory_format=torch.channels_last)  # pyright: ignore
        self.optimiser = _optimiser(task, network)
        self._precision = _mixed_precision(self.device, task)
        self._scaler = torch.GradScaler(self.device.type, enabled=self._precision == torch.float16)
        self.images = sum(len(source.train) for source in plan.sources)
        self.steps = max(self.images // task.batch_size, task.least_steps)
        self.steps = min(self.steps, task.most_steps or self.steps)
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}
        self.title = "Epoch"  # How progress begins.
        self._began = 0.0

    @property
    def best_row(self) -> dict[str, float]:
        """The epoch whose weights are `best`: the last, if no images are held out to tell."""
        if not any(source.val for source in self.plan.sources):
            return self.history[-1]
        return min(self.history, key=lambda row: row["val_loss"])

    def epochs(self) -> Iterator[dict[str, float]]:
        """Train the epochs that remain, yielding each one's losses."""
        self._began = clock() - (self.history[-1]["seconds"] if self.history else 0)
        while not self.history or not self._is_over():
            epoch = len(self.history)
            self.task.begin_epoch(self._finished(epoch * self.steps))
            row = {"epoch": epoch + 1, "loss": self._train(epoch), "val_loss": self._validate()}
            if not math.isfinite(row["loss"] + row["val_loss"]):
                raise DivergedError("training has diverged; give a lower --learning-rate")
            self.history.append(row := row | {"seconds": round(clock() - self._began, 1)})
            if self.best_row is row:
                self.best = {k: v.cpu().clone() for k, v in self.network.state_dict().items()}
            yield row

    def save(self, path: Path) -> None:
        state = {
            "schema": SCHEMA,
            "plan": self.fingerprint(),
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "history": self.history,
            "best": self.best,
            "facts": self.task.facts,
        }
        with staged_file(path) as scratch:
            torch.save(state, scratch)

    def restore(self, path: Path) -> None:
        """Go on from a checkpoint of the same data and settings; the length may differ."""
        try:
            state: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
            if same := state["plan"] == self.fingerprint():
                self.network.load_state_dict(state["network"])
                self.optimiser.load_state_dict(state["optimiser"])
                self.history, self.best = state["history"], state["best"]
                self.task.facts = state["facts"]
        except Exception as error:  # Unpickling raises many kinds of error.
            raise InputError(f"{path}: no checkpoint of this task to resume from") from error
        if not same:
            raise InputError(
                f"{path}: resume with the datasets and options that the run began with"
            )

    def fingerprint(self) -> str:
        """Return a hash of the data and settings, under which alone a run can resume."""
        task = self.task
        data = [
            (source.share, [files.place.as_posix() for files in (*source.train, *source.val)])
            for source in self.plan.sources
        ]
        settings = task.optimiser, task.learning_rate, task.momentum, task.weight_decay
        facts = data, self.plan.seed, settings, task.batch_size, task.classes, dict(task.scale)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def _finished(self, step: int) -> float:
        """Return the share of the steps or of the time that is used up, whichever is more."""
        timed = (clock() - self._began) / (60 * self.plan.minutes) if self.plan.minutes else 0
        return min(max(step / (self.task.epochs * self.steps), timed), 1.0)

    def _is_over(self) -> bool:
        stale = len(self.history) - self.best_row["epoch"]
        return self._finished(len(self.history) * self.steps) >= 1 or stale >= self.task.patience

    def _examples(self, epoch: int) -> list[list[SampleFiles]]:
        """Return each step's files, with every source in its share."""
        rng, size = np.random.default_rng([self.plan.seed, epoch]), self.task.batch_size
        shares = np.cumsum([0, *(source.share for source in self.plan.sources)])
        counts = np.diff(np.rint(shares / shares[-1] * self.steps * size).astype(int))
        files = [
            source.train[index]
            for source, count in zip(self.plan.sources, counts, strict=True)
            for index in np.resize(rng.permutation(len(source.train)), count)
        ]
        if len(counts) > 1:
            files = [files[index] for index in rng.permutation(len(files))]
        return [files[start : start + size] for start in range(0, len(files), size)]

    def _train(self, epoch: int) -> float:
        self.network.train()
        total = "" if self.plan.minutes else f" of {self.task.epochs}"
        status = f"{self.title} {epoch + 1}{total} on {self.device}"
        if self.history:
            status += f", validation loss {self.history[-1]['val_loss']:.4f}"
        losses = []
        batches = self._batches(self._examples(epoch), epoch + 1)
        for step, batch in enumerate(batches, epoch * self.steps):
            warm_up = min(max((step + 1) / 100, 10 * self._finished(step + 1)), 1)
            decay = math.cos(self._finished(step) * math.pi / 2) ** 2
            for group in self.optimiser.param_groups:
                group["lr"] = self.task.learning_rate * warm_up * decay
            loss = self._loss(batch)
            self.optimiser.zero_grad()
            self._scaler.scale(loss).backward()
            self._scaler.unscale_(self.optimiser)
            parameters = self.network.parameters()
            nn.utils.clip_grad_norm_(parameters, self.task.longest_gradient, foreach=True)
            self._scaler.step(self.optimiser)
            self._scaler.update()
            losses.append(loss.item())
            progress.report(status, finished := self._finished(step + 1))
            if finished >= 1:
                break
        return float(np.mean(losses))

    @torch.no_grad()
    def _validate(self) -> float:
        """Return the loss on held-out images, in which each source counts by its share."""
        self.network.eval()
        sources = [source for source in self.plan.sources if source.val] or self.plan.sources
        losses, size = [], _VALIDATION_BATCH
        for source in sources:
            files = source.val or source.train
            files = files[:: len(files) // _MOST_VALIDATION + 1]
            groups = [files[start : start + size] for start in range(0, len(files), size)]
            losses.append(np.mean([self._loss(batch).item() for batch in self._batches(groups, 0)]))
        return float(np.average(losses, weights=[source.share for source in sources]))

    def _batches(self, groups: Sequence[Sequence[SampleFiles]], epoch: int) -> Iterator[Batch]:
        """Yield batches, each prepared while those before are used. Epoch 0 is validation."""
        ahead = 1 if self.device.type == "cpu" else _GPU_LOADERS
        with ThreadPoolExecutor(ahead) as loader:
            coming = []
            for step, files in enumerate(groups):
                rng = np.random.default_rng([self.plan.seed, epoch, step])
                coming.append(loader.submit(self.task.batch, files, rng, epoch > 0))
                if len(coming) > ahead:
                    yield coming.pop(0).result()
            yield from (batch.result() for batch in coming)

    def _loss(self, batch: Batch) -> Tensor:
        images = torch.from_numpy(batch[0]).to(self.device).permute(0, 3, 1, 2) / 255
        targets = [torch.from_numpy(target).to(self.device) for target in batch[1]]
        with torch.autocast(self.device.type, self._precision, enabled=bool(self._precision)):
            logits = as_tuple(self.network(images))
        return self.task.loss(_as_floats(logits), targets)


def _as_floats(outputs: Any) -> Any:
    """Return a tensor, or nested ones, in full precision."""
    if isinstance(outputs, dict):
        return {name: _as_floats(value) for name, value in outputs.items()}
    return (
        outputs.float() if isinstance(outputs, Tensor) else type(outputs)(map(_as_floats, outputs))
    )


def _optimiser(task: Task, network: nn.Module) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if task.optimiser == "muon":
        return Muon(trained, task.momentum, task.weight_decay)
    if task.optimiser == "adamw":
        betas = task.momentum, 0.999
        return torch.optim.AdamW(trained, betas=betas, weight_decay=task.weight_decay, fused=True)
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": task.weight_decay},
        {"params": [p for p in trained if p.ndim <= 1]},  # Biases and norms do not decay.
    ]
    return torch.optim.SGD(groups, momentum=task.momentum, nesterov=task.momentum > 0)


def _choose_device(name: str | None) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = ["cpu", *["cuda"] * bool(gpus), *gpus]
    if name is not None and name not in known:
        raise InputError(f'--device "{name}" is not here; there is {", ".join(known)}')
    return torch.device(name or ("cuda" if gpus else "cpu"))


def _mixed_precision(device: torch.device, task: Task) -> torch.dtype | None:
    if device.type == "cpu":  # Emulated, bfloat16 would be many times slower.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.bfloat16 if native and task.mixed_on_cpu else None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def _speed_up_cpu() -> None:
    for kind in ("float32", "float64"):
        np.finfo(kind)  # Or numpy would warn later, on finding that tiny numbers count as zero.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed activations: mapping them afresh each step takes a third of the time.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
