"""Time the whole `asbuilt steel` command on a simulated hall.

    python benchmarks/steel_speed.py [--copies 1 3 33] [--keep FOLDER]

One hall has 33 members and 4 M points. `--copies` lays so many side by side, to show how time and
memory grow. Needs Linux or macOS for the memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import ifcopenshell.guid
import numpy as np

from asbuilt.formats.clouds import write_cloud
from asbuilt.formats.ifc import write_design
from asbuilt.geometry.cloud import Cloud
from asbuilt.geometry.members import Design
from asbuilt.synth.scanner import Scanner
from asbuilt.synth.steel.erection import Faults
from asbuilt.synth.steel.hall import Hall, build_hall
from asbuilt.synth.steel.survey import survey


def make_hall(folder: Path, copies: int = 1, points: int = 4_000_000) -> None:
    """Write `scan.ply` and `design.ifc`, with so many `points` for each copy of the hall."""
    design = build_hall(Hall())
    cloud = survey(design, Scanner(0.155, 2.0), 5, Faults(), np.random.default_rng(7))[0]
    kept = np.sort(np.random.default_rng(0).permutation(len(cloud))[:points])
    places = [np.array([n % 6 * 35.0, n // 6 * 29.0, 0]) for n in range(copies)]
    members = [
        replace(member.moved(place), guid=ifcopenshell.guid.new())
        for place in places
        for member in design.members
    ]
    plates = [(corners + place, faces) for place in places for corners, faces in design.fittings]
    folder.mkdir(parents=True, exist_ok=True)
    write_design(folder / "design.ifc", Design(members, fittings=plates))
    scan = cloud.points[kept] + np.array(places)[:, None]
    write_cloud(folder / "scan.ply", Cloud(scan.reshape(-1, 3)))


def time_command(folder: Path) -> dict[str, float]:
    """Run the command on what `make_hall` wrote, and return its size and what it cost."""
    files = [folder / "scan.ply", "--ifc", folder / "design.ifc", "-o", folder / "out"]
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "asbuilt", "steel", *files], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit("asbuilt steel failed")
    result = json.loads((folder / "out" / "result.json").read_text("utf-8"))
    points = result["inputs"][0]["points"]
    return {
        "members": len(result["members"]),
        "points": points,
        "seconds": seconds,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "bytes_a_point": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / points,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, nargs="+", default=[1])
    parser.add_argument("--points", type=int, default=4_000_000, help="in each copy")
    parser.add_argument("--keep", type=Path, help="a folder in which halls are kept for reuse")
    parser.add_argument("--make", type=Path, help="only write the first hall into this folder")
    options = parser.parse_args()
    if options.make:
        make_hall(options.make, options.copies[0], options.points)
        return
    print("| Members | Points | Seconds | CPU seconds | Peak bytes a point |\n" + "|---" * 5 + "|")
    for copies in options.copies:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / f"hall-{copies}-{options.points}"
            if not (folder / "scan.ply").exists():
                # In a process of its own, because a child's peak memory starts from its parent's.
                size = ["--copies", str(copies), "--points", str(options.points)]
                subprocess.run([sys.executable, __file__, "--make", folder, *size], check=True)
            row = "| {:,} | {:,} | {:.1f} | {:.1f} | {:.0f} |"
            print(row.format(*time_command(folder).values()), flush=True)


if __name__ == "__main__":
    main()
