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
from asbuilt.formats.images import read_photo, write_image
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


def score_seams(model: Path | None, photos: Path, scorer: Path, labels: Path) -> dict[str, float]:
    """Return the seam scores on a folder with photos/ and grooves/, and the time for each photo."""
    network, seconds = open_model(model, "filaments"), []
    for path in sorted((photos / "photos").iterdir()):
        photo, began = read_photo(path), time.process_time()
        ids = predict_labels(network, photo)[0]
        seconds.append(time.process_time() - began)
        write_image(labels / path.name, ids)
    scores = subprocess.check_output([sys.executable, scorer, labels, photos / "grooves"])
    return json.loads(scores) | {"ms_per_photo": round(1000 * sum(seconds) / len(seconds), 1)}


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
        print(json.dumps({"arch": arch, "synthetic": scores, "real": seams}), flush=True)


if __name__ == "__main__":
    main()
