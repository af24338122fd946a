"""`asbuilt synth steel`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs as api
from ..app import Count, Output, Renderer, Seed, Units, Workers, synth_app
from ..dataset_options import Extras, Recipe, Scheduler, Shard, print_generated
from ..terminal import showing_progress


@synth_app.command("steel")
def synth_steel(
    output: Output,
    count: Count,
    seed: Seed = 0,
    renderer: Renderer = "fast",
    view: Annotated[
        str | None,
        typer.Option(
            metavar="sections|members", help="Default: members with Cycles, else sections."
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(metavar="PX", help="Default: 1024 for sections, 512 for members.")
    ] = None,
    series: Annotated[
        str | None,
        typer.Option(metavar="all|HEA,UB,...", help="Default: HEA, HEB and IPE 100 to 500."),
    ] = None,
    scan: Annotated[
        Path | None,
        typer.Option(metavar="CLOUD", help="A real scan to composite the sections into."),
    ] = None,
    ifc: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="That scan's design, to cut across its members."),
    ] = None,
    units: Units = None,
    recipe: Recipe = None,
    extras: Extras = None,
    jobs: Workers = None,
    shard: Shard = None,
    scheduler: Scheduler = None,
) -> None:
    """Steel sections as a scan shows them, or renders of members."""
    arguments = dict(locals())
    arguments["series"] = series.split(",") if series else None
    with showing_progress():
        summary = api.synth_steel(**arguments)
    print_generated(summary)
