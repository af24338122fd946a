"""The edges of a face that have no filament beyond them: the bed, the top, or a cut in the scan."""

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from ..bands import Band, Edge
from ..maps import Maps
from .faces import Face, behind_surface, values_at

_LEAST_RECESS = 0.6  # Of a groove's depth. A surface that ends sooner was cut through a bead.


class Rims:
    """Moves such edges to where the points themselves end, which is finer than any pixel."""

    def __init__(
        self, face: Face, bands: list[Band], maps: Maps, labels: np.ndarray, on_bed: bool
    ) -> None:
        self.face, self.maps, self.labels = face, maps, labels
        bed_row = face.view.camera.project(np.zeros((1, 3)))[0][0, 1] * maps.zoom[1]
        self.bed_row = bed_row if on_bed else np.nan
        self.zoom = np.array(maps.zoom)
        self.gsd = 1 / face.view.camera.scale
        self.pitch = maps.pitch / maps.zoom[1]  # In the view's pixels, as are all rows here.
        reach = np.ones((2 * round(0.45 * self.pitch) + 1, 1), np.uint8)
        rim = cv2.dilate((labels == 0).view(np.uint8), reach)
        pixels, behind = behind_surface(face.view.camera, face.depth, face.points)
        near = values_at(rim, pixels) > 0
        order = np.flatnonzero(near)[np.argsort(pixels[near, 0])]
        self.pixels, self.depths = face.view.camera.project(face.points[order])
        self.noise = 2 * float(np.nanmedian(np.abs(behind[face.view.pixel >= 0][::8])))
        grooves = [
            (self._depth(band, band.rows[0]) - self._crest(band))[band.edges[0] == Edge.SEAM]
            for band in bands
        ]
        known = np.concatenate(grooves)
        known = known[np.isfinite(known)]
        self.groove = float(np.median(known)) if len(known) else 0.15 * self.pitch * self.gsd

    def settle(self, band: Band) -> Band:
        """Return the band with its open edges measured, or marked as cut."""
        rows, edges = band.rows.copy(), band.edges.copy()
        crest = self._crest(band)
        for side, outward in ((0, -1), (1, 1)):
            beyond = self._pixels(band, band.rows[side] + outward * 0.3 * self.maps.pitch)
            columns = np.flatnonzero(values_at(self.labels, beyond) == 0)
            edges[side, columns] = Edge.FRAME
            if side == 1:
                standing = np.abs(self.bed_row - band.rows[1, columns]) < 0.4 * self.maps.pitch
                rows[1, columns[standing]] = self.bed_row
                edges[1, columns[standing]] = Edge.FREE
                columns = columns[~standing]
            line = self._pixels(band, uniform_filter1d(band.rows[side], round(self.maps.pitch)))
            stretch = band.x[columns] // round(1.5 * self.maps.pitch)
            for part in np.split(columns, np.flatnonzero(np.diff(stretch)) + 1):
                shift = self._end_of_points(line[part], outward, crest[part])
                if shift is not None:
                    rows[side, part] = (line[part, 1] + outward * shift) * self.zoom[1]
                    edges[side, part] = Edge.FREE
        return Band(band.x, rows, edges)

    def _end_of_points(self, line: np.ndarray, outward: int, crest: np.ndarray) -> float | None:
        """Return how many pixels beyond the (n, 2) line the surface ends, if as a bead does."""
        if len(line) < 4 or np.isnan(crest).all():
            return None
        near = slice(*np.searchsorted(self.pixels[:, 0], line[[0, -1], 0]))
        x, y = self.pixels[near].T
        beyond = outward * (y - np.interp(x, *line.T))
        close = np.abs(beyond) < 0.35 * self.pitch
        if close.sum() < 8:
            return None
        beyond, depth = beyond[close], self.depths[near][close]
        flat_top = depth - np.nanmedian(crest) > self.groove + self.noise
        if flat_top.sum() >= 12 and np.median(beyond[flat_top]) > np.quantile(beyond, 0.5):
            return float(np.median(beyond[flat_top]))
        # Noise carries the outermost point too far, so take the mean of those within its reach.
        last = beyond >= min(beyond.max() - 2.5 * self.noise / self.gsd, np.sort(beyond)[-3])
        recess = np.quantile(depth[last], 0.75) - np.nanmedian(crest)
        if recess < max(_LEAST_RECESS * self.groove, self.noise):
            return None
        return float(beyond[last].mean())

    def _crest(self, band: Band) -> np.ndarray:
        """Return (n,) the depth of the bead's foremost point."""
        depths = [self._depth(band, band.rows[0] + t * band.thickness) for t in (0.3, 0.5, 0.7)]
        return np.fmin.reduce(depths)

    def _depth(self, band: Band, rows: np.ndarray) -> np.ndarray:
        return values_at(self.face.depth, self._pixels(band, rows))

    def _pixels(self, band: Band, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([band.x + 0.5, rows]) / self.zoom
