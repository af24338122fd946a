"""The report of a ranking: what to label next, and where the model is unsure."""

import base64
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..formats.results import Json
from .html import data_uri, write_report
from .pictures import overlay
from .planes import coloured, phase_overlay, reduced
from .tables import write_csv

_WIDEST_PX = 900
_FIELDS = ("rank", "file", "score", "picked", "duplicate_of", "path")


def doubt_picture(picture: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Return a picture in dim grey that glows with (h, w) uint8 uncertainty."""
    grey = cv2.cvtColor(reduced(picture, _WIDEST_PX), cv2.COLOR_RGB2GRAY)
    heat = coloured(where, grey.shape, cv2.COLORMAP_INFERNO)
    return cv2.addWeighted(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), 0.3, heat, 0.9, 0)


def prelabel_picture(image: np.ndarray, mask: np.ndarray, classes: bool) -> str:
    """Return a mask of instances or `classes` over its image, as the `src` of an img element."""
    if classes:
        return data_uri(phase_overlay(reduced(image, _WIDEST_PX), mask))
    return data_uri(reduced(overlay(image, mask), _WIDEST_PX))


def write_ranking_report(folder: Path, result: Json, prelabels: Sequence[str]) -> None:
    """Write report.html and ranking.csv. `prelabels` are the pictures of the picks."""
    picks = []
    for record, prelabel in zip(result["images"], prelabels, strict=False):
        doubt = base64.b64encode((folder / "uncertainty" / f"{record['stem']}.jpg").read_bytes())
        picks.append((record, prelabel, f"data:image/jpeg;base64,{doubt.decode()}"))
    write_report(folder, "ranking.html", result, picks=picks, name_of=lambda path: Path(path).name)
    write_csv(folder / "ranking.csv", _FIELDS, ([r[f] for f in _FIELDS] for r in result["images"]))
