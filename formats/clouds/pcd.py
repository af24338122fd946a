"""PCD, the Point Cloud Library's format: text, binary and compressed."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ..number_lines import NumberLines
from ..table_layout import Layout
from .builder import CloudBuilder, block_slices, check_room, record_blocks
from .fields import Block, Fields

_LONGEST_HEADER = 1 << 16
_MOST_VALUES = 1 << 12  # For each point; the longest descriptors have about 2,000.
_LZF_BEST_RATIO = 88


def read(path: Path) -> Cloud:
    with path.open("rb") as stream:
        header, lines = _read_header(path, stream)
        kind = _record_type(path, header)
        names = list(kind.names or ())
        fields = Fields.among(path, names)
        packed = next((name for name in names if name.lower() in ("rgb", "rgba")), None)
        count = _count(path, header)
        match header["DATA"]:
            case ["binary"]:
                check_room(path, count, kind.itemsize, stream.tell())
                blocks = record_blocks(path, stream.tell(), count, kind)
            case ["ascii"]:
                check_room(path, count, len(names), stream.tell())
                text = NumberLines(path, io.TextIOWrapper(stream, "latin-1"), lines)
                blocks = _text_blocks(text, kind, count, fields.names, packed)
            case ["binary_compressed"]:
                blocks = _compressed_blocks(_decompress(path, stream, count, kind.itemsize), kind)
            case _:
                raise InputError(f"{path}: has an unknown kind of PCD data")
        builder = CloudBuilder(path, count)
        viewpoint = np.array(header.get("VIEWPOINT", [0, 0, 0])[:3], float).reshape(3)
        builder.start_scan(viewpoint if viewpoint.any() else None)
        for block in blocks:
            rgb = None
            if packed and kind[packed].itemsize == 4:
                rgb = np.ascontiguousarray(block[packed]).view(np.uint8).reshape(-1, 4).T[2::-1]
            fields.add(builder, block, rgb)
    return builder.finish()


def _read_header(path: Path, stream: io.BufferedReader) -> tuple[dict[str, list[str]], int]:
    header, lines = {}, 0
    while stream.tell() < _LONGEST_HEADER and (text := stream.readline(_LONGEST_HEADER)):
        lines += 1
        if words := text.decode("utf-8-sig", "replace").split():
            header[words[0].upper()] = words[1:]
        if "DATA" in header:
            break
    if not {"FIELDS", "SIZE", "TYPE", "DATA"} <= header.keys():
        raise InputError(f"{path}: is not a PCD file, or is cut off in its header")
    return header, lines


def _count(path: Path, header: dict[str, list[str]]) -> int:
    width, height, points = (
        int("".join(header.get(k, ["-1"]))) for k in ("WIDTH", "HEIGHT", "POINTS")
    )
    grid = width * abs(height)
    if min(grid, points) > 0 and grid != points:
        raise InputError(f"{path}: its header claims both {grid:,} and {points:,} points")
    return max(grid, points)


def _record_type(path: Path, header: dict[str, list[str]]) -> np.dtype:
    """Padding fields share the name "_", and a field may hold several values."""
    names, sizes, letters = header["FIELDS"], header["SIZE"], header["TYPE"]
    counts = [int(count) for count in header.get("COUNT", ["1"] * len(names))]
    codes = [letter.lower() + size for letter, size in zip(letters, sizes, strict=False)]
    known = {"f4", "f8", *(letter + size for letter in "iu" for size in "1248")}
    agree = len(names) == len(sizes) == len(letters) == len(counts)
    if not agree or not set(codes) <= known or sum(map(abs, counts)) > _MOST_VALUES:
        raise InputError(f"{path}: its FIELDS, SIZE, TYPE and COUNT lines make no sense together")
    return np.dtype(
        [
            (name, "<" + code) if count == 1 and name != "_" else (f"_{at}", "<" + code, (count,))
            for at, (name, code, count) in enumerate(zip(names, codes, counts, strict=True))
        ]
    )


def _text_blocks(
    text: NumberLines, kind: np.dtype, count: int, names: list[str], packed: str | None
) -> Iterator[Block]:
    starts, width = {}, 0
    for name in kind.names or ():
        starts[name] = width
        width += int(np.prod(kind[name].shape))
    names = [*names, packed] if packed else names
    layout = Layout(text.path, None, ".", width, tuple(range(width)))
    for values in text.blocks(layout, [starts[name] for name in names], count):
        block = dict(zip(names, values.T, strict=True))
        if packed:
            # PCL prints the bits as an integer, even under type F; others print them as a float.
            value = block[packed]
            whole = (value == np.rint(value)) & (value >= 0) & (value < 2**32)
            bits = value.astype("<f4").view("<u4")
            block[packed] = np.where(whole, value, bits).astype("<u4")
        yield block


def _decompress(path: Path, stream: io.BufferedReader, count: int, bytes_each: int) -> bytes:
    import lzf

    size = count * bytes_each
    if not size:
        return b""
    packed, unpacked = struct.unpack("<II", stream.read(8).ljust(8, b"\xff"))
    if stream.tell() + packed > path.stat().st_size:
        raise InputError(f"{path}: is cut off in its compressed points")
    possible = unpacked == size <= packed * _LZF_BEST_RATIO
    data = lzf.decompress(stream.read(packed), size) if possible else None
    if data is None or len(data) != size:
        raise InputError(f"{path}: does not hold the {count:,} points that its header claims")
    return data


def _compressed_blocks(data: bytes, kind: np.dtype) -> Iterator[Block]:
    """The values are stored field by field."""
    count = len(data) // kind.itemsize
    columns = {
        name: np.frombuffer(data, field[0], count, field[1] * count)
        for name, field in (kind.fields or {}).items()
        if not field[0].shape
    }
    for rows in block_slices(count):
        yield {name: values[rows] for name, values in columns.items()}
