"""The accuracy figures of docs/filaments.md, on simulators that the model has never seen.

    python benchmarks/filament_accuracy.py [scans] [breaks] [photos] [toolpaths] [--seeds 3]

The toolpaths need ../shared.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from simulated_photos import shade_wall, stick_marker, view_from
from simulated_walls import Spec, WallScan, score, score_breaks, simulate, simulate_toolpath

from asbuilt import jobs
from asbuilt.formats.clouds import read_point_properties, write_cloud
from asbuilt.formats.images import write_image
from asbuilt.formats.toolpaths import read_toolpath
from asbuilt.geometry.cloud import Cloud

FIRST_SEED = 100
TOOLPATHS = Path(__file__).resolve().parents[2] / "shared/data/toolpaths"
SMALL = Spec(points=400_000, layers=20, length=0.8)
LOBED = Spec(1_000_000, 20, length=1.8, width=0.03, plan="lobed", both_sides=True)
SHOTCRETE = Spec(
    400_000, 16, 0.024, profile="arch", groove=0.12, wobble=0.08, roughness=0.001, noise=0.0008
)
WALLS = {
    "Flat, 1 M points": Spec(),
    "Closed and lobed, both sides": LOBED,
    "The same, helical and turned at random": replace(LOBED, helical=True, turn=(2, 1.5, 0.3)),
    "Double skin, leaning 17°": replace(
        SMALL, points=900_000, cavity=0.06, lean=0.3, both_sides=True
    ),
    "Points 2.6 mm apart": replace(SMALL, points=90_000, noise=0.0004),
    "Shotcrete, grooves 2.9 mm deep": SHOTCRETE,
    "Shotcrete, grooves 1.9 mm deep": replace(SHOTCRETE, groove=0.08),
}
BROKEN = {
    "Flat, holes": replace(SMALL, breaks=8),
    "Flat, set back by a groove's depth": replace(SMALL, breaks=8, break_depth=1),
    "Closed and lobed, holes": replace(LOBED, breaks=8),
    "Shotcrete, set back by 6 mm": replace(SHOTCRETE, breaks=8, break_depth=2),
}


def inspect(scan: WallScan, folder: Path, **options: object) -> tuple[dict, np.ndarray]:
    write_cloud(folder / "wall.ply", Cloud(scan.points))
    record = jobs.filaments(folder / "wall.ply", folder / "out", **options)["inputs"][0]
    labels = read_point_properties(folder / "out" / record["labels"], ["instance"])
    return record, labels["instance"]


def scans(folder: Path, seeds: range) -> None:
    print("| Wall | F1 | Height error | Worst layer | False breaks | Other false defects |")
    for name, spec in WALLS.items():
        figures, kinds = [], Counter()
        for seed in seeds:
            record, instance = inspect(scan := simulate(spec, seed), folder)
            figures.append(score(scan, instance, record["filaments"]))
            kinds.update(defect["kind"] for defect in record["defects"])
        f1, mean, worst = np.array(
            [[f["f1"], f["mean_error_mm"], f["worst_error_mm"]] for f in figures]
        ).T
        errors = f"{f1.mean():.3f} | {mean.mean():.2f} mm | {worst.max():.2f} mm"
        print(
            f"| {name} | {errors} | {kinds['break']} | {kinds.total() - kinds['break']} |",
            flush=True,
        )


def breaks(folder: Path, seeds: range) -> None:
    print("| Breaks | Planted | Found once | False |")
    for name, spec in BROKEN.items():
        counts = Counter()
        for scan in (simulate(spec, seed) for seed in seeds):
            counts.update(score_breaks(scan, inspect(scan, folder)[0]["defects"]))
        print("| {0} | {planted} | {found_once} | {false} |".format(name, **counts), flush=True)


def photos(folder: Path, seeds: range) -> None:
    print("| Turned, tilted, rolled | Height error | Worst layer |")
    for angles in ((0, 0, 0), (0, 0, 60), (45, 0, 0), (0, 35, 0), (35, 25, 20)):
        errors = []
        for seed in seeds:
            heights = np.random.default_rng(seed).normal(30, 1.5, 18)
            wall = stick_marker(shade_wall(heights, (620, 1000), seed), (420, 240), 119)
            write_image(folder / "wall.png", view_from(wall, *angles, (1050, 1400))[0].image)
            found = jobs.filaments(folder / "wall.png", folder / "out", marker=119)["inputs"][0]
            errors += [
                *(np.array([f["height_mm"] for f in found["filaments"]], float) / heights - 1)
            ]
        mean, worst = (100 * f(np.abs(errors)) for f in (np.nanmean, np.nanmax))
        print(f"| {'°, '.join(map(str, angles))}° | {mean:.1f} % | {worst:.1f} % |", flush=True)


def toolpaths(folder: Path, _: range) -> None:
    print("| Toolpath | Slump | Layers | Median height | Mean deviation | Verdict | False breaks |")
    for path in sorted(TOOLPATHS.glob("*.gcode")):
        layers = [layer.paths for layer in read_toolpath(path).layers]
        for slump in (0, 5):
            scan = simulate_toolpath(layers, 0.0075 * (1 - slump / 100), spacing=0.001)
            record = inspect(scan, folder, plan=path)[0]
            plan, false = record["plan"], score_breaks(scan, record["defects"])["false"]
            print(
                f"| {path.name} | {slump} % | {len(record['filaments'])} of {len(layers)} "
                f"| {record['median_height_mm']:.2f} mm | {plan['mean_deviation_percent']:+.1f} % "
                f"| {plan['verdict']} | {false} |"
            )


def main() -> None:
    parts = {part.__name__: part for part in (scans, breaks, photos, toolpaths)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](Path(folder), range(FIRST_SEED, FIRST_SEED + options.seeds))


if __name__ == "__main__":
    main()
