"""Short ways to declare properties."""

from collections.abc import Callable
from typing import Any

import bpy

from ..notices import noticing


def number(name: str, default: float, low: float, high: float, tip: str = "", **more: Any) -> Any:
    """Declare an integer or a float, by the type of `default`."""
    kind = bpy.props.IntProperty if isinstance(default, int) else bpy.props.FloatProperty
    return kind(name=name, default=default, min=low, max=high, description=tip, **more)


def switch(name: str, default: bool, tip: str = "", **more: Any) -> Any:
    return bpy.props.BoolProperty(name=name, default=default, description=tip, **more)


def choice(name: str, items: dict[str, tuple[str, str]], **more: Any) -> Any:
    """Declare one of several values, each with a label and a tip. The first is the default."""
    listed = [(value, label, tip) for value, (label, tip) in items.items()]
    return bpy.props.EnumProperty(name=name, items=listed, **more)


def path(name: str, tip: str, folder: bool = False, **more: Any) -> Any:
    subtype, relative = "DIR_PATH" if folder else "FILE_PATH", {"PATH_SUPPORTS_BLEND_RELATIVE"}
    return bpy.props.StringProperty(
        name=name, description=tip, subtype=subtype, options=relative, **more
    )


def pointer(name: str, tip: str = "", **more: Any) -> Any:
    return bpy.props.PointerProperty(type=bpy.types.Object, name=name, description=tip, **more)


def refreshing(refresh: Callable[[Any], Any]) -> Callable[[Any, Any], None]:
    """Return an update callback that calls `refresh` with the object that has the property."""

    def update(self: Any, context: Any) -> None:
        with noticing():
            refresh(self.id_data)

    return update
