"""Heights across filaments, and when there is none to give."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from .bands import Band, Edge, paint_labels
from .maps import Maps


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
    to_mm: (n,) millimetres in one unit of height; NaN for a photo without a scale.
    """

    centre: np.ndarray
    along: np.ndarray
    height: np.ndarray
    inscribed: np.ndarray
    to_mm: np.ndarray
    status: Status

    @classmethod
    def of(
        cls,
        centre: np.ndarray,
        along: np.ndarray,
        height: np.ndarray,
        inscribed: np.ndarray,
        to_mm: np.ndarray,
        status: Status,
    ) -> "Filament":
        """Return a filament without the heights that its status disowns."""
        known = np.isfinite(height) & (status == Status.MEASURED)
        height, inscribed = np.where(known, [height, inscribed], np.nan)
        return cls(centre, along, height, inscribed, to_mm, status)


def heights_across(band: Band, maps: Maps) -> np.ndarray:
    """Return (n,) heights in the image's pixels, square to the filament; NaN where not seen."""
    slope = band.slope(maps.pitch) * maps.zoom[0] / maps.zoom[1]
    across = band.thickness / maps.zoom[1] / np.hypot(1, slope)
    seen = (band.edges <= Edge.FREE).all(axis=0)
    # A rounded end is not a thin layer.
    tip = round(0.4 * maps.pitch)
    for run in band.runs():
        seen[run][:tip] &= band.x[run][0] == 0
        seen[run][-tip:] &= band.x[run][-1] == maps.body.shape[1] - 1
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
    if under_nozzle(band, maps).any():
        return Status.NOZZLE
    if seen < 8 * maps.pitch:
        if (band.edges == Edge.FRAME).any(axis=0).mean() > 0.15:
            return Status.CUT
        if seen < max(0.3 * len(band.x), 0.8 * maps.pitch):
            return Status.UNCLEAR
    return Status.MEASURED


def shows_top_face(band: Band, bands: list[Band]) -> bool:
    """Return whether a topmost band is so much higher than those below that its top must show."""
    if (band.edges[0] == Edge.SEAM).mean() > 0.3:
        return False
    below = [other.thickness[(other.edges == Edge.SEAM).all(axis=0)] for other in bands]
    usual = np.concatenate(below)
    return len(usual) > 0 and bool(np.median(band.thickness) > 1.2 * np.median(usual))


def under_nozzle(band: Band, maps: Maps) -> np.ndarray:
    """Return (n,) bool: where the nozzle stands on the band, with no filament in between."""
    open_above = band.edges[0] != Edge.SEAM
    rows = (band.rows[0] - maps.pitch * np.array([[0.15], [0.35], [0.6]])).astype(int)
    nozzle = (maps.nozzle[rows.clip(0), band.x] * (rows >= 0)).max(axis=0) > 0.5
    under = nozzle & open_above
    return under & (under.sum() > 0.4 * maps.pitch) & (open_above.mean() > 0.6)
