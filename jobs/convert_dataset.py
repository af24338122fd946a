"""`asbuilt export` and `asbuilt import`."""

import json
import posixpath
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError
from ..formats.annotations import Annotations, Labels
from ..formats.class_masks import read_classes
from ..formats.coco import coco_document, read_coco
from ..formats.datasets import (
    SPLITS,
    Dataset,
    SampleFiles,
    encode_labels,
    has_class_masks,
    open_dataset,
    outlines,
    split_named,
    write_files,
    write_manifest,
    yolo_lines,
)
from ..formats.mask_folders import (
    IMAGE_FOLDERS,
    instances_of_classes,
    mask_files,
    read_mask_folders,
)
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json
from ..formats.splits import assign_splits, find_scenes
from ..formats.yolo import oriented_boxes, read_yolo
from ..geometry.phases import CLASSES, PHASES
from ..geometry.slabs import class_names
from ..report.dataset import read_image, write_overview

_EXPORTS = {"yolo": outlines, "obb": oriented_boxes, "coco": None}
_TASKS = ("filaments", "steel", "micrographs", "objects")


def export_dataset(dataset: Path | str, output: Path | str, *, format: str = "coco") -> Json:
    """Write a dataset's images and labels for other tools.

    format: "coco" (run-length masks), "yolo" (polygons) or "obb" (YOLO's oriented boxes).
    """
    if format not in _EXPORTS:
        raise InputError(f'--format must be one of {", ".join(_EXPORTS)}, not "{format}"')
    source, shapes = open_dataset(Path(dataset)), _EXPORTS[format]
    check_apart(source.root, Path(output))
    names = CLASSES[1:] if has_class_masks(source.task) else source.classes or ["object"]
    with staged_folder(Path(output)) as folder:
        for split, samples in source.splits.items():
            entries = _copied(source, samples, folder, split)
            if shapes:
                for name, ids, classes in entries:
                    lines = yolo_lines(classes.tolist(), shapes(ids), ids.shape)
                    write_files(folder, {f"labels/{split}/{Path(name).stem}.txt": lines.encode()})
            elif samples:
                document = json.dumps(coco_document(entries, names, source.task))
                write_files(folder, {f"annotations/instances_{split}.json": document.encode()})
        if shapes:
            write_manifest(folder, source.task, names, source.provenance | {"exported": format})
    return {"dataset": str(output)} | {split: len(source.splits[split]) for split in SPLITS}


def import_dataset(
    source: Path | str,
    output: Path | str,
    *,
    format: str | None = None,
    task: str | None = None,
    classes: Sequence[str] | None = None,
    scenes: str = "auto",
) -> Json:
    """Turn labels from CVAT, Roboflow or any other tool into a dataset that `train` takes.

    source: a folder or zip, or the YAML or JSON file in such a folder.
    format: "yolo", "coco" or "masks"; by default whichever is there.
    task: by default from the classes' names; "objects" for the user's own.
    classes: the names of the values 1, 2 and so on, for masks that hold classes.
    scenes: what keeps images in one split; see `formats.splits.find_scenes`.
    """
    if task not in (None, *_TASKS):
        raise InputError(f'--task must be one of {", ".join(_TASKS)}, not "{task}"')
    path = Path(source)
    with _unpacked(path) as root:
        if path.is_dir() or path.suffix.lower() != ".zip":
            check_apart(root, Path(output))
        found = _read(root, path, format, classes or ())
        task, names, table = _task_and_classes(found, task or found.task, path)
        places = [_plain_name(each.image.relative_to(root)) for each in found.images]
        common = posixpath.commonpath([posixpath.dirname(place) for place in places])
        places = [place.removeprefix(common + "/") for place in places]
        given = [each.split for each in found.images]
        groups = find_scenes(places, scenes)
        if scenes == "auto" and len(set(groups)) == 1 and len(set(given)) > 1:
            groups = find_scenes(places, "image")  # The names tell nothing; the splits may.
        splits = assign_splits(groups, given)
        stems = unique_stems([Path(place.replace("/", "-") + ".png") for place in places])
        phases = mask_files(root) if has_class_masks(task) and not classes else {}
        with staged_folder(Path(output), [path]) as folder:
            work = zip(found.images, splits, stems, strict=True)
            for each, split, stem in progress.track(work, "Importing", len(stems)):
                shape = read_image(task, each.image).shape[:2]
                if phases:
                    mask, own = read_classes(phases[each.image], shape), None
                else:
                    mask, own = each.read(shape)
                    own = table[own].tolist()
                    if has_class_masks(task):
                        mask, own = np.array([0, *own], np.uint8)[mask], None
                copy_image(each.image, folder, f"{split}/{stem}")
                write_files(folder, encode_labels(f"{split}/{stem}", mask, own))
            write_manifest(folder, task, names, {"synthetic": False, "source": path.resolve().name})
            write_overview(folder)
    sizes = Counter(splits)
    moved = sum(old not in (None, new) for old, new in zip(given, splits, strict=True))
    summary = {"dataset": str(output), "task": task, "classes": names, "scenes": len(set(groups))}
    return summary | {split: sizes[split] for split in SPLITS} | {"moved": moved}


