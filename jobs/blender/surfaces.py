"""Results of photos and micrographs, as grids of colour, label and relief for the scene."""

from pathlib import Path

import cv2
import numpy as np

from ...formats.class_masks import read_classes
from ...formats.images import read_mask, read_photo
from ...formats.micrographs import read_micrograph
from ...formats.results import Json
from ...geometry.phases import AIR
from ...report.micrographs import FIGURES
from ...report.planes import reduced
from . import filaments

MOST_SHOWN = 12
_VERTICES = 1_000_000  # For all the pictures of a result together.
_PLANE, _DEEP = 128, 64  # In a height map: the polished plane, and how far below a deep void ends.


def describe(folder: Path, job: str, records: list[Json]) -> list[Json]:
    """Return the first inputs. `colours`, `labels` and `relief` (in cells) are grids of (h, w)."""
    records = records[:MOST_SHOWN]
    side = int((_VERTICES / len(records)) ** 0.5)
    one = _section if job == "micrographs" else _photo
    return [{"name": Path(r["file"]).stem} | one(folder, r, side) for r in records]


def _photo(folder: Path, record: Json, side: int) -> Json:
    labels = _shrink(read_mask(folder / "labels" / Path(record["labels"]).name), side)
    path = Path(record["path"])
    listing = filaments.listing(record)
    rows = [(row["name"], row["value"]) for row in listing["findings"]]
    colours = _colours(read_photo(path) if path.is_file() else None, labels)
    return {"colours": colours, "labels": labels, "relief": None, "rows": rows} | {
        "summary": listing["summary"]
    }


def _section(folder: Path, record: Json, side: int) -> Json:
    labels = _shrink(read_classes(folder / "labels" / Path(record["labels"]).name), side)
    path = Path(record["path"])
    colours = _colours(read_micrograph(path) if path.is_file() else None, labels)
    relief, notes = _bowls(labels == AIR), ["The relief is schematic: each void is a bowl."]
    if record["heights"]:
        heights = read_micrograph(folder / "heights" / Path(record["heights"]).name)
        level = (_colours(heights, labels)[..., 0].astype(np.float32) - _PLANE) / _DEEP
        relief = level * max(-float(relief.min()), max(labels.shape) / 100)
        notes = ["The relief is the model's estimate, and has no unit."]
    rows = [
        (name, f"{record[key]:.{decimals}f} {unit}")
        for key, (name, unit, decimals) in FIGURES.items()
        if record[key] is not None
    ]
    summary = " ".join(record["notes"] + notes)
    return {
        "colours": colours,
        "labels": labels,
        "relief": relief,
        "rows": rows,
        "summary": summary,
    }


def _shrink(labels: np.ndarray, side: int) -> np.ndarray:
    """Return labels with about `side`² cells at most."""
    zoom = min(side / labels.size**0.5, 1)
    size = [max(round(length * zoom), 2) for length in labels.shape[::-1]]
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _colours(image: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """Return an image at the size of the labels, or plain grey for one that has been moved."""
    if image is None:
        return np.full((*labels.shape, 3), 150, np.uint8)
    small = reduced(image, max(labels.shape))
    return cv2.resize(small, labels.shape[::-1], interpolation=cv2.INTER_AREA)


def _bowls(air: np.ndarray) -> np.ndarray:
    """Return (h, w) float32 levels at which each void is a hemisphere as wide as it is."""
    framed = np.pad(air, 1).view(np.uint8)
    inside = cv2.distanceTransform(framed, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    count, numbers = cv2.connectedComponents(air.view(np.uint8))
    voids = np.asarray(numbers, np.int32)
    radii = np.zeros(count, np.float32)
    np.maximum.at(radii, voids[air], inside[air])
    return -np.sqrt(inside * (2 * radii[voids] - inside))
