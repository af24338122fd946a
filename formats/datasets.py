"""Datasets in Ultralytics' layout, with exact masks beside the polygons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy import ndimage

from ..errors import InputError
from .images import IMAGE_SUFFIXES, write_image
from .results import Json, plain, version

SPLITS = ("train", "val", "test")
SCHEMA = 1


@dataclass(frozen=True)
class Sample:
    """One labelled image.

    image: (h, w, 3) uint8 RGB.
    mask: (h, w) uint16 instance ids from 1 to k with none left out; 0 is background.
    classes: the class index of each of the k instances.
    extras: further (h, w) uint8 or uint16 label images, by the name of their folder.
    """

    image: np.ndarray
    mask: np.ndarray
    classes: Sequence[int]
    extras: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class SampleFiles:
    """Where one sample of a stored dataset lies. `place` is its path below `images/`."""

    root: Path
    place: Path

    @property
    def image(self) -> Path:
        return self.root / "images" / self.place

    def beside(self, folder: str, suffix: str = ".png") -> Path:
        """Return the sample's file in another folder, such as "masks"."""
        return self.root / folder / self.place.with_suffix(suffix)


@dataclass(frozen=True)
class Dataset:
    """A stored dataset. `task` and `classes` are unknown for a plain folder of images and masks."""

    task: str | None
    classes: list[str]
    splits: dict[str, list[SampleFiles]]
    provenance: Json


def renumber(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `ids` as uint16 without gaps and in the same order, and the former id of each."""
    present = np.flatnonzero(np.bincount(ids.ravel())[1:]) + 1
    table = np.zeros(int(ids.max()) + 1, np.uint16)
    table[present] = np.arange(1, len(present) + 1)
    return table[ids], present


def split_of(scene: int) -> str:
    """Return a scene's split: of every ten, eight train, one validates and one tests."""
    return {1: "val", 2: "test"}.get(scene % 10, "train")


def write_sample(root: Path, split: str, name: str, sample: Sample) -> None:
    """Write a sample's image, mask, polygons and extras."""
    files = SampleFiles(root, Path(split, f"{name}.png"))
    write_image(files.image, sample.image)
    for folder, labels in {"masks": sample.mask.astype(np.uint16), **sample.extras}.items():
        write_image(files.beside(folder), labels)
    size = sample.mask.shape[::-1]
    lines = []
    for index, outline in zip(sample.classes, outlines(sample.mask), strict=True):
        numbers = (" %.6f" * outline.size) % tuple((outline / size).ravel().tolist())
        lines.append(f"{index}{numbers}\n")
    path = files.beside("labels", ".txt")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), "utf-8")


def write_manifest(root: Path, task: str | None, classes: Sequence[str], provenance: Json) -> None:
    """Write `data.yaml`. It has no `path`, so the set can be moved."""
    manifest = {split: f"images/{split}" for split in SPLITS} | {
        "names": dict(enumerate(classes)),
        "asbuilt": plain({"schema": SCHEMA, "version": version(), "task": task} | provenance),
    }
    for folder in ("images", "labels", "masks"):
        for split in SPLITS:
            (root / folder / split).mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True)
    (root / "data.yaml").write_text(text, "utf-8")


def open_dataset(path: Path) -> Dataset:
    """Open a dataset by its folder or `data.yaml`. Images outside a split's folder train."""
    root = path.parent if path.name == "data.yaml" else path
    manifest = _read_manifest(root / "data.yaml")
    splits: dict[str, list[SampleFiles]] = {split: [] for split in SPLITS}
    for image in sorted((root / "images").rglob("[!.]*")):
        if image.suffix.lower() not in IMAGE_SUFFIXES:
            continue
        files = SampleFiles(root, image.relative_to(root / "images"))
        if not files.beside("masks").exists():
            raise InputError(f"{image}: has no mask at {files.beside('masks')}")
        splits.get(files.place.parts[0], splits["train"]).append(files)
    if not any(splits.values()):
        raise InputError(f"{root}: not a dataset: it needs images in images/ and masks in masks/")
    names, ours = manifest.get("names", []), manifest.get("asbuilt", {})
    classes = list(names.values() if isinstance(names, dict) else names)
    return Dataset(ours.get("task"), classes, splits, ours)


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Return one closed (n, 2) polygon in pixels for each id from 1 up.

    The pieces and holes of an instance are joined by cuts of no width.
    """
    polygons = []
    for instance, (rows, columns) in enumerate(ndimage.find_objects(mask), 1):
        inside = (mask[rows, columns] == instance).astype(np.uint8)
        # At twice the size even a line one pixel thick has an area, and draws back exactly.
        doubled = cv2.resize(inside, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        rings = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        joined = _join_rings([ring[:, 0] for ring in rings])
        polygons.append((joined + 0.5) / 2 + (columns.start, rows.start))
    return polygons


def _join_rings(rings: list[np.ndarray]) -> np.ndarray:
    """Splice every ring into the longest, there and back between their nearest corners."""
    path, *others = sorted(rings, key=len, reverse=True)
    for ring in others:
        gaps = np.abs(path[:, None] - ring).sum(axis=2)
        here, there = np.unravel_index(gaps.argmin(), gaps.shape)
        path = np.concatenate([path[: here + 1], ring[there:], ring[: there + 1], path[here:]])
    return path


def _read_manifest(path: Path) -> Json:
    if not path.exists():
        return {}
    try:
        manifest = yaml.safe_load(path.read_bytes())
        newer = manifest.get("asbuilt", {}).get("schema", SCHEMA) > SCHEMA
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: not a dataset's YAML description") from error
    if newer:
        raise InputError(f"{path}: written by a newer Asbuilt; upgrade to open it")
    return manifest
