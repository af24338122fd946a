"""`asbuilt filaments` and `asbuilt watch`."""

import json
import signal
import sys
from collections import Counter
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import CHECK_FAILED, AsJson, ModelFile, Output, Units, Workers, app, print_json
from ..dataset_options import Scheduler
from ..terminal import showing_progress


def _length(text: str) -> Any:
    return typer.Option(metavar="MM", help=text)


LayerHeight = Annotated[float | None, _length("The planned height of every layer.")]
Tolerance = Annotated[float | None, _length("On a layer's height. Default: a tenth of it.")]


@app.command()
def filaments(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...")],
    output: Output,
    gsd: Annotated[
        float | None, _length("A pixel's size: a photo's scale, or a cloud's views.")
    ] = None,
    scale_points: Annotated[
        tuple[float, float, float, float, float] | None,
        typer.Option(metavar="X1 Y1 X2 Y2 MM", help="Scale from two pixels and their distance."),
    ] = None,
    marker: Annotated[float | None, _length("Scale from an ArUco marker with this side.")] = None,
    seen_from: Annotated[
        str,
        typer.Option("--from", metavar="side|top", help="The side gives heights, the top widths."),
    ] = "side",
    layer_height: LayerHeight = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="G-code, or a table of nozzle heights.")
    ] = None,
    first_layer: Annotated[
        int | None, typer.Option(metavar="N", help="The layer that is lowest in view, from 1.")
    ] = None,
    tolerance: Tolerance = None,
    total_tolerance: Annotated[
        float | None, _length("On the accumulated error. Default: half a layer.")
    ] = None,
    ifc: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write a copy of it with the results.")
    ] = None,
    element: Annotated[
        str | None, typer.Option(metavar="NAME", help="Name or GUID of the printed element.")
    ] = None,
    model: ModelFile = None,
    units: Units = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 unless every input passes.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure the layers of printed concrete in photos and scans."""
    scale = {"gsd": gsd, "scale_points": scale_points, "marker": marker}
    planned = {"layer_height": layer_height, "plan": plan, "first_layer": first_layer}
    limits = {"tolerance": tolerance, "total_tolerance": total_tolerance}
    others = {"ifc": ifc, "element": element, "model": model, "units": units}
    options: dict[str, Any] = scale | planned | limits | others
    with showing_progress():
        result = jobs.filaments(
            inputs, output, seen_from=seen_from, jobs=workers, scheduler=scheduler, **options
        )
    if as_json:
        print_json(result)
    else:
        for record in result["inputs"]:
            print(f"{record['file']}: {describe(record)}")
        print(f"Report: {output / 'report.html'}")
    if strict and any(record["verdict"] != "pass" for record in result["inputs"]):
        raise typer.Exit(CHECK_FAILED)


@app.command()
def watch(
    source: Annotated[
        str, typer.Argument(help="A video, a growing folder, a camera's number or a stream's URL.")
    ],
    output: Output,
    gsd: Annotated[float, _length("What a pixel covers on the wall.")],
    layer_height: LayerHeight = None,
    tolerance: Tolerance = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    idle: Annotated[
        float | None,
        typer.Option(metavar="S", help="Stop when a folder has not grown for so long."),
    ] = None,
    model: ModelFile = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 after any alarm.")] = False,
) -> None:
    """Follow the newest layer in a camera feed: one JSON line for each frame. Ctrl+C ends it."""
    stop = Event()
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: stop.set())

    def show(frame: dict[str, Any]) -> None:
        try:
            print(json.dumps(frame), flush=True)
        except BrokenPipeError:  # The reader has gone; what was measured is still worth writing.
            sys.stdout = None
            stop.set()

    options: dict[str, Any] = {"layer_height": layer_height, "tolerance": tolerance, "model": model}
    result = jobs.watch(
        source, output, gsd=gsd, video=video, idle=idle, on_frame=show, stop=stop, **options
    )
    counts = "{frames} frames, {dropped} dropped, {alarmed} with alarms.".format(**result)
    print(
        *filter(None, (result["note"], counts)),
        f"Report: {output / 'report.html'}",
        file=sys.stderr,
    )
    if strict and result["alarmed"]:
        raise typer.Exit(CHECK_FAILED)


def describe(record: dict[str, Any]) -> str:
    """Return one input's findings in a line."""
    count, plan = len(record["filaments"]), record["plan"] or {}
    parts = [f"{count} filament{'s' * (count != 1)}"] if count else []
    medians = [key for key in record if key.startswith("median_") and record[key] is not None]
    for _, quantity, unit in (key.split("_") for key in medians[:1]):
        parts.append(f"median {quantity} {record[medians[0]]:.2f} {unit}")
    if kinds := Counter(defect["kind"] for defect in record["defects"]):
        parts.append("defects: " + ", ".join(f"{n} {kind}" for kind, n in kinds.items()))
    sentences = [", ".join(parts) + "." * bool(parts), record["note"]]
    if plan.get("mean_deviation_percent") is not None:
        figures = [f"layers {plan['mean_deviation_percent']:+.1f} %"]
        if plan["accumulated_error_mm"] is not None:
            figures.append(f"accumulated error {plan['accumulated_error_mm']:+.1f} mm")
        if plan["next_nozzle_height_mm"] is not None:
            figures.append(f"next nozzle height {plan['next_nozzle_height_mm']:.1f} mm")
        sentences.append(f"Against the plan: {plan['verdict']} ({', '.join(figures)}).")
    return " ".join(filter(None, [*sentences, plan.get("note")]))
