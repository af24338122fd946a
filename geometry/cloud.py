"""The point cloud."""

from dataclasses import dataclass, field, replace

import numpy as np

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}


@dataclass(frozen=True)
class Cloud:
    """The valid points of a file, in its order, coordinates and units.

    points: (n, 3) float64.
    colours: (n, 3) uint8 sRGB, or None.
    intensity: (n,) float32 from 0 to 1, or None.
    stations: (k, 3) float64 scanner positions; k is 0 when the file has none.
    station_index: (n,) uint16 row of `stations` that saw each point, or None.
    unit: metres per coordinate unit.
    """

    points: np.ndarray
    colours: np.ndarray | None = None
    intensity: np.ndarray | None = None
    stations: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    station_index: np.ndarray | None = None
    unit: float = 1.0

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: np.ndarray | slice) -> "Cloud":
        """Return the points that `rows` (a mask, indices or a slice) picks."""

        def pick(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        return replace(
            self,
            points=self.points[rows],
            colours=pick(self.colours),
            intensity=pick(self.intensity),
            station_index=pick(self.station_index),
        )

    def in_metres(self) -> "Cloud":
        """Return the cloud with coordinates in metres, sharing its arrays where it already is."""
        if self.unit == 1.0:
            return self
        return replace(
            self, points=self.points * self.unit, stations=self.stations * self.unit, unit=1.0
        )


def spread_sample(points: np.ndarray, count: int) -> np.ndarray:
    """Return about `count` rows of `points`, the same on every call."""
    return points if len(points) <= count else points[spread_rows(len(points), count)]


def spread_rows(total: int, count: int) -> np.ndarray:
    """Return about `count` ascending indices below `total`, the same on every call.

    Random rather than every k-th row, which would beat against a scanner's lines.
    """
    if total <= count:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).integers(total, size=count))
