"""A projected view in a dataset's folder: its picture, depth, camera and way back to the points."""

import json
from pathlib import Path

import numpy as np

from ..geometry.projection import View
from .datasets import SampleFiles
from .images import write_image
from .results import Json, plain


def write_view(root: Path, name: str, image: np.ndarray, view: View, source: Json) -> SampleFiles:
    """Write a view into the training split. `source` says which cloud it shows."""
    files = SampleFiles(root, Path("train", f"{name}.png"))
    write_image(files.image, image)
    arrays = {"depth": view.depth, "index": view.index, "pixels": view.pixel}
    for folder in (*arrays, "cameras"):
        files.beside(folder).parent.mkdir(parents=True, exist_ok=True)
    for folder, array in arrays.items():
        np.save(files.beside(folder, ".npy"), array)
    record = plain({"camera": view.camera.to_json(), "source": source})
    files.beside("cameras", ".json").write_text(json.dumps(record, indent=1), "utf-8")
    return files
