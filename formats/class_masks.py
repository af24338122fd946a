"""Class masks of sections: our own, and CVAT's "Segmentation mask 1.1"."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import PngImagePlugin

from ..errors import InputError
from ..geometry.phases import COLOURS, PASTE, PHASES, phase_colours
from .images import encode_image
from .micrographs import MAX_PIXELS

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
            if width * height > MAX_PIXELS or (shape and shape[:2] != (height, width)):
                raise InputError(f"{path}: is not the size of its image")
            image.load()
    except (OSError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from error
    colours = _label_map(path) if image.mode in ("P", "RGB", "RGBA") else None
    labels = np.empty((height, width), np.uint8)
    for top in range(0, height, _STRIP_ROWS):
        strip = image.crop((0, top, width, min(top + _STRIP_ROWS, height)))
        values = np.asarray(strip.convert("RGB") if colours else strip)
        labels[top : top + _STRIP_ROWS] = (
            _from_colours(path, values, colours) if colours else _from_numbers(path, values)
        )
    return labels


def write_cvat_masks(
    path: Path, masks: Iterable[tuple[str, np.ndarray]], names: Sequence[str]
) -> None:
    """Write a zip of (image stem, classes) for CVAT. Paste is what is left unlabelled."""
    drawn = [name for name in names if name != "paste"]
    lines = [f"{name}:{','.join(map(str, COLOURS[name]))}::" for name in drawn]
    with zipfile.ZipFile(path, "w") as archive:
        stems = []
        for stem, labels in masks:
            picture = phase_colours(labels)
            picture[labels == PASTE] = 0
            archive.writestr(f"{_CVAT_MASKS}/{stem}.png", encode_image(picture, ".png"))
            stems.append(stem)
        archive.writestr("ImageSets/Segmentation/default.txt", "\n".join([*stems, ""]))
        archive.writestr(_LABEL_MAP, "\n".join(["background:0,0,0::", *lines, ""]))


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
