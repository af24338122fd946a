"""Time and memory of the whole `asbuilt filaments` command as a simulated print grows.

    python benchmarks/filament_scale.py [--millions 1 5 50] [--keep FOLDER]

The wall is scanned from both sides at about 0.9 mm. Needs Linux, and 10 GB to make the largest.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simulated_walls import Spec, simulate

from asbuilt.formats.clouds import write_cloud
from asbuilt.geometry.cloud import Cloud


def wall(millions: float) -> Spec:
    layers, length = round(24 * millions**0.5), 1.0 * millions**0.5
    return Spec(int(millions * 1e6), layers, length=length, both_sides=True, plan="bowed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 5, 50])
    parser.add_argument("--keep", type=Path, help="a folder in which scans are kept for reuse")
    parser.add_argument("--make", type=Path, help="only write the first scan to this file")
    options = parser.parse_args()
    if options.make:
        write_cloud(options.make, Cloud(simulate(wall(options.millions[0])).points))
        return
    print("| Points | Layers found | Seconds | Peak bytes a point |\n|---|---|---|---|")
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as scratch:
            scan = (options.keep or Path(scratch)) / f"wall-{millions:g}.ply"
            if not scan.exists():  # Apart, because a child's peak memory starts from its parent's.
                making = ["--millions", str(millions), "--make", scan]
                subprocess.run([sys.executable, __file__, *making], check=True)
            start = time.perf_counter()
            words = [sys.executable, "-m", "asbuilt", "filaments", scan, "-o", scratch]
            usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL).pid, 0)[2]
            seconds = time.perf_counter() - start
            record = json.loads(Path(scratch, "result.json").read_text("utf-8"))["inputs"][0]
            found = f"{len(record['filaments'])} of {wall(millions).layers}"
            memory = 1024 * usage.ru_maxrss / record["points"]
            print(f"| {millions:g} M | {found} | {seconds:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
