"""Setting up one run of training, for `train` and `tune`."""

import hashlib
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import progress
from ..errors import InputError, require
from ..formats.datasets import Dataset, SampleFiles, has_class_masks, open_dataset
from ..formats.output import staged_file
from ..formats.results import Json, plain, version
from ..infer.model import Model, ModelCard
from .inputs import Paths, check_positive

if TYPE_CHECKING:
    from ..train.tasks import Task

SHIPPED, SCRATCH = "shipped", ("scratch", "none")
_LEAST_TO_HOLD_OUT = 10  # Of fewer labelled images, none can be spared.
# The task's attribute that each option sets.
_SETTINGS = {
    "epochs": "epochs",
    "steps": "least_steps",
    "patience": "patience",
    "batch": "batch_size",
    "learning_rate": "learning_rate",
    "momentum": "momentum",
    "weight_decay": "weight_decay",
}


@dataclass(frozen=True)
class Options:
    """See `jobs.train`. None leaves the choice to the task and its preset."""

    task: str | None = None
    arch: str | None = None
    init: Path | str | None = None
    preset: str | None = None
    network: str | None = None
    size: int | None = None
    classes: Sequence[str] | None = None
    shares: Sequence[float] | None = None
    epochs: int | None = None
    steps: int | None = None
    minutes: float | None = None
    patience: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    device: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "steps", "minutes", "patience", "batch", "learning_rate"):
            check_positive("--" + name.replace("_", "-"), getattr(self, name))
        for share in self.shares or ():
            check_positive("--share", share)
        if not (0 <= (self.momentum or 0) < 1 and 0 <= (self.weight_decay or 0) < 1):
            raise InputError("--momentum and --weight-decay must be from 0 to below 1")
        if self.seed < 0:
            raise InputError("--seed cannot be negative")
        if self.arch not in (None, "unet", "yolo"):
            raise InputError(f'--arch must be "unet" or "yolo", not "{self.arch}"')


def open_datasets(paths: Paths) -> list[Dataset]:
    paths = [paths] if isinstance(paths, Path | str) else paths
    if not paths:
        raise InputError("no dataset was given")
    return [open_dataset(Path(path)) for path in paths]


class Run:
    """A trainer, and what its model's card will say.

    fresh: whether training begins now, and is not about to be restored from a checkpoint.
    """

    def __init__(self, sets: Sequence[Dataset], options: Options, fresh: bool = True) -> None:
        self.sets, self.options = sets, options
        self.name, classes = task_and_classes(sets, options.task)
        splits = [_split(dataset) for dataset in sets]
        init = options.init
        foreign = Path(init) if init and Path(init).suffix.lower() == ".pt" else None
        self.start = None if foreign or init in (None, *SCRATCH) else _open_start(self.name, init)
        self.arch = _choose_arch(options, self.start, foreign)
        self.task = task = _find_task(self.name, self.arch, classes, options, foreign)
        if init is None and task.default_init and options.preset in (None, *task.presets[:1]):
            self.start = _open_start(self.name, task.default_init)
        self.start_file = self.start.path if self.start else foreign

        import torch

        from ..train.export import load_weights
        from ..train.loop import Plan, Source, Trainer

        card, wanted = self.start and self.start.card, list(options.classes or ()) or None
        self.preset = options.preset or (card and card.provenance.get("preset"))
        task.prepare([files for train, _ in splits for files in train], self.preset, wanted, card)
        self._apply_settings()
        torch.manual_seed(options.seed)
        pretrained = fresh and init is None and self.start is None
        task.facts["pretrained"] = pretrained
        with _cache_first(pretrained and self.arch == "unet"):
            network = task.network(pretrained)
        if self.start:
            load_weights(network, self.start)
        self.from_scratch_instead = pretrained and not task.facts["pretrained"]
        if self.from_scratch_instead:
            progress.report("The pretrained weights could not be fetched; training from scratch")
        shares = _shares(options.shares, [len(train) for train, _ in splits])
        sources = [Source(*split, share) for split, share in zip(splits, shares, strict=True)]
        self.trainer = Trainer(
            task, network, Plan(sources, options.seed, options.minutes, options.device)
        )

    def settings(self) -> Json:
        """Return the settings in force, by the names of their options."""
        return {option: getattr(self.task, name) for option, name in _SETTINGS.items()}

    def export(self, path: Path) -> None:
        """Write the model file of the best epoch."""
        from ..train.export import export_model

        task, trainer, init = self.task, self.trainer, None
        if self.start_file:
            init = {"sha256": hashlib.sha256(self.start_file.read_bytes()).hexdigest()}
            init |= self.start.card.provenance if self.start else {}
        provenance = (
            self.settings()
            | task.facts
            | {
                "version": version(),
                "datasets": [dataset.provenance for dataset in self.sets],
                "images": trainer.images,
                "init": init,
                "preset": self.preset,
                "seed": self.options.seed,
                "epochs": len(trainer.history),
                "best": {key: value for key, value in trainer.best_row.items() if key != "seconds"},
            }
        )
        channels, scale = list(task.channels), dict(task.scale)
        card = ModelCard(
            self.name, self.arch, channels, list(task.classes), scale, plain(provenance)
        )
        trainer.network.load_state_dict(trainer.best)
        with staged_file(path, filter(None, [self.start_file])) as scratch:
            export_model(trainer.network, task, card, scratch)

    def _apply_settings(self) -> None:
        task, options = self.task, self.options
        if self.start:
            task.learning_rate *= task.fine_tuning_rate
        if options.minutes:
            task.epochs = 1_000_000
        for option, name in _SETTINGS.items():
            if (value := getattr(options, option)) is not None:
                setattr(task, name, value)
        task.most_steps = options.steps


