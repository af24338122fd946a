"""Projected views in a dataset's folder, their windows, and the way back to the points.

`views/` has each whole picture (.png), its camera, cloud and windows (.json), and the visible
points' rows in the cloud, their positions in the flattened picture, and its covered pixels (.npz).
"""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.cloud import Cloud
from .datasets import SCHEMA, encode_arrays, encode_camera, write_files

WINDOW = 512
_LEAST_COVERED = 0.01  # Of the whole view's cover: a window with less has nothing to label.


@dataclass(frozen=True)
class Picture:
    """What a camera sees of a cloud.

    image: (h, w, 3) uint8.
    rows, pixels: (k,) the visible points' rows in the cloud, and positions in the flat image.
    depth, index: (h, w) as in `geometry.projection.View`; None for a section's dots.
    """

    camera: Camera
    image: np.ndarray
    rows: np.ndarray
    pixels: np.ndarray
    depth: np.ndarray | None = None
    index: np.ndarray | None = None


@dataclass(frozen=True)
class StoredView:
    """windows: the rows and columns of each, by its place such as "train/wall_0001"."""

    image: Path
    cloud: Path
    signature: str
    unit: float
    windows: dict[str, tuple[slice, slice]]

    def visible(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return `Picture.rows` and `Picture.pixels`, and (h, w) bool: where a label can be."""
        path = self.image.with_suffix(".npz")
        try:
            with np.load(path) as arrays:
                rows, pixels = arrays["rows"], arrays["pixels"]
                surface = np.unpackbits(arrays["surface"], count=shape[0] * shape[1])
            surface[pixels] = 1
            return rows, pixels, surface.reshape(shape[:2]) > 0
        except Exception as error:  # Zips and arrays raise many kinds of error.
            raise InputError(f"{path}: is missing or damaged; project the cloud again") from error


def cut(array: np.ndarray, window: tuple[slice, slice], outside: float = 0) -> np.ndarray:
    """Return a window of an (h, w, ...) array, with `outside` past its last row or column."""
    part = array[window]
    missing = [(0, span.stop - span.start - n) for span, n in zip(window, part.shape, strict=False)]
    return np.pad(part, missing + [(0, 0)] * (array.ndim - 2), constant_values=outside)


def windows(shape: tuple[int, ...], side: int = WINDOW) -> list[tuple[slice, slice]]:
    """Return the rows and columns of the fewest evenly spaced windows that cover an image."""
    starts = [
        np.linspace(0, max(n - side, 0), -(-n // side)).round().astype(int).tolist()
        for n in shape[:2]
    ]
    return [
        np.s_[y : min(y + side, shape[0]), x : min(x + side, shape[1])] for y, x in product(*starts)
    ]


def cloud_signature(cloud: Cloud) -> str:
    """Return a short hash that tells whether a file still holds the points that were projected."""
    sample = np.ascontiguousarray(cloud.points[:: len(cloud) // 1000 + 1], "<f8").round(5)
    return f"{len(cloud)}-{hashlib.sha256(sample.tobytes()).hexdigest()[:16]}"


class ViewWriter:
    """Writes views of one cloud. It is one scene, so all their windows go into one split."""

    def __init__(self, root: Path, path: Path, cloud: Cloud, side: int = WINDOW) -> None:
        self.root, self.stem, self.side, self.count = root, path.stem, side, 0
        self._source = {
            "path": path.resolve(),
            "signature": cloud_signature(cloud),
            "unit": cloud.unit,
        }

    def write(self, name: str, picture: Picture) -> str:
        """Return the picture's path in the dataset."""
        name, camera, placed = f"{self.stem}-{name}", picture.camera, {}
        # A section's mask also covers the faces that were not seen.
        surface = (
            np.ones(picture.image.shape[:2], bool) if picture.index is None else picture.index >= 0
        )
        least = _LEAST_COVERED * surface.mean()
        for corner in windows(picture.image.shape, self.side):
            if surface[corner].mean() < least:
                continue
            rows, columns = (slice(span.start, span.start + self.side) for span in corner)
            arrays = {"images": cut(picture.image, (rows, columns))}
            if picture.depth is not None and picture.index is not None:
                arrays |= {
                    "depth": cut(picture.depth, (rows, columns), np.nan),
                    "index": cut(picture.index, (rows, columns), -1),
                }
            self.count += 1
            place = f"train/{self.stem}_{self.count:04d}"
            placed[place] = [rows.start, rows.stop, columns.start, columns.stop]
            files = encode_arrays(place, arrays)
            files[f"cameras/{place}.json"] = encode_camera(
                _cropped(camera, rows, columns), view=name
            )
            if camera.lens == "orthographic":
                files[f"scales/{place}.txt"] = f"{1000 / camera.scale:.6g}\n".encode()
            write_files(self.root, files)
        record = encode_camera(camera, source=self._source, windows=placed)
        write_files(
            self.root,
            encode_arrays(name, {"views": picture.image}) | {f"views/{name}.json": record},
        )
        np.savez(
            self.root / "views" / f"{name}.npz",
            rows=picture.rows,
            pixels=picture.pixels,
            surface=np.packbits(surface),
        )
        return f"views/{name}.png"


def read_views(root: Path) -> list[StoredView]:
    """Return the views of a dataset, if it has any."""
    views = []
    for path in sorted((root / "views").glob("*.json")):
        try:
            record = json.loads(path.read_bytes())
            if record["schema"] > SCHEMA:
                raise InputError(f"{path}: written by a newer Asbuilt; upgrade to open it")
            source = record["source"]
            placed = {place: np.s_[a:b, c:d] for place, (a, b, c, d) in record["windows"].items()}
            cloud = Path(source["path"]), source["signature"], float(source["unit"])
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise InputError(f"{path}: not a view made by asbuilt project") from error
        views.append(StoredView(path.with_suffix(".png"), *cloud, placed))
    return views


def _cropped(camera: Camera, rows: slice, columns: slice) -> Camera:
    middle = np.array([columns.start + columns.stop, rows.start + rows.stop]) / 2
    x, y = (camera.principal_point - middle).tolist()
    return replace(
        camera, width=columns.stop - columns.start, height=rows.stop - rows.start, shift=(x, y)
    )
