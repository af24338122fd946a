"""Score the naming of unseen synthetic sections, against noise and coverage.

python benchmarks/steel_sections.py [--count 100] [--model FILE]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from asbuilt.geometry.slabs import class_names
from asbuilt.infer.steel.section_model import SectionModel
from asbuilt.synth.steel.recipe import DEFAULT
from asbuilt.synth.steel.sections import draw, random_slab

_UNFILTERED = replace(DEFAULT, scan=replace(DEFAULT.scan, least_seen=0))
# The generator's options, and whether outlines are fitted.
ROWS = {
    "the model alone": ({}, False),
    "noise 1 mm": ({"noise": 0.001}, True),
    "noise 4 mm": ({"noise": 0.004}, True),
    "one station": ({"views": 1}, True),
    "four stations": ({"views": 4}, True),
    "mostly hidden profiles too": ({"recipe": _UNFILTERED}, True),
}


def middle(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask).mean(axis=0)


def score(model: SectionModel, count: int, options: dict, fit: bool) -> str:
    """Return a row's cells. A detection is right with the right class and an IoU of 0.5."""
    classes, found, planted, errors = class_names(), 0, 0, []
    for seed in range(count):
        sample = draw(random_slab(np.random.default_rng([4242, seed]), classes, **options), 1024)
        detections = model.detect(sample.image, classes, fit)
        found, planted = found + len(detections), planted + len(sample.classes)
        for number, index in enumerate(sample.classes, 1):
            true = sample.mask == number
            for mask in (one.mask for one in detections if one.name == classes[index]):
                if (mask & true).sum() >= 0.5 * (mask | true).sum():
                    errors.append(np.linalg.norm(middle(mask) - middle(true)))
                    break
    shares = (len(errors) / max(total, 1) for total in (found, planted))
    return "{} | {:.2f} | {:.2f} | {:.1f}".format(planted, *shares, np.percentile(errors, 95))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="images in each row")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model = SectionModel(options.model)
    print(
        "| Sections | Profiles | Precision | Recall | Error of the middle, 95th percentile (mm) |"
    )
    print("|---" * 5 + "|")
    for name, row in ROWS.items():
        print(f"| {name} | {score(model, options.count, *row)} |", flush=True)


if __name__ == "__main__":
    main()
