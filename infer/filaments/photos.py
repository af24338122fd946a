"""Filaments in a photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.homography import levelling, stretch, transform
from ..model import Model
from .backdrop import clear_backdrop
from .bands import Band, paint_labels
from .defects import Defect, Flaw, close_up, find_flaws, gaps_in_photo
from .heights import Filament, Status, heights_across, inscribed_heights, judge, shows_top_face
from .maps import Maps, find_pitch, predict_maps
from .rectify import Rectified, find_perspective, likely_rolls, rectify
from .scale import Scale
from .sifting import clarity
from .tracing import trace_bands


@dataclass(frozen=True)
class Tracing:
    """The bands of a photo, lowest first, in the maps of its rectified view."""

    view: Rectified
    maps: Maps
    bands: list[Band]

    def labels(self, size: tuple[int, ...]) -> np.ndarray:
        """Return (h, w) uint16 ids in a photo of `size`."""
        painted = paint_labels(self.bands, self.maps.zoom, self.view.image.shape[:2])
        return self.view.to_photo(painted, size)

    def place(self, band: Band, to: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Map a band from the view by a 3×3 matrix.

        Returns its (n, 2) middle, the (n,) distance along it and the (n,) factor on its height.
        """
        zoom = self.maps.zoom
        middle = np.column_stack([band.x + 0.5, band.middle]) / zoom
        slope = band.slope(self.maps.pitch) * zoom[0] / zoom[1]
        length, width = stretch(to, middle, slope)
        steps = np.diff(middle[:, 0], prepend=0) * length * np.hypot(1, slope)
        return transform(to, middle), np.cumsum(steps), width


@dataclass(frozen=True)
class PhotoFilaments:
    """filaments: lowest first, in pixels. Filament i has label i + 1.

    labels: (h, w) uint16.
    roll: degrees clockwise from level at which the layers were looked for.
    """

    filaments: list[Filament]
    defects: list[Defect]
    labels: np.ndarray
    roll: float = 0.0
    has_perspective: bool = False


def trace_photo(model: Model, photo: np.ndarray, flat: bool = False) -> Tracing | None:
    """Trace an (h, w, 3) uint8 photo at any roll and perspective; None if it shows no layers.

    flat: whether it is known to have no perspective.
    """
    photo = brighten(photo)
    tried = []
    for roll in likely_rolls(photo):
        view = rectify(photo, levelling(roll))
        if guess := find_pitch(model, view.image):
            tried.append((guess.score * (1.5 if roll == 0 else 1), guess.pitch, view))
            if guess.is_likely if roll == 0 else guess.is_sure:
                break
    # A close-up of one or two layers may show no layer between two seams.
    unmeasured = 0.0, len(photo) / 3, rectify(photo, np.eye(3))
    _, pitch, view = max(tried, key=lambda attempt: attempt[0], default=unmeasured)
    traced = trace_view(model, view, pitch)
    matrix = None if flat else find_perspective(traced.bands, traced.maps, view, photo.shape)
    if matrix is not None:
        view = rectify(photo, matrix)
        if guess := find_pitch(model, view.image):
            traced = trace_view(model, view, guess.pitch)
    return traced if traced.bands else None


def trace_view(model: Model, view: Rectified, pitch: float) -> Tracing:
    maps = predict_maps(model, view.image, pitch, view.valid)
    clear_backdrop(maps, view.image)
    return Tracing(view, maps, trace_bands(maps))


def segment(model: Model, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an image's (h, w) uint16 filament ids, and (n,) confidence in each from 0 to 1."""
    traced = trace_photo(model, image)
    if traced is None:
        return np.zeros(image.shape[:2], np.uint16), np.empty(0)
    scores = [
        clarity(band, traced.maps) * min(band.thickness.sum() / traced.maps.pitch**2 / 3, 1) ** 0.5
        for band in traced.bands
    ]
    return traced.labels(image.shape[:2]), np.array(scores)


def inspect_photo(
    model: Model, photo: np.ndarray, scale: Scale, from_top: bool, flat: bool = False
) -> PhotoFilaments:
    """Measure an (h, w, 3) uint8 photo. Seen `from_top`, the heights are the beads' widths."""
    traced = trace_photo(model, photo, flat)
    if traced is None:
        return PhotoFilaments([], [], np.zeros(photo.shape[:2], np.uint16))
    view, maps, bands = traced.view, traced.maps, traced.bands
    to_wall = scale.to_millimetres(photo, view)
    breaks = gaps_in_photo(bands, maps)
    filaments = []
    for band, inscribed in zip(bands, inscribed_heights(bands, maps), strict=True):
        height = heights_across(band, maps)
        status = judge(band, height, maps)
        if status == Status.MEASURED and not from_top and shows_top_face(band, bands):
            status = Status.TOP_FACE
        centre, along, in_photo = traced.place(band, np.linalg.inv(view.matrix))
        on_wall = np.nan if to_wall is None else traced.place(band, to_wall)[2]
        lengths = height * in_photo, inscribed * in_photo
        filaments.append(Filament.of(centre, along, *lengths, on_wall / in_photo, status))
    defects = [
        _locate(flaw, traced, to_wall)
        for flaw in find_flaws(bands, maps, breaks)
        if flaw.kind == "break" or filaments[flaw.band].status == Status.MEASURED
    ]
    middle = transform(view.matrix, np.array([photo.shape[1::-1]]) / 2)
    run = np.diff(
        transform(np.linalg.inv(view.matrix), middle + np.array([(0, 0), (1, 0)])), axis=0
    )[0]
    roll = float(np.degrees(np.arctan2(run[1], run[0])))
    labels = traced.labels(photo.shape[:2])
    return PhotoFilaments(filaments, defects, labels, roll, view.has_perspective)


def brighten(photo: np.ndarray) -> np.ndarray:
    """Lift an underexposed photo to the brightness that the model was taught."""
    step = max(int((photo.size / 16_000) ** 0.5), 1)
    brighter = np.cumsum(np.bincount(photo[::step, ::step].ravel(), minlength=256)[::-1])
    gain = 170 / max(255 - int(np.searchsorted(brighter, 0.005 * brighter[-1])), 20)
    return cv2.convertScaleAbs(photo, alpha=gain) if gain > 1 else photo


def _locate(flaw: Flaw, traced: Tracing, to_wall: np.ndarray | None) -> Defect:
    band = traced.bands[flaw.band].bridged()
    within = flaw.covers(band.x)
    line = traced.place(band, np.linalg.inv(traced.view.matrix))[0][within]
    extent = np.nan if to_wall is None else np.ptp(traced.place(band, to_wall)[1][within])
    return Defect(flaw.kind, flaw.band, line, float(extent), close_up(flaw, band, traced.maps))
