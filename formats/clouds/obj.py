"""Wavefront OBJ meshes, coloured by their vertices or by textures."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from ...geometry.mesh import Mesh, Texture
from .builder import CloudBuilder


def read(path: Path) -> Cloud | Mesh:
    text = "\n" + path.read_text("utf-8-sig", "replace").replace("\\\n", " ")
    vertices = _rows(text, "v")
    if not vertices or "\0" in text:
        raise InputError(f"{path}: is not an OBJ file with vertices")
    width = min(len(vertices[0].split()), len(vertices[-1].split()))
    if width < 3:
        raise InputError(f"{path}: is cut off: a vertex has fewer than three numbers")
    values = np.loadtxt(vertices, usecols=range(6 if width >= 6 else 3), ndmin=2)
    builder = CloudBuilder(path, len(values))
    builder.add(values.T[:3], values.T[3:] if width >= 6 else None)
    polygons = _rows(text, "f")
    if not polygons:
        return builder.finish()
    sizes = np.array([len(polygon.split()) for polygon in polygons])
    if sizes[-1] < 3:
        raise InputError(f"{path}: is cut off: its last face has fewer than three corners")
    words = " ".join(polygons)
    corners = _from_zero(text, "v", re.sub(r"/\S*", "", words).split(), sizes)
    mesh, places = builder.mesh(sizes, corners)
    on_texture = re.findall(r"\d/(-?\d+)\S*", words) if mesh.colours is None else []
    if len(on_texture) != len(corners) or not (images := _images(path, text)):
        return mesh
    uv = np.loadtxt(_rows(text, "vt") or ["0 0"], usecols=(0, 1), ndmin=2)
    uv_corners = _from_zero(text, "vt", on_texture, sizes)
    if uv_corners.min() < 0 or uv_corners.max() >= len(uv):
        raise InputError(f"{path}: a face uses a texture position that the file does not have")
    image_of = np.repeat(_materials(text, list(images)), sizes)[places[:, 0]]
    texture = Texture(np.nan_to_num(uv), uv_corners[places], list(images.values()), image_of)
    colours = np.full((len(mesh.vertices), 3), Texture.GREY, np.uint8)
    colours[mesh.faces.ravel()] = texture.look_up(
        texture.uv[texture.corners.ravel()], np.repeat(image_of, 3)
    )
    return replace(mesh, colours=colours, texture=texture)


def _images(path: Path, text: str) -> dict[str, np.ndarray]:
    """Return each material's picture. Only files in or below the mesh's folder are opened."""
    from ..images import read_photo

    def beside(name: str) -> Path | None:
        folder = path.parent.resolve()
        name = name.strip().replace("\\", "/")
        for file in (folder / name, folder / Path(name).name):
            if file.resolve().is_relative_to(folder) and file.is_file():
                return file
        logging.getLogger(__name__).warning(
            "%s: %s is not beside it, so gives no colour", path, name
        )
        return None

    images, photos = {}, {}
    for library in filter(None, map(beside, _rows(text, "mtllib"))):
        for material in library.read_text("utf-8-sig", "replace").split("newmtl")[1:]:
            for name in _rows(material, "map_Kd")[:1]:
                if file := beside(name.split()[-1] if name.startswith("-") else name):
                    if file not in photos:
                        photos[file] = read_photo(file)
                    images[material.partition("\n")[0].strip()] = photos[file]
    return images


def _materials(text: str, names: list[str]) -> np.ndarray:
    """Return the place in `names` of each polygon's material, or -1."""
    before, *parts = re.split(r"\n[ \t]*usemtl[ \t]+([^\n#]*)", text)
    used = [names.index(name.strip()) if name.strip() in names else -1 for name in parts[::2]]
    return np.repeat([-1, *used], [len(_rows(part, "f")) for part in (before, *parts[1::2])])


def _rows(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n[ \t]*{keyword}[ \t]+([^\n#]*)", text)


def _from_zero(text: str, keyword: str, words: list[str], sizes: np.ndarray) -> np.ndarray:
    """Indices count from 1, or backwards from the last `keyword` line before their face."""
    indices = np.array(words, np.int64)
    if indices.min() >= 0:
        return indices - 1
    is_face = np.array(re.findall(rf"\n[ \t]*({keyword}|f)[ \t]", text)) == "f"
    before = np.repeat(np.cumsum(~is_face)[is_face], sizes)
    return np.where(indices < 0, indices + before, indices - 1)
