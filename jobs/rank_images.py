"""`asbuilt rank`."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError
from ..formats.class_masks import write_cvat_masks
from ..formats.coco import coco_document
from ..formats.datasets import has_class_masks, open_dataset
from ..formats.images import IMAGE_SUFFIXES, write_image
from ..formats.micrographs import MICROGRAPH_SUFFIXES
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, plain, write_result
from ..infer.doubts import find_doubt
from ..infer.instances import Instances
from ..infer.micrographs.scale import SHRINKS
from ..infer.micrographs.segmentation import learnt_classes
from ..infer.model import Model
from ..infer.prediction import open_model, predict_labels
from ..infer.uncertainty import STRATEGIES, Strategy, find_repeats, fingerprint
from ..report.dataset import read_image
from ..report.planes import reduced
from ..report.ranking import doubt_picture, prelabel_picture, write_ranking_report
from .inputs import Paths, check_positive, list_files, naming


@dataclass(frozen=True)
class _Scored:
    path: Path
    stem: str
    score: float
    fingerprint: np.ndarray


def rank(
    images: Paths,
    output: Path | str | None = None,
    *,
    model: Path | str | None = None,
    task: str | None = None,
    strategy: str = "entropy",
    top: int = 10,
    labelled: Path | str | None = None,
    shrink: int | None = None,
) -> Json:
    """Order images by how much labelling them would teach a model, with near-duplicates last.

    output: a folder for the ranking, each image's uncertainty, and pre-labels of the `top`.
    model: a file of any task. Without it, the shipped model of `task` is used.
    strategy: "least", "margin", "ratio" or "entropy".
    labelled: a dataset. Its images, and those nearly like them, count as duplicates.
    shrink: for micrographs, look at the images 1, 2, 4 or 8 times smaller than they are.
    """
    if strategy not in STRATEGIES:
        raise InputError(f'--strategy must be one of {", ".join(STRATEGIES)}, not "{strategy}"')
    check_positive("--top", top)
    network = _open(model, task, shrink)
    task = network.card.task
    paths = list_files(images, MICROGRAPH_SUFFIXES if has_class_masks(task) else IMAGE_SUFFIXES)
    splits = open_dataset(Path(labelled)).splits.values() if labelled else ()
    known = [files.image for split in splits for files in split]
    settings = {"task": task, "strategy": strategy, "top": top, "labelled": labelled}
    staging = (
        staged_folder(Path(output), [*paths, *known, network.path]) if output else nullcontext()
    )
    with staging as folder:
        named = progress.track(zip(paths, unique_stems(paths), strict=True), "Ranking", len(paths))
        scored = [_score(network, STRATEGIES[strategy], *pair, folder) for pair in named]
        records = _order(scored, known, task, top)
        if folder is None:
            return plain({"model": network.describe(), "settings": settings, "images": records})
        pictures = _write_prelabels(network, [r for r in records if r["picked"]], folder)
        result = write_result(folder, "rank", network.describe(), settings, {"images": records})
        write_ranking_report(folder, result, pictures)
    return result


def _open(model: Path | str | None, task: str | None, shrink: int | None) -> Model:
    if model is None and task is None:
        raise InputError(
            "give --model FILE, or --task micrographs|filaments|steel for a shipped one"
        )
    network = open_model(None if model is None else Path(model), task)
    if shrink is not None:
        if shrink not in SHRINKS or not has_class_masks(network.card.task):
            raise InputError("--shrink is 1, 2, 4 or 8, and only for micrographs")
        network.card = replace(network.card, scale={"shrink": shrink})
    return network


def _score(model: Model, strategy: Strategy, path: Path, stem: str, folder: Path | None) -> _Scored:
    image = read_image(model.card.task, path)
    with naming(path):
        doubt = find_doubt(model, image, strategy)
    picture = reduced(image)
    if folder:
        write_image(folder / "uncertainty" / f"{stem}.jpg", doubt_picture(picture, doubt.where))
    return _Scored(path, stem, doubt.score, fingerprint(picture))


def _order(scored: list[_Scored], known: Sequence[Path], task: str, top: int) -> list[Json]:
    scored = sorted(scored, key=lambda image: -image.score)
    prints = [fingerprint(reduced(read_image(task, path))) for path in known]
    repeats = find_repeats([image.fingerprint for image in scored], prints)
    paths = [*known, *(image.path for image in scored)]
    ordered = sorted(zip(scored, repeats, strict=True), key=lambda pair: pair[1] is not None)
    return [
        {
            "rank": place,
            "file": image.path.name,
            "path": image.path.resolve(),
            "stem": image.stem,
            "score": round(image.score, 6),
            "duplicate_of": None if repeat is None else paths[repeat].resolve(),
            "picked": place <= top and repeat is None,
        }
        for place, (image, repeat) in enumerate(ordered, 1)
    ]


def _write_prelabels(model: Model, picks: list[Json], folder: Path) -> list[str]:
    """Write the picks' images, their masks and a file for CVAT; return a picture of each."""
    pictures = []

    def predictions() -> Iterator[tuple[Path, np.ndarray, Instances | None]]:
        for pick in progress.track(picks, "Writing pre-labels", len(picks)):
            copy = folder / "images" / (pick["stem"] + pick["path"].suffix)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(pick["path"], copy)
            image = read_image(model.card.task, pick["path"])
            with naming(pick["path"]):
                mask, found = predict_labels(model, image)
            pictures.append(prelabel_picture(image, mask, classes=found is None))
            del image
            # Not "masks": corrections made there would be lost at the next ranking.
            write_image(folder / "prelabels" / f"{copy.stem}.png", mask)
            yield copy, mask, found

    if has_class_masks(model.card.task):
        masks = ((copy.stem, mask) for copy, mask, _ in predictions())
        write_cvat_masks(folder / "cvat-masks.zip", masks, learnt_classes(model))
    else:
        entries = ((copy.name, mask, found.classes) for copy, mask, found in predictions() if found)
        document = coco_document(entries, model.card.classes, model.card.task)
        (folder / "cvat-coco.json").write_text(json.dumps(document), "utf-8")
    return pictures
