"""A .blend of results that shows them on opening, even where the extension is not installed."""

from pathlib import Path

import bpy
import numpy as np

from ...formats.results import Json
from .. import properties
from ..scene import objects, origin, results, scans, viewport

_GAP_M = 1.0


def save_showcase(loaded: list[Json], path: Path, home: Path) -> None:
    """Save what `jobs.blender.results.load` gave for each folder, side by side.

    home: the folder that the file will be moved to. Paths inside it are stored as relative ones.
    """
    bpy.ops.wm.read_factory_settings(use_empty=True)
    properties.register()
    shown, edge = [], 0.0
    # A wall first and a hall last, so that the small things stand together.
    for result in sorted(loaded, key=lambda r: (r["job"] == "steel", not r["scans"])):
        before = set(bpy.context.scene.objects)
        own = results.apply(result, [])
        roots = [target for target in set(bpy.context.scene.objects) - before if not target.parent]
        points = np.concatenate([scans.bulk(target) for target in own])
        offset = np.array([edge, 0, 0]) - points.min(axis=0)
        for root in roots:
            origin.settle(root, objects.shift(offset) @ objects.pose(root))
        edge += np.ptp(points[:, 0]) + _GAP_M
        shown.append((own, result))
    for target in bpy.context.scene.objects:
        for name in ("source", "results"):
            if (stored := Path(getattr(target.asbuilt, name))).is_relative_to(home):
                setattr(target.asbuilt, name, f"//{stored.relative_to(home).as_posix()}")
    results.present(*shown[0])
    bpy.context.scene.asbuilt.task = shown[0][1]["job"]
    viewport.frame(scans.bulk(shown[0][0][0]), np.array([0.3, 1, -0.3]))
    for area in viewport.areas():  # Solid shading shows the colours of points only with our help.
        area.spaces.active.shading.type = "MATERIAL"
        area.spaces.active.show_region_ui = True
    bpy.context.scene.view_settings.view_transform = "Standard"
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, relative_remap=False)
