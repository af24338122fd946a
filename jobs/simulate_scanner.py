"""`asbuilt synth scan`."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.clouds import WRITABLE_SUFFIXES, write_cloud
from ..formats.ifc import read_design, write_design
from ..formats.output import staged_folder
from ..formats.results import SCHEMA, Json, plain
from ..synth.scanner import SCANNERS
from ..synth.steel.erection import Faults
from ..synth.steel.hall import Hall, build_hall, random_hall
from ..synth.steel.survey import survey

MAX_STATIONS = 1000


def simulate_scan(
    output: Path | str,
    ifc: Path | str | None = None,
    *,
    seed: int = 0,
    scanner: str = "RTC360",
    stations: int | None = None,
    step_deg: float | None = None,
    noise_mm: float | None = None,
    mixed_percent: float | None = None,
    misregistration_mm: float | None = None,
    missing: int = 1,
    swapped: int = 1,
    turned: int = 1,
    hidden: int = 1,
    severity: float = 1.0,
    lean_mm: float = 0.0,
    hall: Hall | None = None,
    suffix: str = "e57",
) -> Json:
    """Scan a frame that was erected with planted faults, and write the scan and `truth.json`.

    ifc: the design. Without it `hall`, or a random one, is built and written as `design.ifc`.
    scanner: "BLK360" or "RTC360", whose step, noise and mixed pixels the options replace.
    stations: by default one for each 80 m² of the plan, and at least four.
    missing, swapped, turned, hidden: how many such members to plant.
    severity: scales all deviations. lean_mm: of all columns along x.
    suffix: the scan's format. Only E57 keeps the scanner's positions.
    """
    if scanner.upper() not in SCANNERS:
        raise InputError(f'--scanner must be {" or ".join(SCANNERS)}, not "{scanner}"')
    if f".{suffix.lower()}" not in WRITABLE_SUFFIXES:
        raise InputError(
            f"--format must be one of {', '.join(s[1:] for s in sorted(WRITABLE_SUFFIXES))}"
        )
    faults = Faults(missing, swapped, turned, hidden, severity, lean_mm)
    given = {
        "step_deg": step_deg,
        "noise_mm": noise_mm,
        "mixed_percent": mixed_percent,
        "misregistration_mm": misregistration_mm,
    }
    device = replace(SCANNERS[scanner.upper()], **{k: v for k, v in given.items() if v is not None})
    numbers = asdict(device) | asdict(faults) | {"seed": seed, "lean_mm": abs(lean_mm)}
    if bad := next((name for name, value in numbers.items() if not 0 <= value < np.inf), None):
        raise InputError(f"--{bad.replace('_', '-')} must be a number from 0 up")
    rng = np.random.default_rng(seed)
    design = read_design(Path(ifc), fittings=True) if ifc else build_hall(hall or random_hall(rng))
    if not design.members:
        raise InputError(f"{ifc}: has no straight steel members")
    if stations is None:
        stations = int(np.clip(np.ptp(design.ends, axis=0)[:2].prod() / 80, 4, MAX_STATIONS))
    if not 1 <= stations <= MAX_STATIONS:
        raise InputError(f"--stations must be from 1 to {MAX_STATIONS}")
    with staged_folder(Path(output), [Path(ifc)] if ifc else []) as folder:
        cloud, _, members = survey(design, device, stations, faults, rng)
        name = f"scan.{suffix.lower()}"
        write_cloud(folder / name, cloud)
        if not ifc:
            write_design(folder / "design.ifc", design)
        head = {"schema": SCHEMA, "seed": seed, "scanner": asdict(device), "faults": asdict(faults)}
        truth = plain(head | {"points": len(cloud), "stations": cloud.stations, "members": members})
        (folder / "truth.json").write_text(json.dumps(truth, indent=1), "utf-8")
    return truth | {"scan": str(Path(output, name)), "ifc": str(ifc or Path(output, "design.ifc"))}
