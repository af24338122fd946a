"""The fast renderer against Cycles at 16 samples: the same scenes, to labelled files on disk.

    python benchmarks/renderers.py FOLDER [--count 34] [--size 512] [--seed 77]

The two datasets stay in FOLDER. Processor time includes Blender's, and its start.
"""

import argparse
import os
import time
from pathlib import Path

from asbuilt import jobs
from asbuilt.synth.cycles import close_blender


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=34)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--seed", type=int, default=77)
    options = parser.parse_args()
    generate, processor = jobs.synth_filaments, {}
    for renderer in ("fast", "cycles"):
        before, began = sum(os.times()[:4]), time.perf_counter()
        settings = {"seed": options.seed, "renderer": renderer, "size": options.size}
        generate(options.folder / renderer, options.count, **settings)
        close_blender()  # A child's time counts once it has ended.
        processor[renderer] = (sum(os.times()[:4]) - before) / options.count
        wall = (time.perf_counter() - began) / options.count
        print(f"{renderer}: {processor[renderer]:.3f} s of processor time, {wall:.3f} s an image")
    print(f"fast is {processor['cycles'] / processor['fast']:.1f} times as fast, by processor time")


if __name__ == "__main__":
    main()
