"""The filaments and defects of one unrolled piece, put back in three dimensions."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ....geometry.cloud import Cloud
from ....geometry.colouring import colour_view
from ...model import Model
from ..bands import Band, Edge, paint_labels
from ..defects import Defect, Flaw, close_up, find_flaws
from ..heights import Filament, Status, heights_across, inscribed_heights, judge
from ..maps import Maps, find_pitch, predict_maps
from ..tracing import trace_bands
from .faces import face_image, values_at
from .gaps import Gaps
from .rims import Rims
from .unrolling import Piece

COARSEST_SPACING_M = 0.004  # Beyond this, a scanner's lines beat against the layers as false ones.
_LEAST_POINTS_ACROSS = 3.5
_LEAST_CERTAINTY = 0.53  # Below it are the patterns that a scanner leaves on a plain wall.
_SAMPLE_STEP = 3  # Columns. Seams are smooth over more than that.


@dataclass(frozen=True)
class Measured:
    """A piece's filaments and defects, in metres in the print's frame.

    image, labels: (h, w, 3) uint8 and (h, w) uint16 in the face's view. Filament i has label i + 1.
    top: z up to which the face is at least a layer's height wide.
    """

    filaments: list[Filament]
    defects: list[Defect]
    image: np.ndarray
    labels: np.ndarray
    pitch: float
    top: float


def measure_piece(
    model: Model, piece: Piece, cloud: Cloud, spacing: float, on_bed: bool
) -> Measured | None:
    face = piece.face
    image = face_image(face)
    guess = find_pitch(model, image) if _is_ribbed(image, face.view.camera.scale) else None
    if guess is None and cloud.colours is not None:  # Too smooth a surface may still be textured.
        image = colour_view(face.view, cloud.select(piece.drawn), "rgb")
        guess = find_pitch(model, image)
    if guess is None or guess.certainty < _LEAST_CERTAINTY:
        return None
    maps = predict_maps(model, image, guess.pitch)
    relief = cv2.resize(face.relief + 0 * face.depth, maps.body.shape[::-1])
    scanned = cv2.dilate(np.isfinite(relief).view(np.uint8), np.ones((5, 3), np.uint8))
    for chances in (maps.body, maps.seam):  # Emptiness is known here; the model need not guess.
        chances *= scanned
    bands = [band for band in trace_bands(maps, relief) if not _is_rim(band, maps)]
    if not bands:
        return None
    rims = Rims(face, bands, maps, paint_labels(bands, maps.zoom, image.shape[:2]), on_bed)
    bands = [rims.settle(band) for band in bands]
    gaps = Gaps(face, piece.cover, maps, rims.groove)
    flaws = find_flaws(bands, maps, [f for i, b in enumerate(bands) for f in gaps.flaws(i, b)])

    metre = face.view.camera.scale
    pitch = guess.pitch / metre
    coarse = spacing > min(COARSEST_SPACING_M, pitch / _LEAST_POINTS_ACROSS)
    filaments, defects, kept = [], [], []
    for index, (band, inscribed) in enumerate(
        zip(bands, inscribed_heights(bands, maps), strict=True)
    ):
        own = [flaw for flaw in flaws if flaw.band == index and not coarse]
        # The view is level and orthographic, so rows are true heights at every depth.
        height = heights_across(band, maps)
        for flaw in own:
            height[flaw.covers(band.x, maps.pitch / 3) & (flaw.kind == "break")] = np.nan
        status = Status.COARSE if coarse else judge(band, height, maps)
        if status == Status.NOZZLE and band.bounds[0] > bands[-1].bounds[1]:
            status = judge(band, height, replace(maps, nozzle=0 * maps.nozzle))  # Only a ledge.
        flat = _flat_middle(band, maps, piece)
        core = _in_span(flat[:, 0], piece)
        if core.sum() < 0.5 * maps.pitch or (core.mean() < 0.3 and core.sum() < 2 * maps.pitch):
            continue
        core = np.flatnonzero(core)[::_SAMPLE_STEP]
        along = (band.x + 0.5) / maps.zoom[0]
        along, height, inscribed = (pixels[core] / metre for pixels in (along, height, inscribed))
        centre = piece.sheet.unflatten(flat[core])
        defects += filter(None, (_locate(flaw, band, len(kept), maps, piece) for flaw in own))
        filaments.append(Filament.of(centre, along, height, inscribed, 1000 + 0 * along, status))
        kept.append(band)
    if not kept:
        return None
    labels = paint_labels(kept, maps.zoom, image.shape[:2])
    highest = (np.isfinite(face.depth).sum(axis=1) > guess.pitch).argmax()
    top = face.view.camera.unproject(np.array([[0, highest]]), np.zeros(1))[0, 2]
    return Measured(filaments, defects, image, labels, pitch, float(top))


def _is_ribbed(image: np.ndarray, metre: float) -> bool:
    """Return whether any part of a relief has level lines. Plain walls can be most of a scan."""
    grey = np.where(image[..., 0] > 0, image[..., 0] - np.float32(145), 0)
    run, area = round(0.04 * metre), (round(0.06 * metre),) * 2
    lines, total = (
        cv2.blur(np.square(v), area)[::8, ::8] for v in (cv2.blur(grey, (run, 1)), grey)
    )
    return bool(((lines > 0.2 * total) & (total > total.max() / 8)).mean() > 0.03)


def _is_rim(band: Band, maps: Maps) -> bool:
    """Return whether a band is only a top face or a rest of the bed, seen edge on."""
    thin = np.median(band.thickness) < 0.45 * maps.pitch
    return bool(thin and (band.edges == Edge.SEAM).all(axis=0).mean() < 0.5)


def _flat_middle(band: Band, maps: Maps, piece: Piece, without: Flaw | None = None) -> np.ndarray:
    """Return (n, 3) flat coordinates along the band, at the depth of its surface."""
    pixels = np.column_stack([band.x + 0.5, band.middle]) / maps.zoom
    depth = values_at(piece.face.depth, pixels)
    known = np.isfinite(depth) & ~(without.covers(band.x, 4) if without else np.False_)
    if not known.any():
        return piece.face.view.camera.unproject(pixels, 0 * band.x + np.nanmedian(piece.face.depth))
    return piece.face.view.camera.unproject(pixels, np.interp(band.x, band.x[known], depth[known]))


def _in_span(along: np.ndarray, piece: Piece) -> np.ndarray:
    return (along >= piece.span[0]) & (along < piece.span[1])


def _locate(flaw: Flaw, band: Band, filament: int, maps: Maps, piece: Piece) -> Defect | None:
    """Return the defect, unless its middle lies in the margin, where another piece has it."""
    band = band.bridged()
    flat = _flat_middle(band, maps, piece, flaw if flaw.kind == "break" else None)
    flat = flat[flaw.covers(band.x)]
    if not _in_span(flat[len(flat) // 2, :1], piece).all():
        return None
    line = piece.sheet.unflatten(flat)
    corners = line[np.linspace(0, len(line) - 1, 2 + int(len(line) / maps.pitch)).astype(int)]
    extent = 1000 * float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())
    return Defect(flaw.kind, filament, line, extent, close_up(flaw, band, maps))
