"""Filaments in a point cloud: its faces in turn, one id for each layer, and labelled points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .... import progress
from ....geometry.camera import UP, Camera
from ....geometry.cloud import Cloud
from ....geometry.projection import project
from ...model import Model
from ..defects import Defect
from ..heights import Filament, Status
from ..summary import Picture, ViewFindings
from .faces import WIDEST_BEAD_M, behind_surface, values_at
from .layers import number_layers
from .measuring import COARSEST_SPACING_M, Measured, measure_piece
from .survey import Survey
from .unrolling import Piece, Unroller

_THICKEST_WALL_M = 0.13  # Across which one defect shows in two faces.


@dataclass(frozen=True)
class CloudFilaments:
    """views: the faces, with positions in the cloud's metres.

    instance: (n,) integer layer id of every point, 0 for none.
    height_mm: (n,) float16 height of the layer at every point, NaN if not measured.
    levels: (layers, 2) median metres of each layer's middle and top along `up`; the top may be NaN.
    top: metres along `up` that the traced faces reach, with or without layers.
    on_bed: whether the levels count from a bed.
    labelled, measured: shares of the print's upright surface that have an id, and a height.
    note: why nothing was found or measured, if that is so.
    """

    views: list[ViewFindings]
    instance: np.ndarray
    height_mm: np.ndarray
    levels: np.ndarray
    top: float
    on_bed: bool
    up: np.ndarray
    labelled: float
    measured: float
    note: str | None


def inspect_cloud(
    model: Model, cloud: Cloud, spacing: float, gsd: float, cameras: Sequence[Camera] = ()
) -> CloudFilaments:
    """Measure a cloud in metres. Given `cameras`, only what they see is measured."""
    progress.report("Finding the walls")
    wanted = _seen_by(cameras, cloud.points, spacing) if cameras else None
    found = _inspect(model, cloud, Survey(cloud.points, spacing), wanted, spacing, gsd)
    if found.views or found.up[2] > 0.99:
        return found
    del found  # Pipes or boards, not seams, may have given that direction.
    return _inspect(model, cloud, Survey(cloud.points, spacing, UP), wanted, spacing, gsd)


def _inspect(
    model: Model,
    cloud: Cloud,
    survey: Survey,
    wanted: np.ndarray | None,
    spacing: float,
    gsd: float,
) -> CloudFilaments:
    on_bed = survey.bed_noise is not None
    unroller = Unroller(cloud, survey, wanted, spacing, gsd)
    upright = survey.rows[unroller.usable & survey.upright[unroller.cell]]
    labels = _PointLabels(len(cloud))
    views: list[ViewFindings] = []
    pitches, lengths, top = [], [], -np.inf
    for piece in unroller:
        progress.report("Tracing filaments", _share(unroller.state[upright] > 0))
        found = measure_piece(model, piece, cloud, spacing, on_bed)
        if found is None or _is_scrap(found, pitches, lengths):
            continue
        labels.add(piece, found, sum(len(view.filaments) for view in views))
        views.append(ViewFindings(found.filaments, found.defects, _picture(piece, found)))
        top = max(top, found.top)
        pitches.append(found.pitch)
        lengths.append(_length(found.filaments))
        del piece, found  # Before the next is drawn.

    ids = number_layers([view.filaments for view in views], _usual(pitches, lengths))
    views = [view.numbered(numbers) for view, numbers in zip(views, ids, strict=True)]
    instance = labels.numbered(np.concatenate([[0], *ids]))
    labelled = np.bincount(survey.cell_of[upright], instance[upright] > 0, len(survey.upright)) > 0
    printed = upright[survey.joined_to(labelled)[survey.cell_of[upright]]]
    shares = _share(instance[printed] > 0), _share(np.isfinite(labels.height[printed]))
    placed = [_in_world(view, survey) for view in _each_defect_once(views)]
    note = _note(views, spacing)
    return CloudFilaments(
        placed, instance, labels.height, _levels(views), top, on_bed, survey.axes[2], *shares, note
    )


def _share(flags: np.ndarray) -> float:
    return np.count_nonzero(flags) / max(len(flags), 1)


def _length(filaments: Sequence[Filament]) -> float:
    """Return the metres of filament that were seen from seam to seam."""
    seen = [np.isfinite(f.height) | (f.status == Status.COARSE) for f in filaments]
    steps = [np.diff(filament.along).min(initial=0.01) for filament in filaments]
    return float(
        sum(step * np.count_nonzero(where) for step, where in zip(steps, seen, strict=True))
    )


def _usual(pitches: list[float], lengths: list[float]) -> float:
    return pitches[int(np.argmax(lengths))] if pitches else np.nan


def _is_scrap(found: Measured, pitches: list[float], lengths: list[float]) -> bool:
    """Return whether a face is too small to be believed, given the faces before it."""
    size = _length(found.filaments) / found.pitch
    if not pitches:
        return size < 6
    agrees = 0.8 < found.pitch / _usual(pitches, lengths) < 1.25
    return size < (12 if agrees else 100) or len(found.filaments) < (2 if agrees else 4)


def _picture(piece: Piece, found: Measured) -> Picture:
    """Return the face's picture without the margins, which other pieces show."""
    ends = piece.face.view.camera.project(np.outer(piece.span, (1, 0, 0)))[0][:, 0]
    columns = slice(*np.sort(ends).clip(0).round().astype(int))
    share = np.clip((piece.span[1] - piece.span[0]) / piece.sheet.length, 0.15, 1)
    return Picture.of(found.image[:, columns], found.labels[:, columns], float(share))


