"""Scans in the scene: a thinned copy for the eye, and the way back to every point of the file.

Each shown point, or each face of a scanned mesh, has the attribute `row`: its place in the file.
"""

import zlib
from pathlib import Path

import bpy
import numpy as np

from ...errors import InputError
from ...formats.results import Json
from ...geometry.cloud import METRES_PER_UNIT
from . import looks, meshes, objects, origin, painting, seating, viewport
from .objects import Object

RESULT_ATTRIBUTES = ("instance", "height_mm", "width_mm", "deviation_mm")


def add_scan(loaded: Json) -> tuple[Object, bool]:
    """Return a new scan from `jobs.blender.scans.load`, and whether it lies on the scene's site."""
    name = Path(loaded["path"]).stem
    scan = objects.add(name, bpy.data.meshes.new(name), "CLOUD", group=name)
    if loaded["faces"] is None:
        looks.show_as_points(scan)
    return scan, fill_scan(scan, loaded)


def fill_scan(scan: Object, loaded: Json) -> bool:
    """Replace a scan's content; return whether it lies on the scene's site."""
    with objects.editable(scan) as mesh:
        meshes.fill(mesh, loaded["points"], loaded["faces"])
        adopt(scan, loaded)
        on = painting.domain(scan)
        if loaded["colours"] is not None:
            meshes.write(mesh, "colour", painting.linear(loaded["colours"]), on)
        if loaded["intensity"] is not None:
            meshes.write(mesh, "intensity", loaded["intensity"], on)
    if on == "FACE":
        mesh.materials.append(looks.attribute_material(glowing=False))
    belongs = origin.place(scan, loaded["anchor"])
    objects.remove(objects.children(scan, "STATION"))
    scan.asbuilt["size"] = loaded["size"]
    for position in loaded["stations"]:
        add_station(scan, position)
    scan.asbuilt.point_size = 1500 * loaded["spacing"]
    scan.asbuilt.show = painting.available(scan)[0]
    return belongs


def add_station(scan: Object, position: np.ndarray) -> Object:
    """Return a new empty for a scanner, at a (3,) position in the scan's object coordinates."""
    number = len(objects.children(scan, "STATION")) + 1
    station = objects.add(f"Scanner {number}", None, "STATION", scan)
    station.location, station.empty_display_type = position, "SPHERE"
    station.empty_display_size = min(0.25, scan.asbuilt.get("size", 1.0) / 40)
    return station


def adopt(scan: Object, loaded: Json) -> None:
    """Tie a mesh object to its file."""
    settings = scan.asbuilt
    settings.kind, settings.source = "CLOUD", str(loaded["path"])
    for name in ("fingerprint", "count", "unit"):
        settings[name] = loaded[name]
    settings["schema"] = objects.SCHEMA
    settings["faces"] = len(scan.data.polygons) > 0
    settings.pop("labels", None)
    forget_results(scan)
    settings.highlight, settings.results = 0, ""
    meshes.write(scan.data, "row", loaded["rows"], painting.domain(scan))
    seating.mark(scan)


def forget_results(scan: Object) -> None:
    """Empty a scan's result list, and remove the markers of its defects."""
    scan.asbuilt.findings.clear()
    objects.remove(objects.children(scan, "DEFECT"))


def present(scan: Object, facing: np.ndarray | None = None) -> None:
    """Make a scan the active one, and bring it into view."""
    objects.hide_startup_cube()
    bpy.context.scene.asbuilt.cloud = scan
    objects.select([scan])
    viewport.frame(bulk(scan), facing)
    viewport.show_colours()
    viewport.open_sidebar()


