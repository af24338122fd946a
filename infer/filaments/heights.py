"""Heights across filaments, and when there is none to give."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from .maps import Maps
from .tracing import Band, Edge, paint_labels


class Status(StrEnum):
    """Why a filament has a height, or has none."""

    MEASURED = "measured"
    CUT = "cut_by_frame"
    NOZZLE = "leaving_nozzle"
    TOP_FACE = "top_face_in_view"
    UNCLEAR = "edge_not_seen"
    COARSE = "too_coarse"


@dataclass(frozen=True)
class Filament:
    """One filament, sampled at n places along it, in the units of its input.

    centre: (n, 2) pixels in a photo, or (n, 3) metres in a cloud.
    along: (n,) distance along the wall.
    height: (n,) from seam to seam; NaN where either was not seen, or if it has no height at all.
    inscribed: (n,) twice the ridge of the distance transform, NaN in the same places.
    """

    centre: np.ndarray
    along: np.ndarray
    height: np.ndarray
    inscribed: np.ndarray
    status: Status

    @classmethod
    def of(
        cls,
        centre: np.ndarray,
        along: np.ndarray,
        height: np.ndarray,
        inscribed: np.ndarray,
        status: Status,
    ) -> "Filament":
        """Return a filament without the heights that its status disowns."""
        known = np.isfinite(height) & (status == Status.MEASURED)
        return cls(centre, along, *np.where(known, [height, inscribed], np.nan), status)


def heights_across(band: Band, maps: Maps) -> np.ndarray:
    """Return (n,) heights in the image's pixels, square to the filament; NaN where not seen."""
    middle = np.interp(np.arange(band.x[0], band.x[-1] + 1), band.x, band.middle)
    slope = uniform_filter1d(np.gradient(middle), 2 * round(maps.pitch) + 1)[band.x - band.x[0]]
    across = band.thickness / maps.zoom[1] / np.hypot(1, slope * maps.zoom[0] / maps.zoom[1])
    seen = (band.edges <= Edge.FREE).all(axis=0)
    # A rounded end is not a thin layer.
    tip = round(0.4 * maps.pitch)
    for run in band.runs():
        seen[run[:tip]] &= band.x[run[0]] == 0
        seen[run[-tip:]] &= band.x[run[-1]] == maps.body.shape[1] - 1
    return np.where(seen, across, np.nan)


def inscribed_heights(bands: list[Band], maps: Maps) -> list[np.ndarray]:
    """Return for each band (n,) twice its distance transform's ridge, in the image's pixels."""
    labels = paint_labels(bands, (1, 1), maps.body.shape)
    square = np.ones((3, 1), np.uint8)
    interior = cv2.erode(labels, square) == cv2.dilate(labels, square)
    distance = cv2.distanceTransform((interior & (labels > 0)).view(np.uint8), cv2.DIST_L2, 5)
    ridge = cv2.dilate(distance, np.ones((5, 1), np.uint8))
    # The rim itself was left out, and an even number of rows has no middle one.
    return [(2 * ridge[band.middle.astype(int), band.x] + 1.5) / maps.zoom[1] for band in bands]


def judge(band: Band, height: np.ndarray, maps: Maps) -> Status:
    """Return whether the (n,) heights that were seen can stand for the filament."""
    seen = np.isfinite(height).sum()
    if _hangs_from_nozzle(band, maps):
        return Status.NOZZLE
    if seen < 8 * maps.pitch:
        if (band.edges == Edge.FRAME).any(axis=0).mean() > 0.15:
            return Status.CUT
        if seen < max(0.3 * len(band.x), 0.8 * maps.pitch):
            return Status.UNCLEAR
    return Status.MEASURED


def _hangs_from_nozzle(band: Band, maps: Maps) -> bool:
    """Return whether the nozzle stands on an end of the band, with no filament in between."""
    open_above = band.edges[0] != Edge.SEAM
    rows = (band.rows[0] - maps.pitch * np.array([[0.15], [0.35], [0.6]])).astype(int)
    nozzle = (maps.nozzle[rows.clip(0), band.x] * (rows >= 0)).max(axis=0) > 0.5
    return bool((nozzle & open_above).sum() > 0.4 * maps.pitch and open_above.mean() > 0.6)
