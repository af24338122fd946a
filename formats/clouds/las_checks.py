"""Sizes that laspy and lazrs would trust: lazrs ends the process if it cannot allocate them."""

import struct
from pathlib import Path
from typing import Any

import laspy
import lazrs
import numpy as np

from ...errors import InputError
from .builder import check_count

_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # In a LAZ chunk, by point format.


def check_header(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(375)
        if head[:4] != b"LASF":
            raise InputError(f"{path}: is not a LAS file")
        if len(head) < 227:
            raise InputError(f"{path}: is cut off in its header")
        start, records, point_format, _, count = struct.unpack_from("<IIBHI", head, 96)
        whole = start <= size and records * 54 <= start
        if head[25] >= 4 and len(head) == 375:
            at, extended, count = struct.unpack_from("<QIQ", head, 235)
            check_count(path, count)
            for _ in range(extended):
                if not (whole := whole and start <= at <= size - 60):
                    break
                file.seek(at + 20)
                at += 60 + int.from_bytes(file.read(8), "little")
                whole = at <= size
        check_count(path, count)
        if whole and point_format & 0x80 and count:
            file.seek(start)
            table = int.from_bytes(file.read(8), "little", signed=True)
            if table == -1:  # A writer that could not seek puts the offset at the end.
                file.seek(size - 8)
                table = int.from_bytes(file.read(8), "little", signed=True)
            if whole := start < table <= size - 8:
                file.seek(table + 4)
                whole = int.from_bytes(file.read(4), "little") * 20 <= size
    if not whole:
        raise InputError(f"{path}: is cut off or damaged: its header points past its end")


def check_chunks(path: Path, header: laspy.LasHeader) -> int:
    """Check a LAZ file's chunks against its header, and return the most points in one."""
    native: Any = lazrs  # A compiled module without full type information.
    record: Any = header.vlrs[header.vlrs.index("LasZipVlr")]
    point_format, count = header.point_format, header.point_count
    fault = InputError(f"{path}: is cut off or damaged: it lacks the {count:,} points it claims")
    # Each part of a point has a type and a size, and the decoders assume the usual sizes.
    usual = native.LazVlr.new_for_compression(point_format.id, point_format.num_extra_bytes)
    parts = [bytes(data)[32:] for data in (record.record_data, usual.record_data())]
    if len({tuple(part[at : at + 4] for at in range(2, len(part), 6)) for part in parts}) > 1:
        raise InputError(f"{path}: is damaged: its compression does not fit its point format")
    with path.open("rb") as file:
        file.seek(header.offset_to_point_data)
        chunks = native.read_chunk_table(file, native.LazVlr(record.record_data))
        at = header.offset_to_point_data + 8
        if (
            sum(n for n, _ in chunks) < count
            or at + sum(n for _, n in chunks) > path.stat().st_size
        ):
            raise fault
        if point_format.id in _LAYERS:
            layers, total = _LAYERS[point_format.id] + point_format.num_extra_bytes, 0
            for _, size in chunks:
                if size > point_format.size:
                    file.seek(at + point_format.size)  # The first point is stored as it is.
                    points, *sizes = np.frombuffer(file.read(4 + 4 * layers), "<u4").tolist()
                    total += points
                    if sum(sizes) > size:
                        raise fault
                at += size
            if total < count:
                raise fault
    return max(points for points, _ in chunks)
