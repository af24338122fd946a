"""What a file holds."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.clouds import CLOUD_SUFFIXES, read_geometry
from ..geometry.cloud import Cloud
from ..geometry.filters import bounds
from ..geometry.mesh import Mesh


def info(path: Path | str, units: str | None = None) -> dict[str, Any]:
    """Describe a cloud, a mesh, an IFC model or a photo.

    Positions are in the file's own coordinates and units. The `points` of a mesh are its vertices.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in CLOUD_SUFFIXES:
        return {"file": str(path), **_describe_geometry(read_geometry(path, units))}
    if suffix in (".ifc", ".ifczip"):
        from ..formats.ifc import describe_ifc

        return {"file": str(path), "kind": "ifc", **describe_ifc(path)}
    from ..formats.images import IMAGE_SUFFIXES, read_photo

    if suffix in IMAGE_SUFFIXES:
        height, width = read_photo(path).shape[:2]
        return {"file": str(path), "kind": "photo", "width_px": width, "height_px": height}
    path.stat()  # A missing file is the likelier slip, so it is named first.
    known = " ".join(sorted({*CLOUD_SUFFIXES, *IMAGE_SUFFIXES, ".ifc", ".ifczip"}))
    raise InputError(f"{path}: is not a kind of file that is read: {known}")


def _describe_geometry(content: Cloud | Mesh) -> dict[str, Any]:
    if isinstance(content, Mesh):
        cloud = Cloud(content.vertices, content.colours, unit=content.unit)
        kind = {"kind": "mesh", "faces": len(content.faces)}
    else:
        cloud, kind = content, {"kind": "cloud"}
    low, high = bounds(cloud.points).tolist() if len(cloud) else (None, None)
    return {
        **kind,
        "points": len(cloud),
        "min": low,
        "max": high,
        "metres_per_unit": cloud.unit,
        "colour": cloud.colours is not None,
        "intensity": cloud.intensity is not None,
        "stations": cloud.stations.tolist(),
    }