def _levels(views: Sequence[ViewFindings]) -> np.ndarray:
    layers: dict[int, list[np.ndarray]] = {}
    for number, filament in (pair for view in views for pair in view.layers()):
        z = filament.centre[:, 2]
        layers.setdefault(number, []).append(np.array([z, z + filament.height / 2]))
    levels = []
    for middle, top in (np.hstack(layers[number]) for number in sorted(layers)):
        top = top[np.isfinite(top)]
        levels.append([np.median(middle), np.median(top) if len(top) else np.nan])
    return np.reshape(levels, (-1, 2))


def _each_defect_once(views: Sequence[ViewFindings]) -> list[ViewFindings]:
    """Leave out the defects that an earlier face shows from the other side of the wall."""
    earlier: list[tuple[int, Defect]] = []
    kept = []
    for view in views:
        fresh, unmatched = [], list(earlier)
        for number, defect in view.layer_defects():
            apart = [
                np.linalg.norm(other.line - defect.position, axis=1).min()
                if (layer, other.kind) == (number, defect.kind)
                else np.inf
                for layer, other in unmatched
            ]
            if min(apart, default=np.inf) < _THICKEST_WALL_M:
                del unmatched[int(np.argmin(apart))]
            else:
                fresh.append((number, defect))
        earlier += fresh
        kept.append(replace(view, defects=[defect for _, defect in fresh]))
    return kept


def _in_world(view: ViewFindings, survey: Survey) -> ViewFindings:
    return replace(
        view,
        filaments=[replace(f, centre=survey.world(f.centre)) for f in view.filaments],
        defects=[replace(d, line=survey.world(d.line)) for d in view.defects],
    )


def _note(views: Sequence[ViewFindings], spacing: float) -> str | None:
    statuses = {filament.status for view in views for filament in view.filaments}
    notes = [] if views else ["No filaments were found."]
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


class _PointLabels:
    """Gives each point the filament of the face that it lies closest behind.

    So the top and the ends of a wall, which no face shows, get the label of their layer too.
    """

    def __init__(self, count: int) -> None:
        self.filament = np.zeros(count, np.uint16)
        self.height = np.full(count, np.nan, np.float16)  # Good to 0.02 mm, and half the memory.
        self._distance = np.full(count, 255, np.uint8)  # In 255ths of the widest bead.

    def add(self, piece: Piece, found: Measured, earlier: int) -> None:
        if earlier + len(found.filaments) > np.iinfo(self.filament.dtype).max:
            self.filament = self.filament.astype(np.int32)
        labels, camera = found.labels, piece.face.view.camera
        # Noise scatters points a little beyond the outline, and round ends fall short of it.
        rise = 2 * max(round(0.12 * found.pitch * camera.scale), 1) + 1
        grown = cv2.dilate(labels, np.ones((rise, 3 * rise), np.uint8))
        pixels, behind = behind_surface(camera, piece.face.depth, piece.flat)
        label = values_at(np.where(labels > 0, labels, grown), pixels)
        # In front of a face there is only noise.
        distance = np.where(behind < 0, -8 * behind, behind) * (255 / WIDEST_BEAD_M)
        closer = (label > 0) & (distance < self._distance[piece.rows])
        rows, label = piece.rows[closer], label[closer].astype(np.intp)
        self.filament[rows], self._distance[rows] = label + earlier, distance[closer]
        along = (np.arange(labels.shape[1]) + 0.5) / camera.scale
        table = np.array([1000 * np.interp(along, f.along, f.height) for f in found.filaments])
        self.height[rows] = values_at(table, np.column_stack([pixels[closer, 0], label - 1]))

    def numbered(self, ids: np.ndarray) -> np.ndarray:
        """Return (n,) `ids` of each point's filament, in place to spare the memory."""
        for start in range(0, len(self.filament), 1 << 20):
            block = self.filament[start : start + (1 << 20)]
            block[:] = ids[block]
            self.height[start : start + len(block)][block == 0] = np.nan
        return self.filament
