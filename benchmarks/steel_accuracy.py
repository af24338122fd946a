"""Score `asbuilt steel` against the planted truth of simulated scans, and print a table.

    python benchmarks/steel_accuracy.py [CASE...] [--ifc FOLDER] [--method fit] [--seed 1000]

Scans are plain PLY files with no scanner positions, except in the case "stations".
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud, write_cloud
from asbuilt.formats.ifc import read_design
from asbuilt.geometry.levelled import apply, levelled

CASES = {
    "halls": {},
    "stations": {"suffix": "e57"},
    "misregistered": {"misregistration_mm": 2.0},
    "BLK360": {"scanner": "BLK360", "noise_mm": None, "step_deg": None},
    "two-stations": {"stations": 2},
    "utm-lean": {"lean_mm": 30.0},
    "control": {"lean_mm": 30.0},
    "real-ifc": {"stations": 6},
}
CHECKS = ("C1", "C2", "C3", "C4", "C5")


def prepare(case: str, seed: int, ifc: Path | None, folder: Path) -> dict:
    """Simulate one scan into `folder` unless it is there, and return its truth."""
    if not (folder / "case.json").exists():
        rng = np.random.default_rng([seed, 1])
        options = {"stations": int(rng.integers(4, 7)), "step_deg": rng.uniform(0.13, 0.2)}
        options |= {"noise_mm": 2.0, "suffix": "ply"} | CASES[case]
        truth = jobs.simulate_scan(folder, ifc, seed=seed, **options)
        if case in ("utm-lean", "control"):
            move_to_map(truth, folder, 0.9996 if case == "control" else 1.0, rng)
        (folder / "case.json").write_text(json.dumps(truth))
    return json.loads((folder / "case.json").read_text())


def move_to_map(truth: dict, folder: Path, scale: float, rng: np.random.Generator) -> None:
    """Turn the scan and move it to UTM, and write four control points measured to 0.5 mm."""
    matrix = levelled(rng.uniform(0, 2 * np.pi), np.array([604_321.7, 5_792_345.2, 71.3]), scale)
    cloud = read_cloud(Path(truth["scan"]))
    write_cloud(Path(truth["scan"]), replace(cloud, points=apply(matrix, cloud.points)))
    ends = read_design(Path(truth["ifc"])).ends
    (x0, y0, _), (x1, y1, _) = ends.min(axis=0) - 2, ends.max(axis=0) + 2
    model = np.array([(x0, y0, 0.2), (x1, y0, 1.5), (x1, y1, 0.4), (x0, y1, 1.1)])
    rows = np.hstack([apply(matrix, model + rng.normal(0, 0.0005, (4, 3))), model])
    header = "scan_x,scan_y,scan_z,model_x,model_y,model_z"
    np.savetxt(folder / "control.csv", rows, "%.4f", ",", header=header, comments="")


def compare(
    truth: dict, result: dict, case: str, longer: float = 0
) -> Iterator[tuple[str, object, str]]:
    """Yield each observation: what it is of, its value, and words for whoever follows it up."""
    for true, found in zip(truth["members"], result["members"], strict=True):
        if found["length_mm"] < 1000 * longer:
            continue
        fault, assessed = true["fault"], found["status"] == "assessed"
        about = (
            f"{true['id']} {true['profile']} {fault} {true['points']} points: {found['findings']}"
        )
        right = found["found_profile"] == true["profile"] and found["rotated"] == (
            fault == "turned"
        )
        if true["visible"]:
            yield "named", assessed and right, about
        if fault == "missing":
            yield "found", found["status"] == "not_erected", about
        else:
            yield "not called missing", found["status"] != "not_erected", about
        if fault in ("swapped", "turned") and true["visible"]:
            yield "found", assessed and right, about
        elif assessed and fault not in ("swapped", "turned"):
            wrong = any(text.startswith(("wrong", "turned")) for text in found["findings"])
            yield "not accused", not wrong, about
        for name in CHECKS[case == "utm-lean" :]:
            if (check := found["checks"].get(name)) and name in true["values_mm"]:
                value, limit = true["values_mm"][name], check["limit_mm"]
                error, doubt = abs(check["value_mm"] - value), check["uncertainty_mm"]
                words = f"{about[:40]} {name} {value:.1f} as {check['value_mm']} ± {doubt}"
                yield "error", error, words
                yield "covered", error <= doubt, words
                yield "no false pass", not (value > limit + 1 and check["verdict"] == "pass"), words
                if abs(value - limit) > 3 and not check["not_judged"]:
                    yield (
                        "verdict",
                        check["verdict"] == ("fail" if value > limit else "pass"),
                        words,
                    )


def table_row(case: str, scans: int, seen: list[tuple[str, object]]) -> str:
    right, total = Counter(kind for kind, value in seen if value), Counter(kind for kind, _ in seen)
    errors = [value for kind, value in seen if kind == "error"] or [np.nan]
    cells = [
        f"{case} ({scans})",
        f"{right['named']} of {total['named']}",
        f"{np.percentile(errors, 95):.2f}",
        total["no false pass"] - right["no false pass"],
        *(f"{100 * right[kind] / max(total[kind], 1):.1f} %" for kind in ("verdict", "covered")),
        f"{right['found']} of {total['found']}",
        *(total[kind] - right[kind] for kind in ("not called missing", "not accused")),
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--ifc", type=Path, help='a folder of models, for the case "real-ifc"')
    parser.add_argument("--method", default="model+fit")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--scans", type=int, default=6, help="halls in each case")
    parser.add_argument("--keep", type=Path, help="a folder in which scans are kept for reuse")
    parser.add_argument("--explain", action="store_true", help="list every miss")
    options = parser.parse_args()
    print(
        "| Case (scans) | Visible members named right | Error, 95th percentile (mm) | False passes "
        "| Right verdicts | Errors covered | Planted faults found | Wrongly missing "
        "| Wrongly swapped or turned |\n" + "|---" * 9 + "|"
    )
    for case in options.cases:
        models = [None] * options.scans
        if case == "real-ifc":
            models = sorted(options.ifc.glob("*.ifc*")) if options.ifc else []
        seen, long = [], []
        for seed, ifc in enumerate(models, options.seed + 100 * list(CASES).index(case)):
            with tempfile.TemporaryDirectory() as scratch:
                folder = (options.keep or Path(scratch)) / f"{case}-{seed}"
                truth = prepare(case, seed, ifc, folder)
                control = folder / "control.csv" if case == "control" else None
                try:
                    result = jobs.steel(
                        [truth["scan"]],
                        truth["ifc"],
                        Path(scratch, "out"),
                        control_points=control,
                        method=options.method,
                    )
                except InputError as error:
                    print("Refused:", error)
                    continue
            long += [entry[:2] for entry in compare(truth, result, case, longer=2)]
            for kind, value, words in compare(truth, result, case):
                seen.append((kind, value))
                if options.explain and (
                    value > 1.5 if kind == "error" else not value and kind != "covered"
                ):
                    print(f"  {seed} {kind}: {words}")
        print(table_row(case, len(models), seen), flush=True)
        if case == "real-ifc":
            print(table_row("of those, members from 2 m", len(models), long), flush=True)


if __name__ == "__main__":
    main()
