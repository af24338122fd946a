"""E57, through pye57's binding of libE57Format.

pye57's own `E57` class is passed over: it reads colours into bytes whatever their range, holds each
scan several times in memory, and writes coordinates in single precision.
"""

import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pye57

from ...errors import InputError
from ...geometry.cloud import Cloud
from .builder import BLOCK, CloudBuilder, block_slices, check_count, check_room

libe57: Any = pye57.libe57  # A compiled module without type information.
_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOURS = ("colorRed", "colorGreen", "colorBlue")
_EXTENSION = "asbuilt"


def read(path: Path) -> Cloud:
    with path.open("rb") as file:
        head = file.read(24)
    if head[:8] != b"ASTM-E57":
        raise InputError(f"{path}: is not an E57 file")
    if int.from_bytes(head[16:], "little") > path.stat().st_size:
        raise InputError(f"{path}: is cut off: it is shorter than its header says")
    try:
        image = libe57.ImageFile(str(path), "r")
        try:
            return _read_scans(path, image)
        finally:
            image.close()
    except libe57.E57Exception as error:
        raise InputError(f"{path}: is damaged: {str(error).strip().splitlines()[0]}") from error


def _read_scans(path: Path, image: Any) -> Cloud:
    root = image.root()
    scans = (
        [root["data3D"][i] for i in range(len(root["data3D"]))] if root.isDefined("data3D") else []
    )
    total = sum(scan["points"].childCount() for scan in scans)
    check_room(path, total, 1 / 8)
    builder = CloudBuilder(path, total)
    for scan in scans:
        if scan["points"].childCount():
            _read_scan(path, image, scan, builder)
    return builder.finish()


def _read_scan(path: Path, image: Any, scan: Any, builder: CloudBuilder) -> None:
    prototype = libe57.StructureNode(scan["points"].prototype())
    has = prototype.isDefined
    spherical = not all(map(has, _CARTESIAN))
    axes = _SPHERICAL if spherical else _CARTESIAN
    if not all(map(has, axes)):
        raise InputError(f"{path}: has a scan without coordinates")
    state = "sphericalInvalidState" if spherical else "cartesianInvalidState"
    colours = _COLOURS if all(map(has, _COLOURS)) else ()
    names = [*axes, *colours, *filter(has, ["intensity", state, "isIntensityInvalid"])]
    colour_limits = [_limits(scan, prototype, name, "colorLimits") for name in colours]
    intensity_limits = _limits(scan, prototype, "intensity", "intensityLimits")
    rotation, translation = _pose(scan)
    # Spherical coordinates are measured from the scanner, wherever the pose puts it.
    builder.start_scan(translation if spherical or _is_station(scan, translation) else None)
    for block in _blocks(path, image, scan["points"], names):
        xyz = [block[name] for name in axes]
        valid = block[state] == 0 if state in block else None
        if spherical:
            distance, azimuth, elevation = xyz
            valid = distance > 0 if valid is None else valid & (distance > 0)
            level = distance * np.cos(elevation)
            xyz = [level * np.cos(azimuth), level * np.sin(azimuth), distance * np.sin(elevation)]
        if rotation is not None:
            xyz = rotation @ np.array(xyz)
        if translation.any():
            xyz = [values + shift for values, shift in zip(xyz, translation, strict=True)]
        rgb = [_colour(block[n], limits) for n, limits in zip(colours, colour_limits, strict=True)]
        intensity = block.get("intensity")
        if intensity is not None and intensity_limits:
            low, high = intensity_limits
            intensity = ((intensity - low) / (high - low)).clip(0, 1)
        if intensity is not None and "isIntensityInvalid" in block:
            intensity[block["isIntensityInvalid"] != 0] = 0
        builder.add(xyz, rgb or None, intensity, valid)


def _blocks(
    path: Path, image: Any, points: Any, names: list[str]
) -> Iterator[dict[str, np.ndarray]]:
    count = points.childCount()
    arrays, buffers = _buffers(image, names, min(count, BLOCK))
    reader = points.reader(buffers)
    done = 0
    try:
        while done < count and (size := min(reader.read(), count - done)):
            done += size
            yield {name: values[:size] for name, values in arrays.items()}
    finally:
        reader.close()
    if done < count:
        raise InputError(f"{path}: is cut off: a scan has {done:,} of its {count:,} points")


def _buffers(image: Any, names: list[str], size: int) -> tuple[dict[str, np.ndarray], Any]:
    arrays = {name: np.empty(size) for name in names}
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in arrays.items():
        buffers.append(libe57.SourceDestBuffer(image, name, values, size, True, True))
    return arrays, buffers


