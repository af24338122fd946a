"""Pictures for the panels."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...formats.datasets import open_dataset
from ...formats.images import read_mask, read_photo
from ...report.pictures import overlay
from .protocol import find_function

_LARGEST_PX, _THUMBNAIL_PX = 4096, 320


def for_panel(image: np.ndarray, thumbnail: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Return an (h, w, 3) uint8 picture at the two sizes that `scene.previews` stores."""
    small = _shrink(image if thumbnail is None else thumbnail, _THUMBNAIL_PX)
    return {"full": _shrink(image, _LARGEST_PX), "thumbnail": small}


def sample(function: str, output: Path, **settings: Any) -> dict[str, np.ndarray]:
    """Return the first image that a generator makes, beside its labels."""
    find_function(function)(output=output, count=1, **settings)
    files = open_dataset(output).splits["train"][0]
    image = read_photo(files.image)
    labelled = overlay(image, read_mask(files.beside("masks")))
    plain = cv2.resize(image, labelled.shape[1::-1], interpolation=cv2.INTER_AREA)
    return for_panel(np.hstack([plain, labelled]), labelled)


def _shrink(image: np.ndarray, longest: int) -> np.ndarray:
    zoom = min(longest / max(image.shape), 1)
    size = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
