"""`asbuilt train`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import progress
from ..errors import InputError
from ..formats.datasets import Dataset
from ..formats.output import refuse_inputs
from ..formats.results import Json
from ..infer.prediction import open_model
from ..report.training import write_history, write_training_report
from .inputs import Paths
from .training import Options, Run, open_datasets, task_and_classes


def train(
    datasets: Paths,
    output: Path | str,
    *,
    then: Paths | None = None,
    task: str | None = None,
    arch: str | None = None,
    init: Path | str | None = None,
    preset: str | None = None,
    network: str | None = None,
    size: int | None = None,
    classes: Sequence[str] | None = None,
    shares: Sequence[float] | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    patience: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    momentum: float | None = None,
    weight_decay: float | None = None,
    device: str | None = None,
    resume: bool = False,
    seed: int = 0,
) -> Json:
    """Train on the datasets together and write `output/model.onnx`, from the best epoch.

    then: datasets to fine-tune on afterwards. The first model is kept in `output/first`.
    task: needed only for plain folders of `images/` and `masks/`.
    arch: "unet" or "yolo"; by default that of `init`, else "unet".
    init: a model file, an Ultralytics .pt, "shipped" or "scratch". Without it the pretrained
        weights are fetched once, from huggingface.co or, for YOLO, from github.com.
    preset: "small", or "published" for a paper's network and settings.
    network, size: YOLO's network, such as "yolo11s-seg", and the side of its windows.
    classes: for micrographs, those to learn.
    shares: each dataset's share of the examples; by default the root of its size.
    steps: in each epoch; by default enough to see every image.
    minutes: train for this long, unless `epochs` end sooner.
    patience: stop after so many epochs without a better validation loss.
    resume: go on from `output/checkpoint.pt`, which is saved after every epoch.
    """
    options = Options(**{k: v for k, v in locals().items() if k in Options.__annotations__})
    sets, folder = open_datasets(datasets), Path(output)
    if resume and not folder.is_dir():
        raise InputError(f"{folder}: has no run to resume")
    if not then:
        return _train(sets, folder, options, resume)
    later = open_datasets(then)
    task_and_classes([*sets, *later], task)  # Refuse a misfit now, and not in some hours.
    first = _train(sets, folder / "first", options, resume)
    options = replace(options, task=first["task"], init=first["model"], shares=None)
    return _train(later, folder, options, resume)


def _train(sets: list[Dataset], folder: Path, options: Options, resume: bool) -> Json:
    model, checkpoint = folder / "model.onnx", folder / "checkpoint.pt"
    resume = resume and checkpoint.exists()  # The first epoch may not have ended.
    run = Run(sets, options, fresh=not resume)
    refuse_inputs([model, checkpoint], filter(None, [run.start_file]))
    if resume:
        run.trainer.restore(checkpoint)
    folder.mkdir(parents=True, exist_ok=True)
    for _ in run.trainer.epochs():
        run.trainer.save(checkpoint)
        write_history(folder, run.trainer.history)
    progress.report("Exporting the model")
    run.export(model)
    shown = [(dataset, dataset.splits["val"] or dataset.splits["train"]) for dataset in sets]
    write_training_report(folder, open_model(model), run.trainer.history, shown)
    note = "The pretrained weights could not be fetched, so training began from scratch."
    return run.trainer.best_row | {
        "model": str(model),
        "task": run.name,
        "arch": run.arch,
        "device": str(run.trainer.device),
        "epochs": len(run.trainer.history),
        "note": note if run.from_scratch_instead else None,
    }
