"""`asbuilt train`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs
from ..app import Output, Seed, app
from ..terminal import showing_progress


@app.command()
def train(
    datasets: Annotated[list[Path], typer.Argument(metavar="DATASET...")],
    output: Output,
    task: Annotated[
        str | None, typer.Option(metavar="JOB", help="For a plain folder of images/ and masks/.")
    ] = None,
    arch: Annotated[str, typer.Option(metavar="unet", help="The kind of network.")] = "unet",
    init: Annotated[
        str | None, typer.Option(metavar="FILE|shipped", help="Model to start from.")
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over the images.")] = 20,
    resume: Annotated[bool, typer.Option("--resume", help="Go on after an interruption.")] = False,
    seed: Seed = 0,
) -> None:
    """Train a model and export it as DIR/model.onnx."""
    with showing_progress():
        summary = jobs.train(
            datasets,
            output,
            task=task,
            arch=arch,
            init=init,
            epochs=epochs,
            resume=resume,
            seed=seed,
        )
    print("{model}: epoch {epoch}, validation loss {val_loss:.4f}, on {device}".format(**summary))
