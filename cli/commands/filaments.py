"""`asbuilt filaments`."""

from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import ModelFile, Output, Units, app
from ..terminal import showing_progress


@app.command()
def filaments(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...")],
    output: Output,
    gsd: Annotated[
        float | None,
        typer.Option(
            metavar="MM", help="Millimetres a pixel: a photo's scale, or a cloud's views."
        ),
    ] = None,
    model: ModelFile = None,
    units: Units = None,
) -> None:
    """Measure the layers of printed concrete in photos and scans."""
    with showing_progress():
        result = jobs.filaments(inputs, output, gsd=gsd, model=model, units=units)
    for record in result["inputs"]:
        print(f"{record['file']}: {_summary(record)}")
    print(f"Report: {output / 'report.html'}")


def _summary(record: dict[str, Any]) -> str:
    found = record["filaments"]
    unit = "px" if record["gsd_mm"] is None else "mm"
    heights = [f[f"height_{unit}"] for f in found if f["status"] == "measured"]
    text = f"{len(found)} filament{'s' * (len(found) != 1)}"
    if heights:
        text += f", {len(heights)} measured, median height {median(heights):.2f} {unit}"
    return f"{text}. {record['note']}" if record["note"] else text
