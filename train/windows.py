"""Square training windows with exact instance masks, for the networks that take any classes.

Masks are warped as images and boxes are taken from them afterwards, so no polygon is filled and
no instance is dropped for being long and thin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError
from ..formats.datasets import SampleFiles, renumber
from ..formats.images import read_photo
from ..infer.instances import Instances, shrink_dots, usual_height, zoomed
from ..infer.model import STRIDE
from ..infer.yolo import PADDING, THINNEST_PX

Window = tuple[np.ndarray, np.ndarray, np.ndarray]  # Image, ids without gaps, and their classes.
SIZES = range(64, 2049, STRIDE)
_SURVEYED = 40


def choose_size(train: Sequence[SampleFiles], wanted: int | None, most: int) -> int:
    """Return the side of the windows: as `wanted`, or that of the images up to `most`."""
    if wanted is not None and wanted not in SIZES:
        raise InputError(f"--size must be a multiple of {STRIDE} from {SIZES[0]} to {SIZES[-1]}")
    if wanted:
        return wanted
    side = np.median([max(read_photo(files.image).shape[:2]) for files in surveyed(train)])
    return int(np.clip(STRIDE * np.ceil(side / STRIDE), SIZES[0], most))


def surveyed(train: Sequence[SampleFiles]) -> Sequence[SampleFiles]:
    return train[:: len(train) // _SURVEYED + 1]


@dataclass
class Windows:
    """Flips, scale, translation, mosaic, HSV and erasing, in Ultralytics' default amounts.

    Sections are neither scaled nor recoloured: their size is their class, and they are white dots.
    """

    task: str
    class_count: int
    size: int
    mosaic: bool = True

    def load(self, files: SampleFiles) -> Window:
        """Return a whole sample at the scale at which the model will see it."""
        image, (ids, classes) = read_photo(files.image), files.instances(self.class_count)
        if ids.shape != image.shape[:2]:
            raise InputError(f"{files.mask}: is not the size of its image")
        zoom = self.size / max(ids.shape)
        if self.task == "filaments":
            zoom = float(np.fmax(zoom, min(THINNEST_PX / usual_height(ids), 1.0)))
        image = shrink_dots(image, self.size) if self.task == "steel" else zoomed(image, zoom)
        found = Instances(ids, np.ones(len(classes)), classes).resized(image.shape)
        return image, found.ids, found.classes

    def batch(
        self, files: Sequence[SampleFiles], rng: np.random.Generator, augment: bool
    ) -> list[Window]:
        loaded, windows = [self.load(sample) for sample in files], []
        for own in loaded:
            cells, sources = [(0, 0, self.size, self.size)], [own]
            if augment and self.mosaic and rng.random() < 0.7:
                x, y = rng.integers(self.size // 4, 3 * self.size // 4, 2).tolist()
                right, low = self.size - x, self.size - y
                cells = [(0, 0, x, y), (x, 0, right, y), (0, y, x, low), (x, y, right, low)]
                sources += [loaded[index] for index in rng.integers(len(loaded), size=3)]
            windows.append(self._compose(sources, cells, rng, augment))
        return windows

    def _compose(
        self,
        sources: list[Window],
        cells: list[tuple[int, int, int, int]],
        rng: np.random.Generator,
        augment: bool,
    ) -> Window:
        image = np.empty((self.size, self.size, 3), np.uint8)
        ids, classes = np.zeros(image.shape[:2], np.int32), np.empty(0, int)
        for source, (x, y, width, height) in zip(sources, cells, strict=True):
            area = np.s_[y : y + height, x : x + width]
            image[area], own = self._cut(source, (width, height), rng, augment)
            ids[area] = (own.astype(np.int32) + len(classes)) * (own > 0)
            classes = np.append(classes, source[2])
        if augment and self.task != "steel":
            image = _erase(_shift_hsv(image, rng), rng)
        ids, present = renumber(ids)
        return image, ids, classes[present - 1]

    def _cut(
        self, source: Window, size: tuple[int, int], rng: np.random.Generator, augment: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        dots, stretch, slack = self.task == "steel", np.ones(2), np.zeros(2)
        extent = np.array(source[1].shape[::-1])
        if augment:
            stretch *= rng.choice([-1, 1], 2) if dots else (rng.choice([-1, 1]), 1)
            stretch *= 1 if dots else rng.uniform(0.5, 1.5)
            slack = np.abs(extent * np.abs(stretch) - size) / 2 * (not dots) + 0.1 * np.array(size)
        shift = np.rint(np.divide(size, 2) - stretch * extent / 2 + slack * rng.uniform(-1, 1, 2))
        warp = np.column_stack(
            [np.diag(stretch), shift + (stretch - 1) / 2]
        )  # OpenCV counts centres.
        border = (0 if dots else PADDING,) * 3
        image = cv2.warpAffine(source[0], warp, size, borderValue=border)
        return image, cv2.warpAffine(source[1], warp, size, flags=cv2.INTER_NEAREST)


def _shift_hsv(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hue, saturation, value = rng.uniform(-1, 1, 3) * (0.015, 0.7, 0.4)
    levels = np.arange(256)
    tables = [(levels + 180 * hue) % 180, levels * (1 + saturation), levels * (1 + value)]
    table = np.dstack(tables).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table), cv2.COLOR_HSV2RGB)


def _erase(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then hide a small patch, under which the labels go on."""
    if rng.random() < 0.4:
        x, y, width, height = (len(image) * rng.uniform(0, (1, 1, 0.2, 0.2))).astype(int)
        image[y : y + height, x : x + width] = rng.integers(256)
    return image
