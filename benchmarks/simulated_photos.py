"""Photos of printed walls as shaded height fields, with their truth.

They share no code with `asbuilt.synth`, which made the model's training data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class WallPhoto:
    image: np.ndarray  # (h, w, 3) uint8.
    labels: np.ndarray  # (h, w) uint16, the layer from 1.


def shade_wall(
    heights: Sequence[float],
    size: tuple[int, int] = (480, 640),
    seed: int = 0,
    gaps: Sequence[tuple[int, int, int]] = (),
    pinches: Sequence[tuple[int, int, int, float]] = (),
    cracks: Sequence[tuple[int, int]] = (),
) -> WallPhoto:
    """Return a wall seen square on, with layers of these `heights` in pixels above a dark bed.

    gaps: layer, first and last column. pinches: the same, and the factor on its height there.
    cracks: layer and column.
    """
    rng = np.random.default_rng(seed)
    rows, columns = size
    pitch, x = float(np.median(heights)), np.arange(columns)
    waves = np.sin(
        x / (pitch * rng.uniform(2, 5, (len(heights), 1))) + rng.uniform(0, 7, (len(heights), 1))
    )
    seams = np.vstack([0 * x, np.cumsum(heights)[:, None] + 0.025 * pitch * waves])
    for layer, first, last, factor in pinches:
        within = cv2.GaussianBlur(((x >= first) & (x < last))[None] * 1.0, (0, 0), pitch / 3)[0]
        seams[layer:] += (factor - 1) * heights[layer - 1] * within
    up = (rows - 0.5 - np.arange(rows) - pitch)[:, None]
    layer = sum(up >= seam for seam in seams) % (len(heights) + 1)
    for broken, first, last in gaps:
        layer[:, first:last][layer[:, first:last] == broken] = 0
    below, above = (seams[(layer + step).clip(0), x] for step in (-1, 0))
    t = ((up - below) / (above - below + 1e-9)).clip(0, 1)
    bulge = 2 * np.sqrt(t * (1 - t))
    grain = cv2.GaussianBlur(rng.normal(size=size), (0, 0), max(pitch / 30, 0.6))
    down, right = np.gradient(0.3 * pitch * bulge + 0.006 * pitch * grain / grain.std())
    light = (0.8 + 0.5 * down + 0.25 * right) / np.sqrt(1 + down**2 + right**2)
    tone = (0.15 + 0.55 * light.clip(0)) * (0.35 + 0.65 * bulge**0.7)
    for cracked, column in cracks:
        tone[(layer == cracked) & (np.abs(x - column - 0.1 * pitch * t) < 0.05 * pitch)] *= 0.25
    tone = cv2.GaussianBlur(np.where(layer > 0, tone, 0.03), (0, 0), 0.6)
    image = 255 * tone[..., None] ** 0.75 * (1, 0.98, 0.93) + rng.normal(0, 1.5, (*size, 1))
    return WallPhoto(image.clip(0, 255).astype(np.uint8), layer.astype(np.uint16))


def stick_marker(photo: WallPhoto, corner: tuple[int, int], side: int) -> WallPhoto:
    """Return the photo with an ArUco marker of `side` pixels, in a white border."""
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    marker = np.pad(
        cv2.aruco.generateImageMarker(dictionary, 7, side), side // 7, constant_values=255
    )
    area = np.s_[corner[1] : corner[1] + len(marker), corner[0] : corner[0] + len(marker)]
    image, labels = photo.image.copy(), photo.labels.copy()
    image[area], labels[area] = 20 + marker[..., None] * 0.8, 0
    return WallPhoto(image, labels)


def view_from(
    photo: WallPhoto, yaw: float, tilt: float, roll: float, size: tuple[int, int] = (720, 960)
) -> tuple[WallPhoto, np.ndarray]:
    """Return the wall through a 60° lens turned by these degrees, and the 3×3 map of its pixels."""
    focal, (rows, columns) = 0.87 * size[1], photo.labels.shape
    turn = np.eye(3)
    for vector in np.radians([[0, yaw, 0], [tilt, 0, 0], [0, 0, roll]]):
        turn = cv2.Rodrigues(vector)[0] @ turn
    lens = np.array([[focal, 0, size[1] / 2], [0, focal, size[0] / 2], [0, 0, 1]])
    centred = np.array([[1, 0, -columns / 2], [0, 1, -rows / 2], [0, 0, 1]])
    matrix = lens @ np.column_stack([turn[:, :2], (0, 0, focal)]) @ centred
    fine = cv2.warpPerspective(
        photo.image,
        np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ matrix,
        (2 * size[1], 2 * size[0]),
    )
    labels = cv2.warpPerspective(photo.labels, matrix, size[::-1], flags=cv2.INTER_NEAREST)
    return WallPhoto(cv2.resize(fine, size[::-1], interpolation=cv2.INTER_AREA), labels), matrix
