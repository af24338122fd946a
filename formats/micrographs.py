"""Micrographs and their height labels: any bit depth, and scans too large to decode at once."""

import logging
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyvips

from ..errors import InputError
from .datasets import SampleFiles

MICROGRAPH_SUFFIXES = {".jpeg", ".jpg", ".png", ".tif", ".tiff"}
MAX_PIXELS = 1_000_000_000
_LOADERS = {b"\xff\xd8": "jpegload", b"\x89P": "pngload", b"II": "tiffload", b"MM": "tiffload"}
_STRIP_PIXELS = 8_000_000
_SAMPLE_PIXELS = 2_000_000
_STRETCHED_TOP = 200  # Leaves room for dense grains, which are brighter than nearly all else.
# By EXIF orientation: whether to swap the axes, then the steps along rows and columns.
_UPRIGHT = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip

logging.getLogger("pyvips").setLevel(logging.ERROR)  # Scanners write many private TIFF tags.
pyvips.cache_set_max(0)  # Or a file that was replaced would be served as it used to be.


def read_micrograph(path: Path) -> np.ndarray:
    """Return (h, w, 3) uint8 RGB, turned upright by its EXIF tag. Treat it as read-only.

    An image that uses its type's range (0 to 65535, or 0 to 1 for floats) keeps its tones. Any
    other, such as 12-bit counts or CT units, is stretched.
    """
    with _opened(path) as image:
        black, white = (0, 255) if image.format == "uchar" else _tone_range(path)
        pixels = np.empty((image.height, image.width, image.bands), np.uint8)
        for top, strip in _strips(image):
            if strip.dtype != np.uint8:
                tones = (strip.astype(np.float32) - black) * np.float32(255 / (white - black))
                strip = np.nan_to_num(tones, copy=False).clip(0, 255, out=tones).round(out=tones)
            pixels[top : top + len(strip)] = strip
        pixels = _upright(pixels, image)
    return np.broadcast_to(pixels, (*pixels.shape[:2], 3))


def find_heights(files: SampleFiles) -> Path | None:
    """Return a sample's height label, which it need not have."""
    places = (files.beside("heights", suffix) for suffix in (".png", ".tif", ".tiff"))
    return next(filter(Path.exists, places), None)


def read_heights(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Return (h, w) float32 above the polished plane, which is the median, in the file's unit.

    shape: that of the image which it labels.
    """
    with _opened(path) as image:
        check_size(path, image.height, image.width, shape)
        if image.bands != 1:
            raise InputError(f"{path}: a height map has one channel, and this has {image.bands}")
        heights = np.concatenate([strip[..., 0] for _, strip in _strips(image)], dtype=np.float32)
    return heights - np.nanmedian(heights[::3, ::3])


def stated_um_per_px(path: Path) -> float | None:
    """Return the scale that the file claims, unless it is a screen's or a printer's."""
    with _opened(path) as image:
        return 1000 / image.xres if image.xres * 25.4 > 500 else None


def check_size(path: Path, height: int, width: int, shape: tuple[int, ...] | None = None) -> None:
    """Refuse a file that is too large, or not of the `shape` of the image which it labels."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: has {width:,} × {height:,} px; the limit is {MAX_PIXELS:,}")
    if shape and shape[:2] != (height, width):
        raise InputError(f"{path}: is not the size of its image, {shape[1]} × {shape[0]} px")


@contextmanager
def _opened(path: Path) -> Generator[Any]:
    """Yield the image in grey or RGB, to be read once from top to bottom."""
    try:
        with path.open("rb") as file:
            loader = _LOADERS.get(file.read(2))
        if loader is None:
            raise InputError(f"{path}: not a TIFF, PNG or JPEG image")
        image = _load(path, loader)
        check_size(path, image.height, image.width)
        if image.get_typeof("n-pages") and image.get("n-pages") > 1 and _is_stack(path, image):
            raise InputError(f"{path}: is a stack of images; save each slice as a file of its own")
        if image.interpretation in ("cmyk", "lab", "labq", "labs"):
            image = image.colourspace("srgb")
        yield image[:3] if image.bands >= 3 else image[0]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except pyvips.Error as error:
        raise InputError(f"{path}: cannot be read: the image is damaged or cut short") from error


def _load(path: Path, loader: str) -> Any:
    try:
        return getattr(pyvips.Image, loader)(str(path), access="sequential", fail_on="error")
    except pyvips.Error as error:
        if "samples out of range" not in str(error):
            raise
        # libvips stops at 32 bits, and scripts often save numpy's doubles.
        with suppress(cv2.error):
            pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)[1]
            if len(pages) == 1 and pages[0].ndim == 2:
                return pyvips.Image.new_from_array(pages[0].astype(np.float32))
        raise InputError(f"{path}: cannot be read; a 64-bit TIFF must be one grey image") from error


def _is_stack(path: Path, first: Any) -> bool:
    """Return whether a TIFF's second page is another slice, and not a thumbnail."""
    second: Any = pyvips.Image.tiffload(str(path), page=1)  # pyright: ignore
    return (second.width, second.height) == (first.width, first.height)


def _strips(image: Any) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each strip's first row and its (rows, w, bands) values."""
    kind = pyvips.vimage.FORMAT_TO_TYPESTR[image.format]  # pyright: ignore
    region: Any = pyvips.Region.new(image)
    step = max(_STRIP_PIXELS // image.width, 1)
    for top in range(0, image.height, step):
        rows = min(step, image.height - top)
        values = np.frombuffer(region.fetch(0, top, image.width, rows), kind)
        yield top, values.reshape(rows, image.width, image.bands)


def _tone_range(path: Path) -> tuple[float, float]:
    """Return the values that become black and white."""
    with _opened(path) as image:
        step = int((image.width * image.height / _SAMPLE_PIXELS) ** 0.5) + 1
        values = np.concatenate([strip[::step, ::step].flatten() for _, strip in _strips(image)])
    values = values[np.isfinite(values)]
    if not values.any():
        return 0.0, 1.0
    for full in [65535] if values.dtype == np.uint16 else [1] if values.dtype.kind == "f" else []:
        if values.min() >= 0 and full / 4 < values.max() <= full:
            return 0.0, full
    low, high = np.quantile(values[values != 0].astype(np.float64), [0.001, 0.999]).tolist()
    black = min(low, 0.0)
    return black, black + ((high - black) or 1.0) * 255 / _STRETCHED_TOP


def _upright(pixels: np.ndarray, image: Any) -> np.ndarray:
    tag = image.get("orientation") if image.get_typeof("orientation") else 1
    swap, rows, columns = _UPRIGHT.get(tag, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if swap else pixels)[::rows, ::columns]