def check_apart(source: Path, output: Path) -> None:
    """Refuse to write a dataset into the one that it is made from."""
    if output.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{output}: lies in the input {source}; write somewhere else")


def copy_image(image: Path, folder: Path, place: str) -> str:
    """Copy an image as it is to `images/<place>` with its own suffix, and return its name."""
    target = folder / "images" / (place + image.suffix.lower())
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(image, target)
    return target.name


def flat_stems(samples: Sequence[SampleFiles]) -> list[str]:
    """Return a distinct name for each sample of one split, with any folders as part of it."""
    return unique_stems([Path(_plain_name(f.place).replace("/", "-") + ".png") for f in samples])


def instance_labels(dataset: Dataset, files: SampleFiles) -> Labels:
    if has_class_masks(dataset.task):
        return instances_of_classes(read_classes(files.mask), len(CLASSES) - 1)
    return files.instances(len(dataset.classes))


def _copied(
    dataset: Dataset, samples: list[SampleFiles], folder: Path, split: str
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Copy a split's images, yielding the name and the labels of each."""
    named = zip(samples, flat_stems(samples), strict=True)
    for files, stem in progress.track(named, f"Exporting {split}", len(samples)):
        yield copy_image(files.image, folder, f"{split}/{stem}"), *instance_labels(dataset, files)


@contextmanager
def _unpacked(path: Path) -> Generator[Path]:
    """Yield the folder that holds the images and labels."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir() or path.suffix.lower() != ".zip":
        folder = path if path.is_dir() else path.resolve().parent
        yield folder.parent if folder.name.lower() == "annotations" else folder
        return
    with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                if (
                    sum(item.file_size for item in archive.infolist())
                    > shutil.disk_usage(scratch).free / 2
                ):
                    raise InputError(f"{path}: is too large to unpack here; unpack it yourself")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: not a zip, or a damaged or locked one") from error
        yield Path(scratch)


def _read(root: Path, path: Path, format: str | None, classes: Sequence[str]) -> Annotations:
    document = path.resolve() if path.suffix.lower() == ".json" and path.is_file() else None
    readers = {
        "coco": lambda: read_coco(root, document),
        "yolo": lambda: read_yolo(root),
        "masks": lambda: read_mask_folders(root, classes),
    }
    format = format or ("masks" if classes else "coco" if document else None)
    if format not in (None, *readers):
        raise InputError(f'--format must be one of {", ".join(readers)}, not "{format}"')
    for name, read in readers.items():
        if format in (None, name) and (found := read()) and found.images:
            return found
    raise InputError(f"{path}: has no images with labels in {format or 'COCO, YOLO or masks/'}")


def _task_and_classes(
    found: Annotations, task: str | None, source: Path
) -> tuple[str, list[str], np.ndarray]:
    """Return the task, its classes, and the index among them of each class that was found."""
    names = found.classes or ["filament" if task == "filaments" else "object"]
    spelt = [name.strip().upper().replace(" ", "") for name in names]
    if task is None and spelt in (["FILAMENT"], ["FILAMENTS"]):
        task = "filaments"
    elif task is None and set(spelt) <= set(class_names(["ALL"])):
        task = "steel"
    if task == "filaments" and len(names) > 1:
        raise InputError(f"{source}: has {len(names)} classes, and filaments are one")
    if task == "steel":  # With the generator's classes, the two kinds of set can be mixed.
        known = class_names() if set(spelt) <= set(class_names()) else class_names(["ALL"])
        table, listed = {name: index for index, name in enumerate(known)}, known
    elif has_class_masks(task) and found.classes:
        table, listed = {name.upper(): value for name, value in PHASES.items()}, CLASSES
    else:
        return task or "objects", CLASSES if has_class_masks(task) else names, np.arange(len(names))
    for name, key in zip(names, spelt, strict=True):
        if key not in table:
            raise InputError(f'{source}: "{name}" is no class of {task}, such as {listed[-1]}')
    return str(task), listed, np.array([table[key] for key in spelt])


def _plain_name(place: Path) -> str:
    """Return an image's path without its suffix, and without folders such as images/ and train/."""
    folders = [p for p in place.parts[:-1] if p.lower() not in IMAGE_FOLDERS and not split_named(p)]
    return "/".join([*folders, place.stem])
