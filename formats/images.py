"""Photos and label images."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def read_photo(path: Path) -> np.ndarray:
    """Return (h, w, 3) uint8 RGB, turned upright by its EXIF tag.

    16-bit and float images are stretched so that their brightest pixel is white.
    """
    image = _decode(path)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        image = Image.fromarray(np.rint(values * (255 / (values.max() or 1))).astype(np.uint8))
    return np.asarray(image.convert("RGB"))


def read_mask(path: Path) -> np.ndarray:
    """Return the (h, w) uint16 ids of a label image."""
    ids = np.asarray(_decode(path))
    if ids.ndim != 2:
        raise InputError(f"{path}: a mask has one channel, and this has {ids.shape[2]}")
    return ids.astype(np.uint16)


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    """Return (h, w, 3) uint8 RGB, or (h, w) uint8 or uint16, as a ".png" or ".jpg" file."""
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 85] if suffix == ".jpg" else []
    return cv2.imencode(suffix, image, options)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    """Write an image in the format that the suffix names, creating its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(image, path.suffix))


def _decode(path: Path) -> Image.Image:
    """Pillow refuses truncated and oversized files, which OpenCV would pad or try to allocate."""
    try:
        with path.open("rb") as file:
            image = Image.open(file)
            image.load()
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from error
    return image
