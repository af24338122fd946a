"""`asbuilt project`."""

from pathlib import Path
from typing import Annotated

import typer

from ... import jobs
from ..app import Output, Units, app
from ..terminal import showing_progress


@app.command()
def project(
    cloud: Annotated[Path, typer.Argument(metavar="CLOUD")],
    output: Output,
    gsd: Annotated[
        float | None,
        typer.Option(metavar="MM", help="Millimetres a pixel. Default: the points' spacing."),
    ] = None,
    view: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="front, back, left, right, top, sides, scanner, levelled, sections.",
        ),
    ] = "front",
    colour: Annotated[
        str | None,
        typer.Option(metavar="rgb|intensity|plane|relief", help="Default: rgb, else relief."),
    ] = None,
    lens: Annotated[
        str | None,
        typer.Option(metavar="orthographic|pinhole", help="Default: pinhole only at a scanner."),
    ] = None,
    scanner: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y Z", help="The scanner's position, if the file has none."),
    ] = None,
    units: Units = None,
    window: Annotated[int, typer.Option(metavar="PX", help="Side of the dataset's images.")] = 512,
    ifc: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Cut sections across its members.")
    ] = None,
    sections: Annotated[int, typer.Option(metavar="N", help="Slabs across each member.")] = 5,
    model: Annotated[
        str | None, typer.Option(metavar="FILE|shipped", help="Pre-label with this model.")
    ] = None,
) -> None:
    """Draw a cloud through virtual cameras, and cut the views into a dataset."""
    arguments = dict(locals())
    with showing_progress():
        summary = jobs.project(**arguments)
    for picture in summary["views"][:12]:
        size = "{width} × {height} px".format(**picture["camera"])
        print(f"{picture['image']}: {size}, {picture['visible_points']:,} points visible")
    print(f"{summary['dataset']}: {summary['windows']} windows of {len(summary['views'])} views")