def task_and_classes(sets: Sequence[Dataset], task: str | None) -> tuple[str, list[str]]:
    """Any set of instances can be learnt as plain objects, as those of other tasks always are."""
    stated = {task} if task == "objects" else {task, *(dataset.task for dataset in sets)}
    names = {"objects" if name == "steel-members" else name for name in stated if name}
    if task == "filaments":  # An import cannot know that a class called "layer" is one.
        names -= {"objects"}
    if not names:
        raise InputError(f"{sets[0].root}: does not say what it is for; give --task")
    if len(names) > 1:
        raise InputError(f"one model cannot learn both {' and '.join(sorted(names))}")
    if task == "objects" and any(has_class_masks(dataset.task) for dataset in sets):
        raise InputError("--task objects needs instances, and micrographs have only classes")
    name, lists = names.pop(), {tuple(dataset.classes) for dataset in sets if dataset.classes}
    if name == "filaments":
        if any(len(classes) > 1 for classes in lists):
            raise InputError("filaments are one class; give --task objects to learn several")
        return name, ["filament"]
    if len(lists) > 1:
        raise InputError("the datasets list different classes in their data.yaml")
    return name, list(lists.pop()) if lists else []


def _split(dataset: Dataset) -> tuple[list[SampleFiles], list[SampleFiles]]:
    """Return training and validation samples. A set without the latter gives up its last tenth."""
    train, val = dataset.splits["train"], dataset.splits["val"]
    if not train:
        raise InputError(f"{dataset.root}: has no training images")
    if val or len(train) < _LEAST_TO_HOLD_OUT:
        return train, val
    return train[: -(len(train) // 10)], train[-(len(train) // 10) :]


def _shares(given: Sequence[float] | None, sizes: list[int]) -> Sequence[float]:
    """By default the root of each size, so that a few real images count beside many synthetic."""
    if given and len(given) != len(sizes):
        raise InputError(f"give --share once for each of the {len(sizes)} datasets")
    return given or [size**0.5 for size in sizes]


def _open_start(task: str, init: Any) -> Model:
    return Model(task, None if init == SHIPPED else Path(init))


def _choose_arch(options: Options, start: Model | None, foreign: Path | None) -> str:
    given = start.card.arch if start else "yolo" if foreign else None
    if given and options.arch not in (None, given):
        raise InputError(f"{start.path if start else foreign}: is a start for --arch {given} only")
    return given or options.arch or ("yolo" if options.network else "unet")


def _find_task(
    name: str, arch: str, classes: list[str], options: Options, foreign: Path | None
) -> "Task":
    extra, modules = ("yolo", ["ultralytics"]) if arch == "yolo" else ("train", ["timm"])
    for module in ("torch", "onnx", *modules):
        require(module, extra)
    from ..train.tasks import check_task, find_task

    check_task(name)
    if arch == "unet":
        task = find_task(name, classes)
    elif has_class_masks(name):
        raise InputError("--arch yolo needs instances, and micrographs have only classes")
    else:
        from ..train.yolo import Training

        task = Training(name, classes, options.network, foreign)
    misplaced = {
        "--network": options.network and arch != "yolo",
        "--size": options.size is not None and not task.sized,
        "--classes": options.classes and not has_class_masks(name),
        f"--preset {options.preset}": options.preset not in (None, "small", *task.presets),
    }
    for option in filter(misplaced.get, misplaced):
        raise InputError(f"{option} does not apply to {name} with --arch {arch}")
    task.size = options.size
    return task


@contextmanager
def _cache_first(needed: bool) -> Generator[None]:
    """Keep timm from asking huggingface.co for news of an encoder that it has already."""
    if not needed:
        yield
        return
    from huggingface_hub import constants, try_to_load_from_cache

    from ..train.unet import ENCODER

    before = constants.HF_HUB_OFFLINE
    cached = try_to_load_from_cache(f"timm/{ENCODER}", "model.safetensors")
    constants.HF_HUB_OFFLINE = before or isinstance(cached, str)
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
