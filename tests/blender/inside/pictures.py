"""Photos and micrographs as surfaces."""

import bpy
import numpy as np
from helpers import active, of_kind, ops, refusal, settings, values


def check_a_section_is_displaced_and_labelled(inputs, folder):
    with refusal("Choose a model"):
        ops.inspect_micrographs(filepath=str(inputs / "slab.png"))
    settings().masks, settings().um_per_px = str(inputs / "masks"), 10
    ops.inspect_micrographs(filepath=str(inputs / "slab.png"))
    section = active()
    points, phase = values(section, "position") * 200, values(section, "phase")
    assert abs(points[phase == 2, :2].mean(axis=0) - (50 - 99.5, 59.5 - 30)).max() < 0.01
    assert points[phase == 1, 0].min() > 50 and not points[phase != 2, 2].any()
    assert abs(points[:, 2].min() + 20) < 1
    figures = {finding.name: finding.value for finding in section.asbuilt.findings}
    assert abs(float(figures["Air content"].split()[0]) - 100 * np.pi * 20**2 / 24_000) < 0.1

    section.asbuilt.relief, section.asbuilt.tint = 2, 1
    assert abs(values(section, "position")[:, 2].min() * 200 + 40) < 2
    shown = values(section, "display")
    assert (shown[phase == 0] == values(section, "colour")[phase == 0]).all()
    assert (shown[phase == 2, 2] > 10 * shown[phase == 2, 0]).all()  # Air is blue.
    ops.load_results(directory=section.asbuilt.results)
    assert len(of_kind("PICTURE")) == 1


def check_a_photo_is_scaled_by_two_points_and_labelled(inputs, folder):
    settings().photo_scale, settings().photo_points = "points", (10, 20, 10, 220)
    settings().photo_distance = 50
    ops.inspect_photos(filepath=str(inputs / "photo.png"))
    photo = active()
    assert "median height" in photo.asbuilt.summary
    heights = [float(row.value[:-3]) for row in photo.asbuilt.findings if row.value[-2:] == "mm"]
    assert len(heights) >= 6 and abs(np.median(heights) - 10) < 0.3
    assert (np.diff(values(photo, "instance").reshape(320, 480)[20::40, 240]) == -1).all()
    assert bpy.context.scene.asbuilt.picture == photo
