"""A .blend of the first format still opens whole."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from helpers import active, ops, read_ply, values

STORED = Path(__file__).parents[1] / "stored"


def check_a_stored_blend_opens_and_exports(inputs, folder):
    shutil.copytree(STORED, folder / "job")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "job" / "wall-1.blend"))
    assert [row.label for row in active().asbuilt.findings] == [4, 3, 2, 1]
    assert abs(np.nanmedian(values(active(), "height_mm")) - 12) < 1
    ops.export_cloud(filepath=str(folder / "out.ply"))
    points, records = read_ply(folder / "out.ply")
    assert abs(points - read_ply(STORED / "wall.ply")[0]).max() < 1e-4
    assert set(records["instance"]) >= {1, 2, 3, 4}
