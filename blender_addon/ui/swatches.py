"""Squares of colour for legends and lists."""

from typing import Any

import bpy.utils.previews
import numpy as np

_SIDE_PX = 32
_icons: list[Any] = []


def register() -> None:
    _icons.append(bpy.utils.previews.new())


def unregister() -> None:
    bpy.utils.previews.remove(_icons.pop())


def swatch(layout: Any, colour: Any, text: str) -> None:
    """Draw a square of an sRGB colour, three numbers up to 255, before a text."""
    icons, name = _icons[0], bytes(map(int, colour)).hex()
    if name not in icons:
        pixels = np.zeros((_SIDE_PX, _SIDE_PX, 4), np.float32)
        pixels[3:-3, 3:-3] = [*np.divide(colour, 255), 1]
        icon = icons.new(name)
        icon.icon_size = _SIDE_PX, _SIDE_PX
        icon.icon_pixels_float.foreach_set(pixels.ravel())
    layout.label(text=text, icon_value=icons[name].icon_id)
