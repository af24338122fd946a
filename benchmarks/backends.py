"""The U-Net against YOLO11n-seg: trained from scratch on one dataset for the same processor time.

    python benchmarks/backends.py DATASET FOLDER [--minutes 8] [--photos DIR --scorer FILE]

Models that FOLDER holds already are only measured.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from asbuilt import jobs
from asbuilt.formats.images import read_photo
from asbuilt.infer.prediction import open_model, predict_labels

SHARED = Path(__file__).resolve().parents[2] / "shared"
STEPS = {"unet": 400, "yolo": 280}  # An epoch of about 100 s, so that both validate as often.


def train(dataset: Path, folder: Path, arch: str, minutes: float) -> Path:
    from asbuilt.train import loop

    loop.clock = time.process_time  # Other work on the machine then takes nothing from either.
    if not (folder / arch / "model.onnx").exists():
        options = {"arch": arch, "init": "scratch", "minutes": minutes, "steps": STEPS[arch]}
        jobs.train(dataset, folder / arch, **options)
    return folder / arch / "model.onnx"


def score_seams(model: Path | None, photos: Path, scorer: Path, output: Path) -> dict[str, float]:
    """Return the scores of `asbuilt filaments` on a folder with photos/ and grooves/."""
    jobs.filaments(photos / "photos", output, model=model)
    command = [sys.executable, scorer, output / "labels", photos / "grooves"]
    return json.loads(subprocess.check_output(command))


def milliseconds_per_photo(model: Path, photos: Path) -> float:
    """Return the processor time from a decoded photo to its instances."""
    network = open_model(model)
    images = [read_photo(path) for path in sorted((photos / "photos").iterdir())]
    began = time.process_time()
    for image in images:
        predict_labels(network, image)
    return round(1000 * (time.process_time() - began) / len(images), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--photos", type=Path, default=SHARED / "data/filament-photos/check")
    parser.add_argument("--scorer", type=Path, default=SHARED / "tools/score-seams")
    options = parser.parse_args()
    for arch in ("yolo", "unet"):
        model = train(options.dataset, options.folder, arch, options.minutes)
        scores = jobs.evaluate(options.dataset, model=model)
        seams = score_seams(model, options.photos, options.scorer, options.folder / arch / "check")
        seams["ms_per_photo"] = milliseconds_per_photo(model, options.photos)
        print(json.dumps({"arch": arch, "synthetic": scores, "real": seams}), flush=True)


if __name__ == "__main__":
    main()
