"""Datasets in Ultralytics' layout, with exact masks beside the polygons."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import yaml

from ..errors import InputError
from ..geometry.camera import Camera
from .images import IMAGE_SUFFIXES, encode_image, read_mask
from .results import Json, plain, version

SPLITS = ("train", "val", "test")
SCHEMA = 1
MANIFEST = "data.yaml"
MAX_INSTANCES = 65_535  # In one image: ids have 16 bits.


@dataclass(frozen=True)
class Sample:
    """One labelled image.

    image: (h, w, 3) uint8 RGB.
    mask: (h, w) uint16 instance ids from 1 to k with none left out; 0 is background.
    classes: the class index of each of the k instances. If None, the mask holds uint8 classes.
    extras: further arrays by the name of their folder. uint8 and uint16 become PNG, others .npy.
    mm_per_px: the length that a pixel covers on the labelled things, if known.
    """

    image: np.ndarray
    mask: np.ndarray
    classes: Sequence[int] | None
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    camera: Camera | None = None
    mm_per_px: float | None = None


@dataclass(frozen=True)
class SampleFiles:
    """Where one sample of a stored dataset lies. `place` is its path below `images/`."""

    root: Path
    place: Path

    @property
    def image(self) -> Path:
        return self.root / "images" / self.place

    @property
    def mask(self) -> Path:
        """The mask in `masks/`, or where CVAT exports it."""
        own = self.beside("masks")
        places = own, own.with_suffix(".PNG"), self.beside("SegmentationClass")
        return next(filter(Path.exists, places), own)

    def beside(self, folder: str, suffix: str = ".png") -> Path:
        """Return the sample's file in another folder, such as "masks"."""
        return self.root / folder / self.place.with_suffix(suffix)

    def instances(self, class_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the (h, w) uint16 ids without gaps, and the (k,) class of each."""
        ids, former = renumber(read_mask(self.mask))
        if class_count <= 1:
            return ids, np.zeros(len(former), int)
        path = self.beside("labels", ".txt")
        try:
            lines = filter(str.strip, path.read_text("utf-8-sig").splitlines())
            classes = np.array([int(line.split(None, 1)[0]) for line in lines], int)[former - 1]
        except (OSError, ValueError, IndexError) as error:
            raise InputError(f"{path}: needs a line with the class of each instance") from error
        if ((classes < 0) | (classes >= class_count)).any():
            raise InputError(f"{path}: has a class that {MANIFEST} does not name")
        return ids, classes

    def mm_per_px(self) -> float | None:
        path = self.beside("scales", ".txt")
        try:
            return float(path.read_text("utf-8")) if path.exists() else None
        except ValueError as error:
            raise InputError(f"{path}: must hold one number, in millimetres a pixel") from error


@dataclass(frozen=True)
class Dataset:
    """A stored dataset. `task` and `classes` are unknown for a plain folder of images and masks."""

    root: Path
    task: str | None
    classes: list[str]
    splits: dict[str, list[SampleFiles]]
    provenance: Json

    def samples(self) -> list[tuple[str, SampleFiles]]:
        """Return every sample with its split."""
        return [(split, files) for split, own in self.splits.items() for files in own]


def has_class_masks(task: str | None) -> bool:
    """Return whether a task's masks hold classes, and not instances."""
    return task == "micrographs"


def renumber(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `ids` as uint16 without gaps and in the same order, and the former id of each."""
    present = np.flatnonzero(np.bincount(ids.ravel())[1:]) + 1
    table = np.zeros(int(ids.max()) + 1, np.uint16)
    table[present] = np.arange(1, len(present) + 1)
    return table.take(ids), present


def split_of(scene: int) -> str:
    """Return a scene's split: of every ten, eight train, one validates and one tests."""
    return {1: "val", 2: "test"}.get(scene % 10, "train")


def write_sample(root: Path, split: str, name: str, sample: Sample) -> None:
    """Write a sample's image, mask, polygons and extras."""
    write_files(root, encode_sample(split, name, sample))


def encode_sample(split: str, name: str, sample: Sample) -> dict[str, bytes]:
    """Return the content of a sample's files, by their path in the dataset."""
    place = f"{split}/{name}"
    files = encode_arrays(place, {"images": sample.image, **sample.extras})
    files |= encode_labels(place, sample.mask, sample.classes)
    if sample.camera is not None:
        files[f"cameras/{place}.json"] = encode_camera(sample.camera)
    if sample.mm_per_px is not None:
        files[f"scales/{place}.txt"] = f"{sample.mm_per_px:.6g}\n".encode()
    return files


def encode_labels(place: str, mask: np.ndarray, classes: Sequence[int] | None) -> dict[str, bytes]:
    """Return the mask's file and, for instances, the polygons'. `place` is like "train/a"."""
    if classes is None:
        return encode_arrays(place, {"masks": mask.astype(np.uint8, copy=False)})
    lines = yolo_lines(classes, outlines(mask), mask.shape)
    masks = encode_arrays(place, {"masks": mask.astype(np.uint16, copy=False)})
    return masks | {f"labels/{place}.txt": lines.encode()}


def encode_arrays(place: str, arrays: dict[str, np.ndarray]) -> dict[str, bytes]:
    """Return a file for each folder's array: PNG for uint8 and uint16, and .npy for others."""
    files = {}
    for folder, array in arrays.items():
        if array.dtype in (np.uint8, np.uint16):
            files[f"{folder}/{place}.png"] = encode_image(array, ".png")
        else:
            np.save(buffer := io.BytesIO(), array)
            files[f"{folder}/{place}.npy"] = buffer.getvalue()
    return files


def encode_camera(camera: Camera, **more: object) -> bytes:
    """Return a camera's JSON file, with its matrices in OpenCV's axes."""
    centre_x, centre_y = camera.principal_point
    intrinsics = [[camera.scale, 0, centre_x], [0, camera.scale, centre_y], [0, 0, 1]]
    pose = np.column_stack([camera.rotation, -camera.rotation @ camera.position])
    matrices = {"intrinsics": intrinsics, "world_to_camera": np.vstack([pose, (0, 0, 0, 1)])}
    record = {"schema": SCHEMA, "camera": camera.to_json()} | matrices | more
    return json.dumps(plain(record)).encode()


def yolo_lines(classes: Sequence[int], polygons: Sequence[np.ndarray], shape: Sequence[int]) -> str:
    """Return a label file for (n, 2) polygons in the pixels of an image of `shape`."""
    return "".join(
        f"{index}"
        + (" %.6f" * corners.size) % tuple((corners / shape[1::-1]).ravel().tolist())
        + "\n"
        for index, corners in zip(classes, polygons, strict=True)
    )


def write_files(root: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def write_manifest(root: Path, task: str | None, classes: Sequence[str], provenance: Json) -> None:
    """Write `data.yaml`. It has no `path`, so the set can be moved."""
    manifest = {split: f"images/{split}" for split in SPLITS} | {
        "names": dict(enumerate(classes)),
        "asbuilt": plain({"schema": SCHEMA, "version": version(), "task": task} | provenance),
    }
    text = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True)
    write_files(root, {MANIFEST: text.encode()})


def open_dataset(path: Path, labelled: bool = True) -> Dataset:
    """Open a dataset by its folder or `data.yaml`. Images outside a split's folder train.

    labelled: whether every image must have a mask.
    """
    if not path.exists():
        raise InputError(f"{path}: no such dataset")
    root = path.parent if path.name == MANIFEST else path
    manifest = read_manifest(root / MANIFEST)
    splits: dict[str, list[SampleFiles]] = {split: [] for split in SPLITS}
    for image in sorted((root / "images").rglob("[!.]*")):
        if image.suffix.lower() not in IMAGE_SUFFIXES:
            continue
        files = SampleFiles(root, image.relative_to(root / "images"))
        if labelled and not files.mask.exists():
            hint = "; asbuilt import makes masks of polygons" * (root / "labels").exists()
            raise InputError(f"{image}: has no mask at {files.mask}{hint}")
        splits[split_named(files.place.parts[0]) or "train"].append(files)
    if not any(splits.values()):
        if any(root.glob(".unfinished-*")):
            raise InputError(f"{root}: is unfinished; run its asbuilt synth command again")
        raise InputError(
            f"{root}: not a dataset: it needs images in images/ and masks in masks/ "
            "(asbuilt import converts other layouts)"
        )
    ours = manifest["asbuilt"]
    return Dataset(root, ours.get("task"), manifest["names"], splits, ours)


def split_named(word: str) -> str | None:
    """Return the split that a folder's name stands for, as in "valid" or "train2017"."""
    spellings = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
    word = word.lower().rstrip("0123456789")
    return word if word in SPLITS else spellings.get(word)


def read_manifest(path: Path) -> Json:
    """Return a `data.yaml`, which need not exist. `names` is a list, and `asbuilt` a dict."""
    try:
        manifest = {"asbuilt": {}} | (yaml.safe_load(path.read_bytes()) if path.exists() else {})
        newer = manifest["asbuilt"].get("schema", SCHEMA) > SCHEMA
        names = manifest.get("names") or []
        if isinstance(names, dict):
            names = {int(index): name for index, name in names.items()}
            names = [names[index] for index in range(len(names))]
        manifest["names"] = [str(name) for name in ([names] if isinstance(names, str) else names)]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a dataset's YAML description") from error
    if newer:
        raise InputError(f"{path}: written by a newer Asbuilt; upgrade to open it")
    return manifest


def instance_boxes(mask: np.ndarray) -> list[tuple[slice, slice]]:
    """Return the rows and columns that each id from 1 up spans."""
    from scipy import ndimage  # Slow to import, and reading a dataset can do without.

    return ndimage.find_objects(mask)


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Return one closed (n, 2) polygon in pixels for each id from 1 up.

    The pieces and holes of an instance are joined by cuts of no width.
    """
    polygons = []
    for instance, (rows, columns) in enumerate(instance_boxes(mask), 1):
        inside = (mask[rows, columns] == instance).view(np.uint8)
        # At twice the size even a line one pixel thick has an area, and draws back exactly.
        doubled = cv2.resize(inside, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        rings = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        joined = _join_rings([ring.reshape(-1, 2) for ring in rings])
        polygons.append((joined + 0.5) / 2 + (columns.start, rows.start))
    return polygons


def _join_rings(rings: list[np.ndarray]) -> np.ndarray:
    """Splice every ring into the longest, there and back between their nearest corners."""
    path, *others = sorted(rings, key=len, reverse=True)
    for ring in others:
        gaps = np.abs(path[:, :1] - ring[:, 0]) + np.abs(path[:, 1:] - ring[:, 1])
        here, there = np.unravel_index(gaps.argmin(), gaps.shape)
        path = np.concatenate([path[: here + 1], ring[there:], ring[: there + 1], path[here:]])
    return path
