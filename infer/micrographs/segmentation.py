"""Running a model over a section of any size, one window at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ... import progress
from ...geometry.phases import AIR, PHASES
from ..model import Model
from ..tiling import window_starts
from .scale import enlarge, shrink_image

_WINDOW, _OVERLAP = 768, 64
# The likeliest class alone loses air: faint voids are few pixels among much paste.
_AIR_WEIGHT = 1.4
Area = tuple[slice, slice]


@dataclass(frozen=True)
class Segmentation:
    """What a model sees, each (h, w) uint8.

    height: 128 on the polished plane and less below it, in no unit. None unless the model
        learnt heights.
    """

    labels: np.ndarray
    height: np.ndarray | None


def learnt_classes(model: Model) -> list[str]:
    """Return the names of the model's first channels, which are probabilities that add up to 1."""
    return [name for name in model.card.channels if name in PHASES]


def segment(model: Model, image: np.ndarray) -> Segmentation:
    """Return the classes and heights of an (h, w, 3) uint8 image."""
    values = [np.uint8(PHASES[name]) for name in learnt_classes(model)]
    shrink = int(model.card.scale["shrink"])
    labels = np.zeros(image.shape[:2], np.uint8)
    height = np.empty_like(labels) if "height" in model.card.channels else None
    for maps, inner, area in predict_windows(model, image, shrink):
        rows, columns = (slice(s.start * shrink, s.stop * shrink) for s in area)
        chosen = labels[rows, columns]
        if AIR in values:
            maps[values.index(np.uint8(AIR))] *= _AIR_WEIGHT
        # Plane by plane: enlarged all at once, they could take a gigabyte.
        planes = (enlarge(plane, shrink, inner, chosen.shape) for plane in maps)
        best = next(planes)
        for value, plane in zip(values[1:], planes, strict=False):
            np.copyto(chosen, value, where=plane > best)
            best = np.maximum(best, plane)
        if height is not None:
            height[rows, columns] = np.minimum(next(planes) * 256 + 0.5, 255)
    return Segmentation(labels, height)


def predict_windows(
    model: Model, image: np.ndarray, shrink: int
) -> Iterator[tuple[np.ndarray, Area, Area]]:
    """Yield each window's (channels, h, w) maps, the part to use, and that part's place.

    All are at the working scale. The parts tile the image, and leave out the windows' rims,
    where the model has the least context.
    """
    windows = list(product(*(_spans(-(-side // shrink)) for side in image.shape[:2])))
    for done, ((top, rows), (left, columns)) in enumerate(windows):
        if len(windows) > 64:
            progress.report("Segmenting", done / len(windows))
        bottom, right = rows.stop + _OVERLAP // 2, columns.stop + _OVERLAP // 2
        source = image[top * shrink : bottom * shrink, left * shrink : right * shrink]
        maps = model.run(shrink_image(np.ascontiguousarray(source), shrink)[None])[0][0]
        inner = np.s_[
            rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]
        yield maps, inner, (rows, columns)


def _spans(length: int) -> list[tuple[int, slice]]:
    """Return where each window starts, and its share of `length`. Shares are equal."""
    count = len(window_starts(length, _WINDOW, _OVERLAP))
    cuts = [length * number // count for number in range(count + 1)]
    return [(max(first - _OVERLAP // 2, 0), slice(first, last)) for first, last in pairwise(cuts)]
