"""asbuilt info"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import AsJson, Units, app, print_json
from ..terminal import showing_progress

_UNIT_NAMES = {1.0: "m", 0.01: "cm", 0.001: "mm", 0.3048: "ft", 0.3048006: "US ft", 0.0254: "in"}
_STATIONS_SHOWN = 10


@app.command()
def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Cloud, mesh, IFC model or photo.")],
    units: Units = None,
    as_json: AsJson = False,
) -> None:
    """Say what a cloud, mesh, IFC model or photo holds."""
    with showing_progress():
        facts = jobs.info(file, units)
    if as_json:
        print_json(facts)
    elif "members" in facts:
        _print_model(facts["members"])
    elif facts["kind"] == "photo":
        print(f"Photo of {facts['width_px']} x {facts['height_px']} px")
    else:
        _print_geometry(facts)


def _print_geometry(facts: dict[str, Any]) -> None:
    def line(label: str, values: list[float]) -> None:
        print(f"{label:<9}" + "".join(f"{value:>15.4f}" for value in values), unit)

    size = facts["metres_per_unit"]
    unit = _UNIT_NAMES.get(round(size, 7), f"x {size:g} m")
    extras = " and ".join(name for name in ("colour", "intensity") if facts[name])
    if facts["kind"] == "mesh":
        what = f"Mesh of {facts['points']:,} vertices and {facts['faces']:,} triangles"
    else:
        what = f"Cloud of {facts['points']:,} point{'s' * (facts['points'] != 1)}"
    print(f"{what}, with {extras}" if extras else what)
    if facts["points"]:
        line("min", facts["min"])
        line("max", facts["max"])
        line("size", [high - low for low, high in zip(facts["min"], facts["max"], strict=True)])
    for station in facts["stations"][:_STATIONS_SHOWN]:
        line("scanner", station)
    if (more := len(facts["stations"]) - _STATIONS_SHOWN) > 0:
        print(f"and {more} more scanner positions")


def _print_model(members: list[dict[str, Any]]) -> None:
    print(f"IFC model with {len(members):,} member{'s' * (len(members) != 1)}")
    counts: Counter[tuple[str, str]] = Counter()
    metres: dict[tuple[str, str], float] = {}
    for member in members:
        key = member["role"], member["design_profile"] or "unknown"
        counts[key] += 1
        metres[key] = metres.get(key, 0) + (member["length_mm"] or 0) / 1000
    width = max((len(profile) for _, profile in counts), default=0)
    for (role, profile), count in sorted(counts.items()):
        print(f"{count:>6}  {role:<6}  {profile:<{width}}  {metres[role, profile]:>8.1f} m")
