"""PLY: clouds and meshes, as text or binary of either byte order."""

import io
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import METRES_PER_UNIT, Cloud
from ...geometry.mesh import Mesh
from ..number_lines import NumberLines
from ..table_layout import Layout
from .builder import BLOCK, CloudBuilder, block_slices, check_room, record_blocks
from .fields import Block, Fields, named_columns

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*_TYPE_NAMES, "i8", "u8")}
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_CORNER_LISTS = ("vertex_indices", "vertex_index")
_LONGEST_HEADER = 1 << 20


@dataclass
class _Element:
    """`types` holds the numpy type of each property, and `lists` that of a list's length."""

    name: str
    count: int
    types: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)


class _File:
    """A PLY file, whose elements are read in their order."""

    def __init__(self, path: Path, stream: io.BufferedReader) -> None:
        self.path = path
        self.elements: list[_Element] = []
        self.unit = 1.0
        self.order = ""
        lines = self._read_header(stream)
        self._at = stream.tell()
        self._text = NumberLines(path, io.TextIOWrapper(stream, "latin-1"), lines)
        for element in self.elements:
            check_room(path, element.count, len(element.types), self._at)

    def vertices(self) -> _Element:
        for element in self.elements:
            if element.name == "vertex" and not element.lists:
                return element
        raise InputError(f"{self.path}: has no vertices made of single numbers")

    def blocks(self, element: _Element, names: Sequence[str]) -> Iterator[Block]:
        """Read an element that has no lists."""
        if self.order:
            kind = np.dtype([(name, self.order + code) for name, code in element.types.items()])
            yield from record_blocks(self.path, self._at, element.count, kind)
            self._at += element.count * kind.itemsize
        else:
            columns = [list(element.types).index(name) for name in names]
            for values in self._text.blocks(
                self._layout(len(element.types)), columns, element.count
            ):
                yield dict(zip(names, values.T, strict=True))

    def polygons(self, element: _Element) -> tuple[np.ndarray, np.ndarray]:
        """Read any element. Return the length of each list of corners, and all the corners."""
        if not element.count or not element.types:
            return np.empty(0, int), np.empty(0, int)
        if not self.order:
            return self._text_polygons(element)
        data = np.memmap(self.path, np.uint8, "r")
        try:
            return self._like_polygons(element, data) or self._mixed_polygons(element, data)
        except struct.error as error:
            raise InputError(f'{self.path}: is cut off in its "{element.name}" records') from error

    def _like_polygons(
        self, element: _Element, data: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Read records in one step if all have lists as long as those of the first."""
        parts, lengths, at = [], {}, self._at
        for name, code in element.types.items():
            length = 1
            if name in element.lists:
                length = lengths[name] = self._length(data, at, element.lists[name])
                parts.append((f"{name} length", self.order + element.lists[name]))
                at += int(element.lists[name][1])
            parts.append((name, self.order + code, (length,)))
            at += length * int(code[1])
        end = self._at + (at - self._at) * element.count
        if end > len(data):
            return None
        records = np.frombuffer(data, np.dtype(parts), element.count, self._at)
        if any((records[f"{name} length"] != n).any() for name, n in lengths.items()):
            return None
        self._at = end
        for name in lengths.keys() & _CORNER_LISTS:
            return np.full(element.count, lengths[name]), records[name].astype(np.int64).ravel()
        return np.empty(0, int), np.empty(0, int)

    def _mixed_polygons(self, element: _Element, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes, corners = [], []
        letters = {name: _letter(code) for name, code in element.types.items()}
        for _ in range(element.count):
            for name, code in element.types.items():
                length = 1
                if name in element.lists:
                    length = self._length(data, self._at, element.lists[name])
                    self._at += int(element.lists[name][1])
                values = struct.unpack_from(
                    f"{self.order}{length}{letters[name]}", data.data, self._at
                )
                self._at += length * int(code[1])
                if name in _CORNER_LISTS:
                    sizes.append(length)
                    corners += values
        return np.array(sizes, int), np.array(corners).astype(np.int64)

    def _text_polygons(self, element: _Element) -> tuple[np.ndarray, np.ndarray]:
        sizes, corners = [], []
        for _ in range(element.count):
            words, at = self._text.words(), 0
            for name in element.types:
                length = 1
                if name in element.lists and at < len(words):
                    length, at = abs(int(words[at])), at + 1
                if name in _CORNER_LISTS:
                    sizes.append(length)
                    corners += words[at : at + length]
                at += length
            if at > len(words):
                raise InputError(f"{self.path}: is cut off in line {self._text.lines_read}")
        return np.array(sizes, int), np.array(corners, np.int64)

    def _length(self, data: np.ndarray, at: int, code: str) -> int:
        return abs(int(struct.unpack_from(self.order + _letter(code), data.data, at)[0]))

    def _layout(self, width: int) -> Layout:
        return Layout(self.path, None, ".", width, tuple(range(width)))

    def _read_header(self, stream: io.BufferedReader) -> int:
        """Return the number of its lines."""
        if stream.readline(80).removeprefix(b"\xef\xbb\xbf").strip().lower() != b"ply":
            raise InputError(f"{self.path}: is not a PLY file")
        line, has_format = 1, False
        while stream.tell() < _LONGEST_HEADER and (text := stream.readline(_LONGEST_HEADER)):
            line += 1
            last = self.elements[-1] if self.elements else None
            match text.decode("latin-1").split():
                case ["end_header"] if has_format:
                    return line
                case ["format", name, _] if name in _BYTE_ORDERS:
                    self.order, has_format = _BYTE_ORDERS[name], True
                case ["comment", "metres_per_unit", value]:
                    self.unit = float(value)
                case ["comment", "unit" | "units" | "Units", name] if name in METRES_PER_UNIT:
                    self.unit = METRES_PER_UNIT[name]
                case [] | ["comment" | "obj_info" | "Created", *_]:
                    pass
                case ["element", name, count] if count.isdecimal():
                    self.elements.append(_Element(name, int(count)))
                case ["property", "list", size, kind, name] if last and {size, kind} <= set(_TYPES):
                    last.types[name], last.lists[name] = _TYPES[kind], _TYPES[size]
                case ["property", kind, *words] if last and words and kind in _TYPES:
                    name = " ".join(words)
                    last.types[f"{name} {line}" if name in last.types else name] = _TYPES[kind]
                case _:
                    raise InputError(f"{self.path}: line {line} of the PLY header makes no sense")
        raise InputError(f"{self.path}: is cut off in its header")


def read(path: Path) -> Cloud | Mesh:
    with path.open("rb") as stream:
        file = _File(path, stream)
        vertices = file.vertices()
        fields = Fields.among(path, vertices.types)
        builder = CloudBuilder(path, vertices.count)
        faces = None
        for element in file.elements:
            if element is vertices:
                for block in file.blocks(element, fields.names):
                    fields.add(builder, block)
            elif element.name == "face" and element.count:
                faces = file.polygons(element)
            else:
                file.polygons(element)
    return builder.finish(file.unit) if faces is None else builder.mesh(*faces, file.unit)[0]


def read_properties(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    with path.open("rb") as stream:
        file = _File(path, stream)
        vertices = file.vertices()
        for element in file.elements[: file.elements.index(vertices)]:
            file.polygons(element)
        found = {
            n: np.empty(vertices.count, vertices.types[n]) for n in names if n in vertices.types
        }
        start = 0
        for block in file.blocks(vertices, list(found)) if found else ():
            size = len(block[next(iter(found))])
            for name, values in found.items():
                values[start : start + size] = block[name]
            start += size
    return found


def write(path: Path, cloud: Cloud, properties: Mapping[str, np.ndarray]) -> None:
    columns = named_columns(cloud, properties)
    codes = {name: values.dtype.str[1:] for name, values in columns.items()}
    header = ["ply", "format binary_little_endian 1.0"]
    header += [f"comment metres_per_unit {cloud.unit}"] if cloud.unit != 1 else []
    header += [f"element vertex {len(cloud)}"]
    header += [f"property {_TYPE_NAMES[code]} {name}" for name, code in codes.items()]
    block = np.empty(BLOCK, [(name, "<" + code) for name, code in codes.items()])
    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode("ascii"))
        for rows in block_slices(len(cloud)):
            part = block[: rows.stop - rows.start]
            for name, values in columns.items():
                part[name] = values[rows]
            file.write(part.view(np.uint8).data)


def _letter(code: str) -> str:
    """Return the `struct` letter of a numpy type."""
    return {"i8": "q", "u8": "Q"}.get(code, np.dtype(code).char)
