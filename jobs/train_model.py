"""`asbuilt train`."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError, require
from ..formats.datasets import Dataset, SampleFiles, open_dataset
from ..formats.output import refuse_inputs, staged_file
from ..formats.results import Json, plain, version
from ..infer.model import Model, ModelCard
from ..report.tables import write_csv

SHIPPED = "shipped"  # As `init`: the task's own model.
_FINE_TUNING_RATE = 0.3  # Of the task's learning rate, so that a trained start is not forgotten.


def train(
    datasets: Sequence[Path | str],
    output: Path | str,
    *,
    task: str | None = None,
    arch: str = "unet",
    init: Path | str | None = None,
    epochs: int = 20,
    resume: bool = False,
    seed: int = 0,
) -> Json:
    """Train on the datasets together and write `output/model.onnx`, from the best epoch.

    task: needed only for plain folders of `images/` and `masks/`.
    init: a model file to start from, or "shipped". Without it the task's pretrained encoder, if
        it has one, is fetched once from huggingface.co.
    resume: go on from `output/checkpoint.pt`, which is saved after every epoch.
    """
    if arch != "unet":
        raise InputError(f'--arch must be "unet", not "{arch}"')
    if epochs < 1 or seed < 0:
        raise InputError("--epochs must be at least 1, and --seed cannot be negative")
    sets = [open_dataset(Path(path)) for path in datasets]
    name, classes = _task_and_classes(sets, task)
    start = None if init is None else Model(name, None if init == SHIPPED else Path(init))
    model_path, checkpoint = Path(output, "model.onnx"), Path(output, "checkpoint.pt")
    refuse_inputs([model_path], [start.path] if start else [])
    for module in ("torch", "timm", "onnx"):
        require(module, "train")
    import torch

    from ..train.export import export_model, load_weights
    from ..train.loop import Plan, Trainer
    from ..train.tasks import find_task

    recipe = find_task(name, classes)
    torch.manual_seed(seed)
    network = recipe.network(pretrained=start is None and not resume)
    if start:
        load_weights(network, start)
    rate = recipe.learning_rate * (_FINE_TUNING_RATE if start else 1)
    trainer = Trainer(recipe, network, Plan(*_split(sets), epochs, seed, rate))
    if resume:
        trainer.restore(checkpoint)
    for _ in trainer.epochs():
        trainer.save(checkpoint)

    best = min(trainer.history, key=lambda row: row["val_loss"])
    provenance = {
        "version": version(),
        "datasets": [dataset.provenance for dataset in sets],
        "images": len(trainer.plan.train),
        "init": start and {"sha256": start.sha256} | start.card.provenance,
        "seed": seed,
        "epochs": epochs,
        "best": best,
    }
    card = ModelCard(name, arch, recipe.channels, classes, recipe.scale, plain(provenance))
    network.load_state_dict(trainer.best)
    with staged_file(Path(output, "history.csv")) as scratch:
        write_csv(scratch, list(best), [list(row.values()) for row in trainer.history])
    with staged_file(model_path) as scratch:
        export_model(network, recipe, card, scratch)
    return {"model": str(model_path), "task": name, "device": trainer.device} | best


def _task_and_classes(sets: Sequence[Dataset], task: str | None) -> tuple[str, list[str]]:
    names = {name for name in (task, *(dataset.task for dataset in sets)) if name}
    if not names:
        raise InputError("the dataset does not say what it is for; give --task")
    if len(names) > 1:
        raise InputError(f"one model cannot learn both {' and '.join(sorted(names))}")
    classes = {tuple(dataset.classes) for dataset in sets if dataset.classes}
    if len(classes) > 1:
        raise InputError("the datasets list different classes in their data.yaml")
    return names.pop(), list(classes.pop()) if classes else []


def _split(sets: Sequence[Dataset]) -> tuple[list[SampleFiles], list[SampleFiles]]:
    """Return training and validation samples. A set without the latter gives up its last tenth."""
    train, val = [], []
    for dataset in sets:
        own, held = dataset.splits["train"], dataset.splits["val"]
        if not held and len(own) > 1:
            cut = len(own) - max(len(own) // 10, 1)
            own, held = own[:cut], own[cut:]
        train += own
        val += held
    if not train:
        raise InputError("the datasets have no training images")
    return train, val or train
