"""`asbuilt rank`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs
from ..app import AsJson, app, print_json
from ..terminal import showing_progress


@app.command()
def rank(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...")],
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model of any task.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="JOB", help="In its place, this task's shipped model.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Folder for pre-labels and a report."),
    ] = None,
    strategy: Annotated[
        str, typer.Option(metavar="least|margin|ratio|entropy", help="Default: entropy.")
    ] = "entropy",
    top: Annotated[int, typer.Option(metavar="N", help="How many images to pre-label.")] = 10,
    labelled: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Images not to pick again.")
    ] = None,
    shrink: Annotated[
        int | None,
        typer.Option(metavar="1|2|4|8", help="Look at micrographs so many times smaller."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Choose the images to label next: those that a model is least sure of."""
    with showing_progress():
        result = jobs.rank(
            images,
            output,
            model=model,
            task=task,
            strategy=strategy,
            top=top,
            labelled=labelled,
            shrink=shrink,
        )
    if as_json:
        return print_json(result)
    for record in result["images"]:
        repeat = record["duplicate_of"]
        note = f"  (nearly the same as {Path(repeat).name})" if repeat else ""
        print("{rank:>4}  {score:.4f}  {file}".format(**record) + note)
    if output:
        print(f"Report: {output / 'report.html'}")
