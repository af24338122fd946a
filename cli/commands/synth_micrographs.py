"""`asbuilt synth micrographs`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs
from ..app import Count, Output, Seed, Workers, print_dataset, synth_app
from ..dataset_options import Recipe, Scheduler, Shard
from ..terminal import showing_progress


@synth_app.command("micrographs")
def synth_micrographs(
    output: Output,
    count: Count,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="DATASET", help="Composite from these labelled images."),
    ] = None,
    surfaces: Annotated[
        list[str] | None,
        typer.Option("--surface", metavar="untreated,stained,treated,ct", help="Default: all."),
    ] = None,
    recipe: Recipe = None,
    seed: Seed = 0,
    renderer: Annotated[str, typer.Option(hidden=True)] = "fast",
    size: Annotated[
        int | None,
        typer.Option(metavar="PX", help="Side of the images. Default: 512, or as in --from."),
    ] = None,
    workers: Workers = None,
    shard: Shard = None,
    scheduler: Scheduler = None,
) -> None:
    """Sections of concrete: simulated, or composited from your labelled ones."""
    with showing_progress():
        summary = jobs.synth_micrographs(
            output,
            count,
            source=source,
            surfaces=surfaces,
            recipe=recipe,
            seed=seed,
            renderer=renderer,
            size=size,
            jobs=workers,
            shard=shard,
            scheduler=scheduler,
        )
    print_dataset(summary)
