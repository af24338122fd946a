"""Pictures that the panels show. They are packed, so they reopen with the file."""

import bpy
import numpy as np

VIEW, SECTION, SAMPLE = "Asbuilt view", "Asbuilt section", "Asbuilt sample"


def store(name: str, pictures: dict[str, np.ndarray]) -> bpy.types.Image:
    """Keep the (h, w, 3) uint8 "full" picture and "thumbnail" that the engine drew."""
    if old := bpy.data.images.get(name):
        bpy.data.images.remove(old)
    image = bpy.data.images.new(name, *pictures["full"].shape[1::-1])
    image.pixels.foreach_set(_pixels(pictures["full"]))
    image.pack()
    image.use_fake_user = True
    thumbnail = image.preview_ensure()
    thumbnail.image_size = thumbnail.icon_size = pictures["thumbnail"].shape[1::-1]
    thumbnail.image_pixels_float.foreach_set(_pixels(pictures["thumbnail"]))
    thumbnail.icon_pixels_float.foreach_set(_pixels(pictures["thumbnail"]))
    return image


def _pixels(picture: np.ndarray) -> np.ndarray:
    rgba = np.ones((*picture.shape[:2], 4), np.float32)
    rgba[..., :3] = picture[::-1] / np.float32(255)
    return rgba.ravel()
