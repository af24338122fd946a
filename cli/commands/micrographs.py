"""`asbuilt micrographs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import AsJson, Output, app, print_json
from ..terminal import showing_progress

_SHOWN = {
    "air_percent": "air {:.2f} %",
    "paste_percent": "paste {:.1f} %",
    "aggregate_percent": "aggregate {:.1f} %",
    "specific_surface_per_mm": "specific surface {:.1f} /mm",
    "spacing_factor_mm": "spacing factor {:.3f} mm",
}


@app.command()
def micrographs(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...")],
    output: Output,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model trained on your surfaces.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Class masks to measure, in its place.")
    ] = None,
    um_per_px: Annotated[
        float | None, typer.Option(metavar="UM", help="Scale. Without it: only percentages.")
    ] = None,
    paste_percent: Annotated[
        float | None, typer.Option(metavar="P", help="Paste content of the mix, by volume.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure air voids, paste and aggregate in sections of concrete."""
    with showing_progress():
        result = jobs.micrographs(
            images,
            output,
            model=model,
            masks=masks,
            um_per_px=um_per_px,
            paste_percent=paste_percent,
        )
    if as_json:
        return print_json(result)
    records = result["inputs"]
    for record in records:
        print(f"{record['file']}: {_summary(record)}")
    if len(records) > 1:
        print(f"Pooled: {_summary(result['pooled'])}")
    for note in dict.fromkeys(note for part in (*records, result) for note in part["notes"]):
        print(note)
    print(f"Report: {output / 'report.html'}")


def _summary(record: dict[str, Any]) -> str:
    known = [text.format(record[key]) for key, text in _SHOWN.items() if record[key] is not None]
    return ", ".join(known) or "nothing to measure"