def _colour(values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    """Return 16 bits, since some files declare those and hold 8: the builder sees which."""
    if limits and limits not in ((0, 255), (0, 65535)):
        values = (values - limits[0]) * (255 / (limits[1] - limits[0])) + 0.5
    return values.clip(0, 65535).astype(np.uint16)


def _value(node: Any, *names: str, default: float = 0.0) -> float:
    for name in names:
        if not node.isDefined(name):
            return default
        node = node[name]
    return node.scaledValue() if isinstance(node, libe57.ScaledIntegerNode) else node.value()


def _limits(scan: Any, prototype: Any, name: str, group: str) -> tuple[float, float] | None:
    """Return the range that the scan states for a field, or else that of the field's type."""
    low, high = (_value(scan, group, name + end) for end in ("Minimum", "Maximum"))
    if high <= low and prototype.isDefined(name):
        node = prototype[name]
        scaled = isinstance(node, libe57.ScaledIntegerNode)
        low = node.scaledMinimum() if scaled else node.minimum()
        high = node.scaledMaximum() if scaled else node.maximum()
    return (low, high) if 0 < high - low < 1e9 else None


def _pose(scan: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the (3, 3) rotation, None for none, and the translation. Either may be left out."""
    translation = np.array([_value(scan, "pose", "translation", name) for name in "xyz"], float)
    w, x, y, z = quaternion = np.array([_value(scan, "pose", "rotation", n) for n in "wxyz"], float)
    if not (x or y or z):
        return None, translation
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (quaternion @ quaternion), translation


def _is_station(scan: Any, translation: np.ndarray) -> bool:
    """Programs also use the pose to shift a merged cloud, by round numbers and with no turn."""
    if scan.isDefined("name") and scan["name"].value().startswith("Station "):
        return True
    prototype = libe57.StructureNode(scan["points"].prototype())
    structured = prototype.isDefined("rowIndex") and prototype.isDefined("columnIndex")
    if not translation.any():
        return False
    shifted = (
        _pose(scan)[0] is None and np.abs(translation).max() >= 1000 and not (translation % 1).any()
    )
    return structured or not shifted


def write(path: Path, cloud: Cloud, properties: Mapping[str, np.ndarray]) -> None:
    """Write one scan for each station, in metres. The points of a station keep their order."""
    check_count(path, len(cloud))
    image = libe57.ImageFile(str(path), "w")
    try:
        image.extensionsAdd("", libe57.E57_V1_0_URI)
        if properties:
            image.extensionsAdd(_EXTENSION, "urn:asbuilt:e57")
        root = image.root()
        root.set("formatName", libe57.StringNode(image, "ASTM E57 3D Imaging Data File"))
        root.set("guid", libe57.StringNode(image, f"{{{uuid.uuid4()}}}"))
        root.set("versionMajor", libe57.IntegerNode(image, libe57.E57_FORMAT_MAJOR))
        root.set("versionMinor", libe57.IntegerNode(image, libe57.E57_FORMAT_MINOR))
        root.set("data3D", libe57.VectorNode(image, True))
        root.set("images2D", libe57.VectorNode(image, True))
        if cloud.station_index is None:
            _write_scan(image, cloud, properties, None, 0 if len(cloud.stations) == 1 else None)
        else:
            for station in range(len(cloud.stations)):
                rows = np.flatnonzero(cloud.station_index == station)
                _write_scan(image, cloud, properties, rows, station)
        image.close()
    except libe57.E57Exception as error:
        image.cancel()
        raise InputError(
            f"{path.name}: cannot be written: {str(error).strip().splitlines()[0]}"
        ) from error


def _write_scan(
    image: Any,
    cloud: Cloud,
    properties: Mapping[str, np.ndarray],
    rows: np.ndarray | None,
    station: int | None,
) -> None:
    def group(**values: float) -> Any:
        node = libe57.StructureNode(image)
        for name, value in values.items():
            kind = libe57.IntegerNode if isinstance(value, int) else libe57.FloatNode
            node.set(name, kind(image, value))
        return node

    scan, prototype = libe57.StructureNode(image), libe57.StructureNode(image)
    scan.set("guid", libe57.StringNode(image, f"{{{uuid.uuid4()}}}"))
    scan.set(
        "name", libe57.StringNode(image, "Cloud" if station is None else f"Station {station + 1}")
    )
    origin = np.zeros(3) if station is None else cloud.stations[station] * cloud.unit
    if station is not None:
        pose = libe57.StructureNode(image)
        pose.set("rotation", group(w=1.0, x=0.0, y=0.0, z=0.0))
        pose.set("translation", group(**dict(zip("xyz", origin.tolist(), strict=True))))
        scan.set("pose", pose)
    columns: dict[str, np.ndarray] = dict(zip(_CARTESIAN, cloud.points.T, strict=True))
    if cloud.colours is not None:
        columns |= zip(_COLOURS, cloud.colours.T, strict=True)
        ends = {"Minimum": 0, "Maximum": 255}
        scan.set("colorLimits", group(**{c + end: v for c in _COLOURS for end, v in ends.items()}))
    if cloud.intensity is not None:
        columns["intensity"] = cloud.intensity
        scan.set("intensityLimits", group(intensityMinimum=0.0, intensityMaximum=1.0))
    columns |= {f"{_EXTENSION}:{name}": values for name, values in properties.items()}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            single = values.dtype == np.float32 and name not in _CARTESIAN
            node = libe57.FloatNode(image, 0.0, libe57.E57_SINGLE if single else libe57.E57_DOUBLE)
        else:
            span = np.iinfo(values.dtype)
            node = libe57.IntegerNode(image, 0, int(span.min), int(span.max))
        prototype.set(name, node)
    points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
    scan.set("points", points)
    image.root()["data3D"].append(scan)

    arrays, buffers = _buffers(image, list(columns), BLOCK)
    writer = points.writer(buffers)
    for part in block_slices(len(cloud) if rows is None else len(rows)):
        size = part.stop - part.start
        for name, values in columns.items():
            arrays[name][:size] = values[part if rows is None else rows[part]]
        for name, shift in zip(_CARTESIAN, origin, strict=True):
            arrays[name][:size] = arrays[name][:size] * cloud.unit - shift
        writer.write(size)
    writer.close()
