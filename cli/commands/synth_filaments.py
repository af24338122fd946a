"""`asbuilt synth filaments` and `asbuilt recipe`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs as api
from ..app import Count, Output, Renderer, Seed, Size, Workers, app, synth_app
from ..dataset_options import Extras, Recipe, Scheduler, Shard, print_generated
from ..terminal import showing_progress


@synth_app.command("filaments")
def synth_filaments(
    output: Output,
    count: Count,
    seed: Seed = 0,
    renderer: Renderer = "fast",
    size: Size = 512,
    recipe: Recipe = None,
    toolpaths: Annotated[
        list[Path] | None,
        typer.Option("--toolpath", metavar="FILE", help="G-code or CSV polylines to print."),
    ] = None,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Photos to show behind the walls.")
    ] = None,
    extras: Extras = None,
    jobs: Workers = None,
    shard: Shard = None,
    scheduler: Scheduler = None,
) -> None:
    """Printed walls, as photos and as projected scans."""
    arguments = dict(locals())
    with showing_progress():
        summary = api.synth_filaments(**arguments)
    print_generated(summary)


@app.command()
def recipe(
    name: Annotated[
        str, typer.Argument(metavar="NAME|FILE", help="A preset, or a recipe file to check.")
    ] = "filaments",
) -> None:
    """Print a generator's recipe, to edit and give to --recipe."""
    print(api.recipe(name), end="")
