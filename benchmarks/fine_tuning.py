"""What fine-tuning the shipped filament model on a few real photos does to the score on others.

    python benchmarks/fine_tuning.py FOLDER [--counts 0 5 20 62]

The photos are taken evenly from the pool. The models are made of outside data, and must not ship.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from backends import SHARED, score_seams

from asbuilt import jobs

PHOTOS = SHARED / "data/filament-photos"


def fine_tune(count: int, folder: Path) -> Path:
    pool = sorted((PHOTOS / "pool/photos").iterdir(), key=lambda path: int(path.stem))
    for kind in ("photos", "grooves"):
        (folder / "chosen" / kind).mkdir(parents=True, exist_ok=True)
        for index in np.linspace(0, len(pool) - 1, count).round().astype(int):
            shutil.copy(PHOTOS / "pool" / kind / pool[index].name, folder / "chosen" / kind)
    jobs.import_dataset(folder / "chosen", folder / "set", scenes="one")
    return Path(jobs.train(folder / "set", folder / "run", init="shipped")["model"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[0, 5, 20, 62])
    options = parser.parse_args()
    for count in options.counts:
        folder = options.folder / str(count)
        model = fine_tune(count, folder) if count else None
        scores = score_seams(
            model, PHOTOS / "check", SHARED / "tools/score-seams", folder / "check"
        )
        print(json.dumps({"fine_tuned_on": count} | scores), flush=True)


if __name__ == "__main__":
    main()
