"""Filaments in a point cloud: walls, their faces, a trace of each, and labels on the points."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ... import progress
from ...geometry.camera import Camera
from ...geometry.cloud import Cloud
from ...geometry.colouring import colour_view, grey_image
from ...geometry.projection import project
from ..model import Model
from .faces import Face, behind_surface, peel_faces, values_at
from .heights import Filament, Status, heights_across, inscribed_heights, judge
from .layers import number_layers
from .photos import Picture, trace_image
from .rims import WIDEST_BEAD_M, Rims
from .tracing import paint_labels
from .walls import Bed, Walls

COARSEST_SPACING_M = 0.004  # Beyond this, a scanner's lines beat against the layers as false ones.
_LEAST_POINTS_ACROSS = 3.5


@dataclass(frozen=True)
class TracedFace:
    """A face's picture and filaments, in metres. Filament i has label i + 1."""

    picture: Picture
    filaments: list[Filament]
    camera: Camera
    depth: np.ndarray
    pitch: float


@dataclass(frozen=True)
class CloudFilaments:
    """ids: for each face, the layer id of each of its filaments.

    instance: (n,) int32 layer id of every point, 0 for none.
    height: (n,) float32 metres that the layer is high at every point, NaN if not measured.
    coverage: the share of the points on upright surfaces that were labelled.
    note: why nothing was found or measured, if that is so.
    """

    faces: list[TracedFace]
    ids: list[np.ndarray]
    instance: np.ndarray
    height: np.ndarray
    coverage: float
    note: str | None


def inspect_cloud(
    model: Model, cloud: Cloud, spacing: float, gsd: float, cameras: Sequence[Camera] = ()
) -> CloudFilaments:
    """Measure a cloud in metres with Z up. Given `cameras`, only what they see is measured."""
    progress.report("Finding the walls")
    walls = Walls(cloud.points, spacing)
    wanted = np.ones(len(cloud), bool) if walls.bed is None else ~walls.bed.covers(cloud.points)
    if cameras:
        wanted &= _seen_by(cameras, cloud.points, spacing)
    on_wall = wanted & walls.on_wall
    labels = _PointLabels(len(cloud))
    faces: list[TracedFace] = []
    for patch in walls.patches():
        rows = patch.rows[wanted[patch.rows]]
        part = cloud.select(rows)
        for face in peel_faces(part, patch.normal, spacing, gsd):
            progress.report("Tracing filaments", labels.share(on_wall))
            if traced := _trace_face(model, face, part, walls.bed, spacing):
                labels.add(traced, rows, part.points, sum(len(f.filaments) for f in faces))
                faces.append(traced)
    note = _note(faces, spacing)
    if not faces:
        return CloudFilaments([], [], labels.filament, labels.height, 0.0, note)
    ids = number_layers([face.filaments for face in faces], np.median([f.pitch for f in faces]))
    instance = np.concatenate([[0], *ids]).astype(np.int32)[labels.filament]
    return CloudFilaments(faces, ids, instance, labels.height, labels.share(on_wall), note)


def _note(faces: Sequence[TracedFace], spacing: float) -> str | None:
    statuses = {filament.status for face in faces for filament in face.filaments}
    notes = [] if faces else ["No filaments were found."]
    if Status.COARSE in statuses or spacing > COARSEST_SPACING_M:
        notes.append(f"Points {spacing * 1000:.1f} mm apart are too coarse to measure the layers.")
    return " ".join(notes) or None


def _seen_by(cameras: Sequence[Camera], points: np.ndarray, spacing: float) -> np.ndarray:
    """Return (n,) bool: the points that a camera sees, with the grooves hidden just behind them."""
    seen = np.zeros(len(points), bool)
    for camera in cameras:
        view = project(points, camera, spacing)
        pixels, behind = behind_surface(view.camera, view.depth, points)
        framed = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        seen |= framed & (np.abs(behind) < WIDEST_BEAD_M / 4)
    return seen


def _trace_face(
    model: Model, face: Face, patch: Cloud, bed: Bed | None, spacing: float
) -> TracedFace | None:
    image = grey_image(face.relief, face.outside)
    traced = trace_image(model, image)
    if traced is None and patch.colours is not None:  # Too smooth a surface may still be textured.
        image = colour_view(face.view, patch.select(face.rows), "rgb")
        traced = trace_image(model, image)
    if traced is None:
        return None
    bands, maps = traced
    rims = Rims(face, bands, maps, paint_labels(bands, maps.zoom, image.shape[:2]), bed)
    bands = [rims.settle(band) for band in bands]
    camera = face.view.camera
    pitch = maps.pitch / maps.zoom[1] / camera.scale
    coarse = spacing > min(COARSEST_SPACING_M, pitch / _LEAST_POINTS_ACROSS)
    filaments = []
    for band, inscribed in zip(bands, inscribed_heights(bands, maps), strict=True):
        # The camera is level and orthographic, so rows are true heights at every depth.
        height = heights_across(band, maps)
        pixels = np.column_stack([band.x + 0.5, band.middle]) / maps.zoom
        centre = camera.unproject(pixels, _fill(values_at(face.depth, pixels), face.depth))
        status = Status.COARSE if coarse else judge(band, height, maps)
        lengths = (pixels[:, 0], height, inscribed)
        filaments.append(Filament.of(centre, *(px / camera.scale for px in lengths), status))
    picture = Picture(image, paint_labels(bands, maps.zoom, image.shape[:2]))
    depth = np.where(face.outside, face.depth, np.float32(np.nan))
    return TracedFace(picture, filaments, camera, depth, pitch)


def _fill(values: np.ndarray, image: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return np.full(len(values), np.nanmedian(image))
    return np.interp(np.arange(len(values)), known, values[known])


class _PointLabels:
    """Gives each point the filament of the face that it lies closest behind.

    So the top and the ends of a wall, which no face shows, get the label of their layer too.
    """

    def __init__(self, count: int) -> None:
        self.filament = np.zeros(count, np.int32)
        self.height = np.full(count, np.nan, np.float32)
        self._distance = np.full(count, WIDEST_BEAD_M, np.float32)

    def share(self, points: np.ndarray) -> float:
        return np.count_nonzero(points & (self.filament > 0)) / max(np.count_nonzero(points), 1)

    def add(self, face: TracedFace, rows: np.ndarray, points: np.ndarray, earlier: int) -> None:
        labels = face.picture.labels
        # Noise scatters points a little beyond the outline, and round ends fall short of it.
        rise = 2 * max(round(0.12 * face.pitch * face.camera.scale), 1) + 1
        labels = np.where(
            labels > 0, labels, cv2.dilate(labels, np.ones((rise, 3 * rise), np.uint8))
        )
        pixels, behind = behind_surface(face.camera, face.depth, points)
        label = values_at(labels, pixels)
        distance = np.where(behind < 0, -8 * behind, behind)  # In front there is only noise.
        closer = (label > 0) & (distance < self._distance[rows])
        rows, label = rows[closer], label[closer].astype(np.intp)
        self.filament[rows], self._distance[rows] = label + earlier, distance[closer]
        along = (np.arange(labels.shape[1]) + 0.5) / face.camera.scale
        table = np.array([np.interp(along, f.along, f.height) for f in face.filaments], np.float32)
        self.height[rows] = values_at(table, np.column_stack([pixels[closer, 0], label - 1]))
