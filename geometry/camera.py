"""Virtual cameras.

Camera axes are x right, y down and z forward. Pixel i spans i to i + 1, so the middle of an image
is at (width / 2, height / 2). Lengths are in the unit of the points, which is metres in every job.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

UP = np.array([0.0, 0.0, 1.0])
Lens = Literal["pinhole", "orthographic"]


@dataclass(frozen=True)
class Camera:
    """A camera without distortion.

    position: (3,) float64.
    rotation: (3, 3) float64; its rows are the camera's axes in world coordinates.
    scale: focal length in pixels (pinhole), or pixels per metre (orthographic).
    shift: principal point minus the middle of the image, in pixels.
    near, far: the range of depths that it sees.
    """

    lens: Lens
    width: int
    height: int
    position: np.ndarray
    rotation: np.ndarray
    scale: float
    shift: tuple[float, float] = (0.0, 0.0)
    near: float = 1e-3
    far: float = 1e6

    @property
    def principal_point(self) -> np.ndarray:
        """(2,) pixel position of the optical axis."""
        return np.array([self.width / 2, self.height / 2]) + self.shift

    def gsd(self, depth: Any) -> Any:
        """Return the length that one pixel covers at `depth`."""
        return (depth if self.lens == "pinhole" else 1.0) / self.scale

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return pixel positions (n, 2) as x, y and depths (n,) of (n, 3) points."""
        # Axis by axis in rows: numpy is several times slower on a short last axis.
        local = self.rotation @ (points.T - self.position[:, None])
        pixels, depth = local[:2], local[2]
        with np.errstate(divide="ignore", invalid="ignore"):
            pixels /= self.gsd(depth)
        pixels += self.principal_point[:, None]
        return pixels.T, depth

    def unproject(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Return the (n, 3) points at pixel positions (n, 2) and depths (n,)."""
        across = (pixels - self.principal_point).T * self.gsd(depth)
        return np.column_stack([*across, depth]) @ self.rotation + self.position

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """Return (h * w, 3) origins and directions through the pixel centres, row by row.

        A direction advances one unit of depth, so a hit's ray parameter is its depth.
        """
        centre_x, centre_y = self.principal_point
        x = (np.arange(self.width) + 0.5 - centre_x) / self.scale
        y = (np.arange(self.height) + 0.5 - centre_y) / self.scale
        right, down, forward = self.rotation
        across = (np.outer(x, right).ravel() + np.tile(np.outer(y, down), self.width)).reshape(
            -1, 3
        )
        if self.lens == "pinhole":
            return np.broadcast_to(self.position, across.shape), across + forward
        return across + self.position, np.broadcast_to(forward, across.shape)

    def moved(self, offset: ArrayLike) -> "Camera":
        """Return the same camera shifted by a (3,) offset."""
        return replace(self, position=self.position + np.asarray(offset))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "position": self.position.tolist(),
            "rotation": self.rotation.tolist(),
            "shift": list(self.shift),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Camera":
        arrays = {name: np.array(fields[name], float) for name in ("position", "rotation")}
        values: dict[str, Any] = fields | arrays | {"shift": tuple(fields.get("shift", (0, 0)))}
        return cls(**values)


def look_along(forward: ArrayLike, up: ArrayLike = UP) -> np.ndarray:
    """Return the (3, 3) rotation of a camera that looks along `forward` with `up` at the top."""
    z = np.asarray(forward, float) / np.linalg.norm(np.asarray(forward, float))
    x = np.cross(z, np.asarray(up, float))
    if np.linalg.norm(x) < 1e-9:  # Looking along `up`: any roll will do.
        x = np.cross(z, np.roll(np.asarray(up, float), -1))
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(z, x), z])
