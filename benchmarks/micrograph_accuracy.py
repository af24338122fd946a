"""How well sections are segmented, and what compositing and ranking gain.

    python benchmarks/micrograph_accuracy.py simulated
    python benchmarks/micrograph_accuracy.py specimens FOLDER
    python benchmarks/micrograph_accuracy.py four-labels FOLDER

FOLDER has `images/` and `masks/` of CT slices, named by specimen as in D1-0-292.tif. Prints
Markdown tables.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from asbuilt import jobs
from asbuilt.formats.class_masks import read_classes
from asbuilt.formats.datasets import SampleFiles, open_dataset
from asbuilt.formats.micrographs import read_micrograph
from asbuilt.formats.results import Json
from asbuilt.geometry.phases import AIR, OUTSIDE
from asbuilt.infer.micrographs.scores import Scores
from asbuilt.infer.micrographs.segmentation import segment
from asbuilt.infer.model import Model
from asbuilt.synth.micrographs.surfaces import SURFACES

Samples = Sequence[SampleFiles]
SHORT_RUN = {"epochs": 1, "steps": 250}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    row(*names)
    print("|" + "---|" * len(names))


def score(model_file: Path | None, samples: Samples, *totals: Scores) -> Json:
    model = Model("micrographs", model_file)
    scores = Scores(model.card.channels)
    for files in samples:
        truth, found = read_classes(files.mask), segment(model, read_micrograph(files.image))
        for each in (scores, *totals):
            each.add(truth, found.labels)
    return scores.summary()


def every_sample(folder: Path) -> list[SampleFiles]:
    return [files for split in open_dataset(folder).splits.values() for files in split]


def simulated(work: Path) -> None:
    header("Surface", "Paste", "Aggregate", "Air", "Mean IoU", "Air error, pooled", "Of one image")
    total = Scores(Model("micrographs").card.channels)

    def show(name: str, found: Json) -> None:
        ious = (f"{value:.3f}" for value in (*found["iou"].values(), found["mean_iou"]))
        errors = found["air_error_points"], found["mean_image_air_error_points"]
        row(name, *ious, f"{errors[0]:+.2f}", f"{errors[1]:.2f}")

    for seed, surface in enumerate(SURFACES, 1000):
        jobs.synth_micrographs(work / surface, 25, surfaces=surface, seed=seed, jobs=1)
        show(surface, score(None, every_sample(work / surface), total))
    show("all", total.summary())


def folds(folder: Path) -> list[tuple[str, Samples, Samples]]:
    """Return each specimen's name, the slices of the others, and its own."""
    named = [(files.place.name.split("-")[0], files) for files in every_sample(folder)]
    return [
        (name, [f for n, f in named if n != name], [f for n, f in named if n == name])
        for name in sorted({name for name, _ in named})
    ]


def copied(samples: Samples, folder: Path) -> Path:
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for files in samples:
        shutil.copy(files.image, folder / "images")
        shutil.copy(files.mask, folder / "masks")
    return folder


def best_threshold(samples: Samples) -> float:
    """Return the void IoU of the best threshold on the raw values, chosen knowing the masks."""
    values = np.concatenate([cv2.imread(str(f.image), -1).ravel() for f in samples])
    truth = np.concatenate([read_classes(f.mask).ravel() for f in samples])
    inside = truth != OUTSIDE
    air = (truth[inside] == AIR)[np.argsort(values[inside])]
    both = air.cumsum()
    return float((both / (both[-1] + np.arange(1, len(air) + 1) - both)).max())


def specimens(work: Path, folder: Path) -> None:
    header("Left out", "Best threshold", "Starter", "Trained", "Air, found and true", "Training")
    for name, others, own in folds(folder):
        start = time.process_time()
        run = jobs.train(copied(others, work / name), work / f"{name}-run", task="micrographs")
        taken, found = time.process_time() - start, score(Path(run["model"]), own)
        ious = best_threshold(own), score(None, own)["iou"]["air"], found["iou"]["air"]
        air = f"{found['air_percent']:.2f} %, {found['true_air_percent']:.2f} %"
        row(name, *(f"{iou:.3f}" for iou in ious), air, f"{taken:.0f} s")


def four_labels(work: Path, folder: Path) -> None:
    """Each seed leaves out another specimen, and picks four slices of the rest."""
    header("Seed, left out", "Random", "Random, composited", "Entropy", "Entropy, composited")
    table = []
    for seed, (name, pool, own) in enumerate(folds(folder)):
        ranked = jobs.rank([files.image for files in pool], task="micrographs", top=4)["images"]
        unsure = {record["file"] for record in ranked if record["picked"]}
        choices = {
            "random": [pool[i] for i in np.random.default_rng(seed).permutation(len(pool))[:4]],
            "entropy": [files for files in pool if files.image.name in unsure],
        }
        table.append(ious := [])
        for choice, picks in choices.items():
            plain, mixed = copied(picks, work / f"{name}-{choice}"), work / "mixed"
            jobs.synth_micrographs(mixed, 30, source=plain, seed=seed, jobs=1)
            for sets in ([plain], [plain, mixed]):
                run = jobs.train(sets, work / "run", task="micrographs", seed=seed, **SHORT_RUN)
                ious.append(score(Path(run["model"]), own)["iou"]["air"])
        row(f"{seed}, {name}", *(f"{iou:.3f}" for iou in ious))
    row("Mean", *(f"{iou:.3f}" for iou in np.mean(table, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["simulated", "specimens", "four-labels"])
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.trial == "simulated":
            simulated(Path(scratch))
        else:
            trial = specimens if arguments.trial == "specimens" else four_labels
            trial(Path(scratch), arguments.folder)
