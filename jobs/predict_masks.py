"""`asbuilt predict`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import progress
from ..errors import InputError
from ..formats.clouds import read_cloud, write_labelled_ply
from ..formats.datasets import (
    Dataset,
    SampleFiles,
    encode_labels,
    open_dataset,
    write_files,
    write_manifest,
)
from ..formats.images import IMAGE_SUFFIXES
from ..formats.output import staged_folder, unique_stems
from ..formats.results import Json, write_result
from ..formats.views import StoredView, cloud_signature, cut, read_views
from ..geometry.camera import Camera
from ..geometry.cloud import Cloud
from ..infer.instances import Instances, PointLabels
from ..infer.model import Model
from ..infer.prediction import open_model, predict_labels
from ..report.dataset import read_image, write_overview
from .convert_dataset import check_apart, copy_image, flat_stems
from .inputs import Paths, list_files, naming


def predict(
    inputs: Paths,
    output: Path | str,
    *,
    model: Path | str | None = None,
    cloud: Path | str | None = None,
) -> Json:
    """Label images, or one dataset, with a model of any task. Returns result.json's contents.

    The output is a dataset, to correct and train on. Views from `project` also give
    `points/<cloud>.ply`, and samples with a depth and a camera give `points/<split>/<name>.ply`.

    model: by default the shipped one for the dataset's task.
    cloud: where the projected cloud lies now, if it has moved.
    """
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))
    dataset = None
    if len(paths) == 1 and (paths[0].name == "data.yaml" or (paths[0] / "images").is_dir()):
        dataset = open_dataset(paths[0], labelled=False)
        check_apart(dataset.root, Path(output))
        images = {
            f"{split}/{stem}": files.image
            for split, samples in dataset.splits.items()
            for files, stem in zip(samples, flat_stems(samples), strict=True)
        }
    else:
        files = list_files(paths, IMAGE_SUFFIXES)
        images = {
            f"train/{stem}": path for path, stem in zip(files, unique_stems(files), strict=True)
        }
    network = model_for(dataset, model)
    views = read_views(dataset.root) if dataset else []
    source, note = _projected_cloud(views, cloud)
    with staged_folder(Path(output), [*images.values(), network.path]) as folder:
        for place, path in images.items():
            copy_image(path, folder, place)
        body = label_images(network, folder, images, views, source, dataset)
        provenance = {"synthetic": bool(dataset and dataset.provenance.get("synthetic"))}
        finish_labelled(network, folder, provenance)
        return write_result(folder, "predict", network.describe(), {}, body | {"note": note})


def model_for(dataset: Dataset | None, path: Path | str | None) -> Model:
    """Return the model to run on a dataset, refusing one that is for another task."""
    task = dataset and dataset.task
    if path is None and not task:
        raise InputError("the images do not say what they show; give --model")
    model = open_model(None if path is None else Path(path), task if path is None else None)
    if task and model.card.task not in (task, "objects"):
        raise InputError(f"{model.path}: a model for {model.card.task}, not for {task}")
    return model


def label_images(
    model: Model,
    folder: Path,
    images: dict[str, Path],
    views: Sequence[StoredView],
    cloud: Cloud | None,
    dataset: Dataset | None = None,
) -> Json:
    """Write masks and polygons for images by their place, and return what was found.

    A view is labelled whole and then cut up, so that its windows agree with each other.
    """
    records: dict[str, Json] = {}
    points = PointLabels(len(cloud) if cloud is not None else 0)
    for view in progress.track(views, "Labelling views", len(views)):
        mask, found = _label(model, view.image)
        rows, pixels, surface = view.visible(mask.shape)
        mask = mask * surface
        for place in filter(images.__contains__, view.windows):
            part = cut(mask, view.windows[place])
            own = found and Instances.of(part, found.scores, found.classes)
            records[place] = _write(model, folder, place, own.ids if own else part, own)
        if cloud is not None and found:
            points.add(rows, replace(found, ids=found.ids.ravel()[pixels]))
    rest = [place for place in images if place not in records]
    for place in progress.track(rest, "Labelling", len(rest)):
        mask, found = _label(model, images[place])
        records[place] = _write(model, folder, place, mask, found)
        if dataset and found:
            files = SampleFiles(dataset.root, images[place].relative_to(dataset.root / "images"))
            _write_surface(files, found, folder / "points" / f"{place}.ply")
    name = None
    if cloud is not None:
        name = f"points/{views[0].cloud.stem}.ply"
        instance, classes = points.result()
        write_labelled_ply(folder / name, cloud, instance, **{"class": classes})
    listed = [{"file": images[place].name} | records[place] for place in images]
    return {"inputs": listed, "points": name}


def finish_labelled(model: Model, folder: Path, provenance: Json) -> None:
    """Write the manifest and the overview of a dataset that a model has labelled."""
    labeller = {"labels": "model-labelled", "model": model.sha256}
    write_manifest(folder, model.card.task, model.card.classes, provenance | labeller)
    write_overview(folder)


def _label(model: Model, path: Path) -> tuple[np.ndarray, Instances | None]:
    image = read_image(model.card.task, path)
    with naming(path):
        return predict_labels(model, image)


def _write(
    model: Model, folder: Path, place: str, mask: np.ndarray, found: Instances | None
) -> Json:
    write_files(folder, encode_labels(place, mask, found and found.classes.tolist()))
    instances = found and [
        {"id": number, "class": model.card.classes[index], "score": round(float(score), 4)}
        for number, (index, score) in enumerate(zip(found.classes, found.scores, strict=True), 1)
    ]
    return {"mask": f"masks/{place}.png", "instances": instances}


def _projected_cloud(
    views: Sequence[StoredView], moved: Path | str | None
) -> tuple[Cloud | None, str | None]:
    """Return the cloud that the views show, or else why its points go without labels."""
    if not views:
        return None, None
    path = Path(moved or views[0].cloud)
    if not moved and not path.is_file():
        return None, f"{path} is gone, so its points were not labelled; give --cloud."
    cloud = replace(read_cloud(path), unit=views[0].unit)
    if {view.signature for view in views} != {cloud_signature(cloud)}:
        raise InputError(f"{path}: is not the cloud that was projected, or it has changed since")
    return cloud, None


def _write_surface(files: SampleFiles, found: Instances, path: Path) -> None:
    """Write a labelled point for each pixel, if the sample has a camera and depths."""
    cameras, depths = files.beside("cameras", ".json"), files.beside("depth", ".npy")
    if not (cameras.exists() and depths.exists()):
        return
    try:
        camera = Camera.from_json(json.loads(cameras.read_bytes())["camera"])
        depth = np.load(depths).reshape(found.ids.shape)
    except (KeyError, TypeError, ValueError, EOFError) as error:
        raise InputError(f"{files.image}: its camera or its depths are damaged") from error
    seen = np.isfinite(depth)
    surface = Cloud(camera.unproject(np.argwhere(seen)[:, ::-1] + 0.5, depth[seen]))
    classes = np.append(-1, found.classes).astype(np.int32)[found.ids[seen]]
    write_labelled_ply(path, surface, found.ids[seen], **{"class": classes})
