"""The newest layer, frame after frame. Only a strip round it goes through the model."""

from dataclasses import dataclass

import numpy as np

from ...geometry.homography import shifting, warp_image
from ..model import Model
from .bands import Band, Edge
from .defects import find_flaws, gaps_in_photo, running_mean
from .heights import Status, heights_across, judge, shows_top_face, under_nozzle
from .maps import predict_maps, working_pitch
from .photos import Tracing, brighten, trace_photo
from .rectify import Rectified
from .tracing import trace_bands

_ABOVE, _BELOW = 1.4, 2.4  # Pitches of the strip round the top of the newest layer.
_STRIP_COLUMNS = 480  # At the working scale. More would add time, and no precision to a median.
_NOZZLE_REACH = 1.5  # Pitches from the nozzle within which a bead has not settled.
_FRAMES_A_SEARCH = 200


@dataclass(frozen=True)
class Newest:
    """The highest layer that has a height.

    height: median pixels, at the scale of the frame's middle.
    below_top: how many layers without a height lie on it.
    defects: the kinds of defect in it and in those.
    """

    height: float
    below_top: int
    defects: list[str]
    _band: Band
    _traced: Tracing

    def edges(self) -> np.ndarray:
        """Return (2, n, 2) pixels of the frame along its top and its bottom."""
        band, back = self._band, np.linalg.inv(self._traced.view.matrix)
        lines = (Band(band.x, np.array([rows, rows]), band.edges) for rows in band.rows)
        return np.array([self._traced.place(line, back)[0] for line in lines])


class Follower:
    """Searches a whole frame once, and again whenever the layers leave the strip."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._size: tuple[int, ...] = ()
        self._whole: tuple[np.ndarray, tuple[int, ...]] = np.eye(3), (0, 0)
        self._pitch, self._top, self._age = 0.0, (0.0, 0.0), 0

    def measure(self, frame: np.ndarray) -> Newest | None:
        """Return the newest layer of an (h, w, 3) uint8 frame, or None if none has a height."""
        self._age += 1
        if self._pitch and frame.shape == self._size and self._age < _FRAMES_A_SEARCH:
            traced, offset = self._trace_strip(frame)
            newest = _newest(traced)
            cut = offset > 0 and any((b.edges[0] == Edge.FRAME).mean() > 0.3 for b in traced.bands)
            if newest and not cut and 0.6 < newest.height / self._pitch < 1.6:
                self._remember(traced, offset)
                return newest
        self._pitch, self._size, self._age = 0.0, frame.shape, 0
        if (traced := trace_photo(self.model, frame)) is None:
            return None
        self._whole = traced.view.matrix, traced.view.image.shape[:2]
        self._pitch = traced.maps.pitch / traced.maps.zoom[1]
        self._remember(traced, 0)
        return _newest(traced)

    def _remember(self, traced: Tracing, offset: int) -> None:
        rows = traced.bands[-1].rows[0] / traced.maps.zoom[1] + offset
        self._top = float(np.quantile(rows, 0.1)), float(np.quantile(rows, 0.9))

    def _trace_strip(self, frame: np.ndarray) -> tuple[Tracing, int]:
        """Return the strip's tracing, and its first row in the rectified frame."""
        (matrix, (height, width)), pitch = self._whole, self._pitch
        first = max(int(self._top[0] - _ABOVE * pitch), 0)
        stop = min(int(self._top[1] + _BELOW * pitch), height)
        moved = shifting(0, -first) @ matrix
        if np.array_equal(matrix, np.eye(3)):
            view = Rectified(brighten(frame[first:stop]), moved)
        else:
            size = stop - first, width
            valid = warp_image(np.ones(frame.shape[:2], np.uint8), moved, size, labels=True)
            view = Rectified(brighten(warp_image(frame, moved, size)), moved, valid)
        working = working_pitch(self.model) / pitch
        zoom = max(min(working, _STRIP_COLUMNS / width), 0.75 * working)
        maps = predict_maps(self.model, view.image, pitch, view.valid, zoom)
        return Tracing(view, maps, trace_bands(maps)), first


def _newest(traced: Tracing) -> Newest | None:
    bands, maps = traced.bands, traced.maps
    for below_top, band in enumerate(bands[:-4:-1]):
        height = heights_across(band, maps)
        status = judge(band, height, maps)
        if status == Status.NOZZLE:  # What has been laid down behind the nozzle can be measured.
            height[
                running_mean(under_nozzle(band, maps), 2 * _NOZZLE_REACH * maps.pitch) > 1e-3
            ] = np.nan
            settled = np.isfinite(height).sum() > 1.5 * maps.pitch
            status = Status.MEASURED if settled else status
        if status == Status.MEASURED and not shows_top_face(band, bands):
            top = bands[-1 - below_top :]
            kinds = {flaw.kind for flaw in find_flaws(top, maps, gaps_in_photo(top, maps))}
            return Newest(float(np.nanmedian(height)), below_top, sorted(kinds), band, traced)
    return None
