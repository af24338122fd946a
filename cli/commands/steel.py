"""`asbuilt steel`, `identify` and `synth scan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import (
    CHECK_FAILED,
    AsJson,
    ModelFile,
    Output,
    Seed,
    Units,
    app,
    print_json,
    synth_app,
)
from ..terminal import showing_progress

_MOST_LISTED = 20


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


@app.command()
def steel(
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...")],
    ifc: Annotated[Path, _option("MODEL", "The design, as .ifc or .ifczip.", "--ifc")],
    output: Output,
    register: Annotated[str, _option("auto|none", "none never moves the scan.")] = "auto",
    control_points: Annotated[
        Path | None,
        _option("CSV", "Columns: name, scan_x, scan_y, scan_z, model_x, model_y, model_z."),
    ] = None,
    tolerance_class: Annotated[int, _option("1|2", "Tolerance class.", "--class")] = 1,
    portal: Annotated[bool, _flag("--portal", "Judge columns as those of portal frames.")] = False,
    accept_best_fit: Annotated[
        bool, _flag("--accept-best-fit", "Judge C1 after a best fit too.")
    ] = False,
    tolerances: Annotated[
        Path | None, _option("CSV", "Rows that replace the shipped limits.")
    ] = None,
    members: Annotated[
        list[str] | None, _option("MARK|GUID", "Assess only this; may be repeated.", "--member")
    ] = None,
    sections: Annotated[int, _option("N", "Also write N section images of each member.")] = 0,
    method: Annotated[
        str, _option("model+fit|fit|rectangle", "How centres are found.")
    ] = "model+fit",
    model: ModelFile = None,
    units: Units = None,
    strict: Annotated[
        bool, _flag("--strict", "Exit with 3 if a member fails or is missing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check erected steel against its IFC model, member by member."""
    with showing_progress():
        result = jobs.steel(
            scans,
            ifc,
            output,
            register=register,
            control_points=control_points,
            tolerance_class=tolerance_class,
            portal=portal,
            accept_best_fit=accept_best_fit,
            tolerances=tolerances,
            method=method,
            model=model,
            units=units,
            sections=sections,
            members=members,
        )
    faulty = [member for member in result["members"] if member["verdict"] in ("fail", "missing")]
    if as_json:
        print_json(result)
    else:
        for member in faulty[:_MOST_LISTED]:
            print(
                " ".join(filter(None, (member["mark"], member["grid"]))) + ":",
                "; ".join(member["findings"]),
            )
        counts = ", ".join(f"{count} {word}" for word, count in result["summary"].items() if count)
        print(f"{len(result['members'])} members: {counts}")
        print("Registration:", result["registration"]["method"].replace("_", " "))
        print(*result["warnings"], output / "report.html", sep="\n")
    if strict and faulty:
        raise typer.Exit(CHECK_FAILED)


@app.command()
def identify(
    cloud: Annotated[Path, typer.Argument(metavar="CLOUD")],
    series: Annotated[str | None, _option("HEA,HEB,...", "Choose among these only.")] = None,
    units: Units = None,
    as_json: AsJson = False,
) -> None:
    """Name the profile of one member's cloud."""
    result = jobs.identify(cloud, units=units, series=series.split(",") if series else None)
    if as_json:
        print_json(result)
        return
    print(
        " = ".join([result["profile"], *result["same_as"]])
        if result["profile"]
        else f"Unsure: {result['reason']}"
    )
    for candidate in result["candidates"]:
        print("  {profile:16} score {score:7.1f}   residual {rms_mm:.1f} mm".format(**candidate))


@synth_app.command("scan")
def synth_scan(
    output: Output,
    ifc: Annotated[Path | None, _option("MODEL", "The frame. Default: a random hall.")] = None,
    seed: Seed = 0,
    scanner: Annotated[str, _option("RTC360|BLK360", "Sets the step, noise and range.")] = "RTC360",
    stations: Annotated[
        int | None, _option("N", "Default: one for each 80 m², at least 4.")
    ] = None,
    step_deg: Annotated[float | None, _option("DEG", "Angle between rays.")] = None,
    noise_mm: Annotated[float | None, _option("MM", "Standard deviation of the range.")] = None,
    mixed_percent: Annotated[float | None, _option("P", "Points that trail behind edges.")] = None,
    misregistration_mm: Annotated[float | None, _option("MM", "Between stations.")] = None,
    missing: Annotated[int, _option("N", "Members left out.")] = 1,
    swapped: Annotated[int, _option("N", "Members of a wrong profile.")] = 1,
    turned: Annotated[int, _option("N", "Members turned by a quarter turn.")] = 1,
    hidden: Annotated[int, _option("N", "Members behind sheeting.")] = 1,
    severity: Annotated[float, _option("FACTOR", "On all deviations; 0 builds true.")] = 1.0,
    lean_mm: Annotated[float, _option("MM", "A lean that all columns share.")] = 0.0,
    suffix: Annotated[str, _option("e57|laz|ply|...", "The scan's format.", "--format")] = "e57",
) -> None:
    """A laser scan of a steel frame with planted faults, and their truth."""
    with showing_progress():
        truth = jobs.simulate_scan(
            output,
            ifc,
            seed=seed,
            scanner=scanner,
            stations=stations,
            step_deg=step_deg,
            noise_mm=noise_mm,
            mixed_percent=mixed_percent,
            misregistration_mm=misregistration_mm,
            missing=missing,
            swapped=swapped,
            turned=turned,
            hidden=hidden,
            severity=severity,
            lean_mm=lean_mm,
            suffix=suffix,
        )
    count = len(truth["members"])
    print(f"{truth['scan']}: {truth['points']:,} points of {count} members in {truth['ifc']}")
