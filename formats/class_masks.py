"""Class masks of sections: our own, and CVAT's "Segmentation mask 1.1"."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from ..errors import InputError
from ..geometry.phases import COLOURS, PHASES
from .micrographs import check_size

_LABEL_MAP = "labelmap.txt"
_CVAT_MASKS = "SegmentationClass"
_SYNONYMS = {"background": "paste", "void": "air", "air void": "air"}
_STRIP_ROWS = 256


def find_mask(folder: Path, stem: str) -> Path:
    """Return the mask of an image in a folder of masks, or in an unpacked export of CVAT."""
    for place in (folder, folder / _CVAT_MASKS):
        for suffix in (".png", ".PNG"):
            if (place / (stem + suffix)).is_file():
                return place / (stem + suffix)
    raise InputError(f"{folder / stem}.png: no such mask")


def read_classes(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Return (h, w) uint8 classes from a PNG of class numbers, or of a label map's colours.

    shape: that of the image which it labels.
    """
    try:
        with path.open("rb") as file:
            image = PngImagePlugin.PngImageFile(file)  # Image.open would refuse a whole scan.
            width, height = image.size
            check_size(path, height, width, shape)
            image.load()
    except (OSError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from error
    colours = _label_map(path) if image.mode in ("P", "RGB", "RGBA") else None
    by_colour = colours or (image.mode == "P" and _palette_holds_classes(image))
    labels = np.empty((height, width), np.uint8)
    for top in range(0, height, _STRIP_ROWS):
        strip = image.crop((0, top, width, min(top + _STRIP_ROWS, height)))
        values = np.asarray(strip.convert("RGB") if by_colour else strip)
        labels[top : top + _STRIP_ROWS] = (
            _from_colours(path, values, colours) if colours else _from_numbers(path, values)
        )
    return labels


def write_cvat_masks(
    path: Path, masks: Iterable[tuple[str, np.ndarray]], names: Sequence[str]
) -> None:
    """Write a zip of (image stem, classes) for CVAT. Paste is what is left unlabelled.

    A palette's entry is its label's line in the map, so either can be read.
    """
    drawn = [name for name in names if name != "paste"]
    colours = {"background": (0, 0, 0)} | {name: COLOURS[name] for name in drawn}
    entries = np.zeros(256, np.uint8)
    entries[[PHASES[name] for name in drawn]] = range(1, len(colours))
    stems = []
    with zipfile.ZipFile(path, "w") as archive:
        for stem, labels in masks:
            picture = Image.fromarray(cv2.LUT(labels, entries))
            picture.putpalette(np.array(list(colours.values()), np.uint8).tobytes())
            with archive.open(f"{_CVAT_MASKS}/{stem}.png", "w") as file:
                picture.save(file, "PNG", compress_level=3)
            stems.append(f"{stem}\n")
        archive.writestr("ImageSets/Segmentation/default.txt", "".join(stems))
        lines = (f"{name}:{r},{g},{b}::\n" for name, (r, g, b) in colours.items())
        archive.writestr(_LABEL_MAP, "".join(lines))


def _label_map(mask: Path) -> list[tuple[tuple[int, ...], str]] | None:
    """Return each colour and its label from the map beside the mask or its folder, if any."""
    places = (folder / _LABEL_MAP for folder in mask.absolute().parents[:2])
    if not (path := next(filter(Path.is_file, places), None)):
        return None
    try:
        lines = path.read_text("utf-8-sig").splitlines()
        fields = [line.split(":") for line in lines if line.strip() and not line.startswith("#")]
        colours = [(np.array(f[1].split(","), int).reshape(3), f[0]) for f in fields]
    except (ValueError, IndexError) as error:
        raise InputError(f"{path}: not a label map with lines like air:20,130,255::") from error
    return [(tuple(colour.tolist()), name.strip().lower()) for colour, name in colours]


def _palette_holds_classes(image: Image.Image) -> bool:
    """Return whether a grey mask was given a palette to save space, in an order of its own."""
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = palette[np.flatnonzero(image.histogram()[: len(palette)])]
    return bool((used == used[:, :1]).all() and np.isin(used, list(PHASES.values())).all())


def _from_colours(
    path: Path, rgb: np.ndarray, colours: list[tuple[tuple[int, ...], str]]
) -> np.ndarray:
    labels = np.full(rgb.shape[:2], -1, np.int16)
    for colour, name in colours:
        if (where := cv2.inRange(rgb, np.array(colour), np.array(colour)) > 0).any():
            if (phase := _SYNONYMS.get(name, name)) not in PHASES:
                raise InputError(f'{path}: the label "{name}" is not one of {", ".join(PHASES)}')
            labels[where] = PHASES[phase]
    if labels.min() < 0:
        raise InputError(f"{path}: has a colour that {_LABEL_MAP} does not list")
    return labels


def _from_numbers(path: Path, values: np.ndarray) -> np.ndarray:
    if values.ndim == 3:  # Image editors save grey as RGB, or with an alpha channel.
        if values.shape[2] > 2 and (values[..., 1:3] != values[..., :1]).any():
            raise InputError(f"{path}: a mask in colour needs CVAT's {_LABEL_MAP} beside it")
        values = values[..., 0]
    stray = (values > 2) & (values != 255)
    if values.dtype == bool or stray.any():
        found = "only black and white" if values.dtype == bool else f"the value {values[stray][0]}"
        raise InputError(
            f"{path}: has {found}; a mask holds 0 paste, 1 aggregate, 2 air and 255 outside"
        )
    return values
