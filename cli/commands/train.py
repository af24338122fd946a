"""`asbuilt train` and `asbuilt tune`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs
from ..app import Output, Seed, app
from ..dataset_options import Arch, Datasets, Device, Epochs, Init, Network, Preset, Task, Window
from ..terminal import showing_progress

Steps = Annotated[
    int | None, typer.Option(metavar="N", help="In each epoch. Default: to see every image.")
]
Minutes = Annotated[
    float | None, typer.Option(metavar="M", help="Fit the schedule to this much time.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on after an interruption.")]
Setting = Annotated[float | None, typer.Option(metavar="X", help="Default: the preset's.")]


@app.command()
def train(
    datasets: Datasets,
    output: Output,
    then: Annotated[
        list[Path] | None, typer.Option(metavar="DATASET", help="Fine-tune on this afterwards.")
    ] = None,
    task: Task = None,
    arch: Arch = None,
    init: Init = None,
    preset: Preset = None,
    network: Network = None,
    size: Window = None,
    classes: Annotated[
        str | None, typer.Option(metavar="air,aggregate", help="For micrographs: what to learn.")
    ] = None,
    shares: Annotated[
        list[float] | None,
        typer.Option("--share", metavar="X", help="Of the examples; once for each dataset."),
    ] = None,
    epochs: Epochs = None,
    steps: Steps = None,
    minutes: Minutes = None,
    patience: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after so many epochs without gain.")
    ] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="Images in each step.")] = None,
    learning_rate: Setting = None,
    momentum: Setting = None,
    weight_decay: Setting = None,
    device: Device = None,
    resume: Resume = False,
    seed: Seed = 0,
) -> None:
    """Train a model and export it as DIR/model.onnx."""
    arguments = dict(locals())
    arguments["classes"] = classes and classes.lower().replace(",", " ").split()
    with showing_progress():
        summary = jobs.train(**arguments)
    if summary["note"]:
        print(summary["note"])
    line = "{model}: epoch {epoch} of {epochs}, validation loss {val_loss:.4f}, on {device}"
    print(line.format(**summary))


@app.command()
def tune(
    datasets: Datasets,
    output: Output,
    trials: Annotated[int, typer.Option(metavar="N", help="Settings to try.")] = 20,
    task: Task = None,
    arch: Arch = None,
    init: Init = None,
    preset: Preset = None,
    network: Network = None,
    size: Window = None,
    epochs: Annotated[int, typer.Option(metavar="N", help="In each trial.")] = 5,
    steps: Steps = None,
    device: Device = None,
    resume: Resume = False,
    seed: Seed = 0,
) -> None:
    """Search for the best settings of training, with Optuna."""
    arguments = dict(locals())
    with showing_progress():
        summary = jobs.tune(**arguments)
    print("{model}: trial {trial} of {trials}, validation loss {val_loss:.4f}".format(**summary))
    options = (f"--{name.replace('_', '-')} {x:.4g}" for name, x in summary["settings"].items())
    print("Train with:", *options)
