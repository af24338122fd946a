"""LAS and LAZ, through laspy."""

import re
from collections.abc import Mapping
from pathlib import Path

import laspy
import numpy as np
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

from ...errors import InputError
from ...geometry.cloud import Cloud
from ...geometry.filters import bounds
from .builder import BLOCK, CloudBuilder, block_slices, check_room
from .las_checks import check_chunks, check_header

_LAZ_BLOCK = 1_000_000  # Twenty of LAZ's usual chunks, which are decoded side by side.
_UNIT_CODES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 1025: 0.001, 1033: 0.01}  # EPSG.
_MODEL_KEY, _UNIT_KEY, _HEIGHT_UNIT_KEY = 1024, 3076, 4099  # GeoTIFF.
_WKT_UNIT = re.compile(r'(?<![A-Z])(?:LENGTH)?UNIT\s*\[\s*"([^"]*)"\s*,\s*([\d.eE+-]+)')


def read(path: Path) -> Cloud:
    check_header(path)
    try:
        with path.open("rb") as stream, laspy.LasReader(stream, read_evlrs=False) as file:
            header = file.header
            compressed = header.are_points_compressed
            if compressed and header.point_count:
                if check_chunks(path, header) > 10 * _LAZ_BLOCK:
                    file.laz_backend = laspy.LazBackend.Lazrs  # Needs no room for a whole chunk.
            else:
                size = header.point_format.size
                check_room(path, header.point_count, size, header.offset_to_point_data)
            file.read_evlrs()
            unit = _unit(path, header)
            builder = CloudBuilder(path, header.point_count)
            coloured = "red" in header.point_format.dimension_names
            done = 0
            for chunk in file.chunk_iterator(_LAZ_BLOCK if compressed else BLOCK):
                done += len(chunk)
                for rows in block_slices(len(chunk)):
                    block = chunk.array[rows]
                    builder.add(
                        [
                            block[a] * header.scales[i] + header.offsets[i]
                            for i, a in enumerate("XYZ")
                        ],
                        [block["red"], block["green"], block["blue"]] if coloured else None,
                        block["intensity"],
                    )
    except (laspy.LaspyException, RuntimeError) as error:  # lazrs raises the latter.
        raise InputError(f"{path}: is cut off or damaged: {error}") from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported.
            raise
        raise InputError(f"{path}: is damaged: its points cannot be decoded") from error
    if done < header.point_count:
        raise InputError(f"{path}: is cut off: it has {done:,} of {header.point_count:,} points")
    return builder.finish(unit)


def write(path: Path, cloud: Cloud, properties: Mapping[str, np.ndarray]) -> None:
    """Write LAS 1.4 in the finest decimal step, down to a micrometre, that spans the cloud."""
    header = laspy.LasHeader(version="1.4", point_format=6 if cloud.colours is None else 7)
    header.generating_software = "Asbuilt"
    low, high = bounds(cloud.points) if len(cloud) else np.zeros((2, 3))
    header.offsets = np.rint((low + high) / 2)
    reach = max((high - low).max() / 2 + 1, 1)
    step = 10.0 ** np.ceil(np.log10(max(reach / 2e9, 1e-6 / cloud.unit)))
    if step * cloud.unit > 1.0001e-4:
        raise InputError(f"{path.name}: LAS cannot keep 0.1 mm over so wide a cloud; write PLY")
    header.scales = np.full(3, step)
    header.global_encoding.wkt = True
    if cloud.unit != 1:
        system = f'LOCAL_CS["Local",LOCAL_DATUM["Local",32767],UNIT["unit",{cloud.unit}]]'
        header.vlrs.append(WktCoordinateSystemVlr(system))
    standard = set(header.point_format.dimension_names)
    header.add_extra_dims(
        [laspy.ExtraBytesParams(n, v.dtype) for n, v in properties.items() if n not in standard]
    )
    compress = path.suffix.lower() == ".laz"
    with laspy.open(path, "w", header=header, do_compress=compress) as file:
        for rows in block_slices(len(cloud), _LAZ_BLOCK):
            block = laspy.ScaleAwarePointRecord.zeros(rows.stop - rows.start, header=header)
            for axis, name in enumerate("XYZ"):
                block[name] = np.rint((cloud.points[rows, axis] - header.offsets[axis]) / step)
            block.array["bit_fields"] = 0x11  # Return 1 of 1.
            if cloud.colours is not None:
                for channel, name in enumerate(("red", "green", "blue")):
                    block[name] = cloud.colours[rows, channel].astype(np.uint16) * 257
            if cloud.intensity is not None:
                block["intensity"] = np.rint(cloud.intensity[rows] * 65535)
            for name, values in properties.items():
                block[name] = values[rows]
            file.write_points(block)


def _unit(path: Path, header: laspy.LasHeader) -> float:
    """Return metres per unit, from the coordinate system's WKT or else its GeoTIFF keys."""
    records = [*header.vlrs, *(header.evlrs or ())]
    wkt = next((r.string for r in records if isinstance(r, WktCoordinateSystemVlr)), "")
    keys = {
        key.id: key.value_offset
        for record in records
        if isinstance(record, GeoKeyDirectoryVlr)
        for key in record.geo_keys
    }
    plan, *vertical = re.split(r"VERT_?C[RS]", wkt, maxsplit=1)
    geographic = "GEOG" in plan and "PROJ" not in plan if wkt else keys.get(_MODEL_KEY) == 2
    if geographic and max(np.abs(header.mins[:2]).max(), np.abs(header.maxs[:2]).max()) <= 360:
        raise InputError(f"{path}: holds latitude and longitude; export it in a projected system")
    unit = _wkt_unit(plan) or _UNIT_CODES.get(keys.get(_UNIT_KEY, 0))
    height = _wkt_unit("".join(vertical)) or _UNIT_CODES.get(keys.get(_HEIGHT_UNIT_KEY, 0))
    if unit and height and abs(unit / height - 1) > 1e-4:
        raise InputError(
            f"{path}: its heights are in another unit than its x and y; export it in one unit"
        )
    return unit or height or 1.0


def _wkt_unit(text: str) -> float | None:
    """The last unit is that of the axes. Some writers name a foot but give its size as 1."""
    for name, size in reversed(_WKT_UNIT.findall(text)):
        if re.search("f[oe]+t", name, re.IGNORECASE) and float(size) == 1:
            return _UNIT_CODES[9003 if "us" in name.lower() else 9002]
        if not re.search("degree|grad|radian", name, re.IGNORECASE):
            return float(size)
    return None