def bulk(scan: Object) -> np.ndarray:
    """Return the (n, 3) scene positions of a sample of a scan's points, without the strays."""
    with objects.editable(scan) as mesh:
        points = meshes.positions(mesh)
    points = points[:: len(points) // 20_000 + 1]
    return objects.transform(objects.pose(scan), points.clip(*np.quantile(points, [0.01, 0.99], 0)))


def set_point_size(scan: Object) -> None:
    with objects.editable(scan) as mesh:
        radius = np.full(len(mesh.vertices), scan.asbuilt.point_size / 2000, np.float32)
        meshes.write(mesh, "radius", radius)
        mesh.update()


def change_unit(scan: Object, unit: float) -> None:
    """Take the file's numbers to be `unit` metres each."""
    factor = unit / scan.asbuilt["unit"]
    with objects.editable(scan) as mesh:
        meshes.write(mesh, "position", meshes.positions(mesh) * factor)
    seating.mark(scan)
    for child in scan.children:
        child.location *= factor
        child.empty_display_size *= factor
    scan.asbuilt["unit"] = unit
    scan.asbuilt.point_size *= factor
    origin.place(scan, origin.anchor(scan) * factor)
    painting.paint(scan)


def unit_name(scan: Object) -> str | None:
    """Return the scan's unit as `--units` takes it, or None if only its file can say."""
    unit = scan.asbuilt["unit"]
    return next((name for name, metres in METRES_PER_UNIT.items() if metres == unit), None)


def find_file(target: Object) -> Path | None:
    """Return the file of a scan or model: where it was, or beside the .blend."""
    stored = Path(bpy.path.abspath(target.asbuilt.source))
    name = bpy.path.basename(target.asbuilt.source.replace("\\", "/"))
    places = [stored, Path(bpy.data.filepath).with_name(name)] if bpy.data.filepath else [stored]
    return next((place for place in places if place.is_file()), None)


def require_file(target: Object) -> Path:
    if path := find_file(target):
        return path
    raise InputError(f"{target.asbuilt.source}: has been moved; press Relink to find it")


def source(scan: Object, path: Path | None = None) -> Json:
    """Return what the engine needs to read a scan: `jobs.blender.scans.Source`."""
    crop = None
    if box := objects.alive(scan.asbuilt.crop):
        if box.type == "EMPTY":
            low, high = np.full(3, -box.empty_display_size), np.full(3, box.empty_display_size)
        else:
            low, high = np.min(box.bound_box, axis=0), np.max(box.bound_box, axis=0)
        cube = objects.pose(box) @ objects.shift((low + high) / 2) @ np.diag([*(high - low) / 2, 1])
        if np.linalg.det(cube) == 0:
            raise InputError(f"{box.name} is flat, so it cannot be a crop box")
        crop = np.linalg.inv(cube) @ objects.pose(scan) @ origin.file_to_local(scan)
    return {
        "path": path or require_file(scan),
        "units": unit_name(scan),
        "fingerprint": scan.asbuilt["fingerprint"],
        "crop": crop,
    }


def with_selected(scan: Object) -> list[Object]:
    """Return a scan, followed by the others that are selected."""
    return [scan, *(s for s in objects.of_kind("CLOUD") if s != scan and s.select_get())]


def stations(scan: Object) -> np.ndarray:
    """Return the (k, 3) positions of a scan's scanner empties, in its coordinates in metres."""
    poses = [
        origin.scene_to_site(scan) @ objects.pose(empty)
        for empty in objects.children(scan, "STATION")
    ]
    return np.array([pose[:3, 3] for pose in poses]).reshape(-1, 3)


def add_crop_box(scan: Object) -> Object:
    """Return a new box round a scan, turned to its main direction in plan."""
    with objects.editable(scan) as mesh:
        points = meshes.positions(mesh)
    points = points[:: len(points) // 200_000 + 1].astype(float)
    x, y = np.linalg.eigh(np.cov(points[:, :2].T, bias=True))[1][:, 1]
    local = points @ np.array([[x, -y, 0], [y, x, 0], [0, 0, 1]])
    low, high = local.min(axis=0), local.max(axis=0)
    box = objects.add("Crop box", None, "CROP", scan)
    box.empty_display_type, box.show_in_front = "CUBE", True
    box.rotation_euler.z = np.arctan2(y, x)
    box.location = np.array(box.rotation_euler.to_matrix()) @ ((low + high) / 2)
    box.scale = (high - low) / 2 + 0.02 * (high - low).max()
    scan.asbuilt.crop = box
    return box


def write_values(scan: Object, values: dict[str, np.ndarray]) -> None:
    """Put a result's (n,) values of every point in the file onto those that are shown."""
    with objects.editable(scan) as mesh:
        rows = meshes.read(mesh, "row")
        for name in RESULT_ATTRIBUTES:
            if name in values:
                meshes.write(mesh, name, values[name].take(rows), painting.domain(scan))
            elif name in mesh.attributes:
                mesh.attributes.remove(mesh.attributes[name])
    # The labels of the points not shown stay in the .blend too, so undo and reopening keep them.
    ids = values["instance"]
    kind = np.min_scalar_type(ids.max(initial=0))
    packed = zlib.compress(ids.astype(kind).tobytes(), 1)
    # Assigning over an old value cuts bytes short in Blender 5, and overruns an array in 4.5.
    scan.asbuilt.pop("labels", None)
    scan.asbuilt["labels"] = np.frombuffer(packed + bytes(-len(packed) % 4), np.int32)


def read_labels(scan: Object) -> Json | None:
    """Return a scan's labels as `jobs.blender.scans.corrected` takes them, if it has any."""
    with objects.editable(scan) as mesh:
        if "instance" not in mesh.attributes:
            return None
        rows, shown = meshes.read(mesh, "row"), meshes.read(mesh, "instance")
    count = scan.asbuilt["count"]
    packed = scan.asbuilt.get("labels")
    stored = zlib.decompress(np.array(packed, np.int32).tobytes()) if packed else bytes(count)
    return {
        "found": np.frombuffer(stored, f"u{len(stored) // count}"),
        "rows": rows,
        "shown": shown,
    }
