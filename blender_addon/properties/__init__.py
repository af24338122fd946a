"""What the .blend stores for Asbuilt: `scene.asbuilt`, `object.asbuilt`, `collection.asbuilt`."""

import bpy

from .generators import HallSettings, ProfileSettings, SimulationSettings, Subject, WallSettings
from .objects import CollectionSettings, Finding, ObjectSettings
from .scenes import Dataset, SceneSettings

_CLASSES = (
    Subject,
    WallSettings,
    ProfileSettings,
    HallSettings,
    SimulationSettings,
    Finding,
    ObjectSettings,
    CollectionSettings,
    Dataset,
    SceneSettings,
)
_OWNERS = {"Object": ObjectSettings, "Collection": CollectionSettings, "Scene": SceneSettings}


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for owner, cls in _OWNERS.items():
        getattr(bpy.types, owner).asbuilt = bpy.props.PointerProperty(type=cls)


def unregister() -> None:
    for owner in _OWNERS:
        del getattr(bpy.types, owner).asbuilt
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
