"""Projected views in a dataset's folder, their windows, and the way back to the points.

`views/` has each whole picture (.png), its camera, cloud and windows (.json), and the visible
points' rows in the cloud and positions in the flattened picture (.npz).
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

    def visible(self, points: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """Return `Picture.rows` and `Picture.pixels`, which must lie below the given numbers."""
        path = self.image.with_suffix(".npz")
        try:
            with np.load(path) as arrays:
                rows, at = arrays["rows"], arrays["pixels"]
            if len(rows) == len(at) and (rows < points).all() and (at < pixels).all():
                return rows, at
        except Exception as error:  # Zips and arrays raise many kinds of error.
            raise InputError(f"{path}: is missing or damaged; project the cloud again") from error
        raise InputError(f"{path}: does not fit its picture; project the cloud again")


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
        least = 0 if picture.index is None else _LEAST_COVERED * (picture.index >= 0).mean()
        for rows, columns in windows(picture.image.shape, self.side):
            arrays = {"images": picture.image[rows, columns]}
            if picture.depth is not None and picture.index is not None:
                arrays |= {
                    "depth": picture.depth[rows, columns],
                    "index": picture.index[rows, columns],
                }
                if (arrays["index"] >= 0).mean() < least:
                    continue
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
        np.savez(self.root / "views" / f"{name}.npz", rows=picture.rows, pixels=picture.pixels)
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
