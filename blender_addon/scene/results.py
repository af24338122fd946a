"""Putting an inspection's results onto the scene."""

import bpy
import numpy as np

from ...formats.results import Json
from ..notices import in_panel_words
from . import corrections, meshes, objects, origin, pictures, scans, steelwork, viewport
from .objects import Object

_MOST_MARKERS = 300


def known() -> Json:
    """Return what the scene has already, as `jobs.blender.results.load` takes it."""
    active = bpy.context.view_layer.objects.active
    plain = active and active.type == "MESH" and active.asbuilt.kind == "NONE"
    usable = plain and active.mode == "OBJECT" and not objects.is_startup(active)
    return {
        "fingerprints": [scan.asbuilt["fingerprint"] for scan in objects.of_kind("CLOUD")],
        "guids": [member["guid"] for member in objects.of_kind("MEMBER")],
        "face_centres": meshes.face_centres(active.data) if usable else None,
        "limit": display_limit(),
    }


def display_limit() -> int:
    return round(bpy.context.scene.asbuilt.shown_millions * 1e6)


def apply(
    loaded: Json, prefer: list[Object], active: Object | None = None, model: Object | None = None
) -> list[Object]:
    """Show what `jobs.blender.results.load` gave, and return its scans, then its pictures.

    prefer: the scans to choose when a file is in the scene twice.
    active: the mesh whose face centres were offered.
    model: the model that was inspected, if that is known.
    """
    if loaded["job"] == "steel":
        model = bpy.context.scene.asbuilt.model = model or _model(loaded)
    bpy.context.scene.asbuilt.task = loaded["job"]
    shown = []
    for part in loaded["scans"]:
        scan = _scan(part, prefer, active)
        scans.write_values(scan, part["values"])
        settings = scan.asbuilt
        settings.results, settings.summary = str(loaded["folder"]), in_panel_words(part["summary"])
        _list(scan, part["findings"])
        settings.finding, settings.highlight = -1, 0
        settings.show = "VERDICT" if model else "LABELS"
        if model:
            origin.register_onto(scan, model, np.array(loaded["scan_to_model"]))
        shown.append(scan)
    if model:
        steelwork.show_verdicts(model, loaded["members"])
    viewport.show_colours()
    return shown + pictures.add_pictures(loaded["pictures"], loaded["folder"])


def present(shown: list[Object], loaded: Json) -> str:
    """Bring what `apply` returned into view, and return a message about it."""
    if loaded["scans"]:
        scans.present(shown[0])
        return "Loaded the results."
    pictures.present(shown)
    if (count := loaded["images"]) > len(shown):
        return f"Showing {len(shown)} of the {count} images; the report has them all."
    return f"Labelled {count} image{'s' * (count > 1)}."


def focus(scan: Object) -> None:
    """Select and frame the filament or member that was clicked in a scan's list."""
    settings = scan.asbuilt
    if not 0 <= settings.finding < len(settings.findings):
        return
    finding = settings.findings[settings.finding]
    bpy.context.scene.asbuilt.label = finding.label
    points = corrections.pick(scan, finding.label)
    model = objects.current("MODEL") if finding.guid else None
    chosen = [m for m in steelwork.members(model) if m["guid"] == finding.guid] if model else []
    if chosen:
        points = objects.corners(chosen)
    elif marker := objects.alive(finding.marker):
        chosen, reach = [marker], 4 * marker.empty_display_size
        points = objects.pose(marker)[:3, 3] + np.array([[-reach] * 3, [reach] * 3])
    bpy.context.scene.asbuilt.cloud = scan
    if scan.mode == "OBJECT":
        objects.select(chosen or [scan])
    if len(points):
        viewport.frame(points)


def _list(scan: Object, rows: list[Json]) -> None:
    """Replace a scan's result list. A row with a `place` gets a sphere round it."""
    scans.forget_results(scan)
    for number, row in enumerate(rows):
        finding = scan.asbuilt.findings.add()
        for name in row.keys() - {"place"}:
            setattr(finding, name, row[name])
        if "place" in row and number < _MOST_MARKERS:
            position, extent = row["place"]
            marker = finding.marker = objects.add(row["name"], None, "DEFECT", scan)
            marker.location = objects.transform(origin.file_to_local(scan), np.array(position))
            marker.empty_display_type, marker.empty_display_size = "SPHERE", max(extent / 2, 0.015)


def _scan(part: Json, prefer: list[Object], active: Object | None) -> Object:
    for scan in [*prefer, *filter(None, [objects.current("CLOUD")]), *objects.of_kind("CLOUD")]:
        if scan.asbuilt["fingerprint"] == part["fingerprint"]:
            if scan.asbuilt["unit"] != part["unit"]:
                scans.change_unit(scan, part["unit"])
            return scan
    if "points" in part["geometry"]:
        return scans.add_scan(part["geometry"])[0]
    assert active
    # Blender's importers keep the file's numbers. They become metres, and it looks as it did.
    meshes.write(active.data, "position", meshes.positions(active.data) * part["unit"])
    scans.adopt(active, part["geometry"])
    active.asbuilt["anchor"] = [0.0] * 3
    origin.settle(active, objects.pose(active) @ np.diag([*[1 / part["unit"]] * 3, 1]))
    return active


def _model(loaded: Json) -> Object:
    if loaded["model"]:
        return steelwork.add_model(loaded["model"])[0]
    guids = {member["guid"] for member in loaded["members"]}
    candidates = [objects.require("MODEL"), *objects.of_kind("MODEL")]
    return max(candidates, key=lambda c: sum(m["guid"] in guids for m in steelwork.members(c)))
