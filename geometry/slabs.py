"""Slabs across a member, drawn at true scale. Needs only numpy, so Blender can import it."""

import numpy as np

from .members import Member
from .sections import Section, catalogue, profiles_of

WINDOW = 1.024  # Metres across a section image: a millimetre a pixel at 1024 px.
MARGIN = 0.004  # By which a section's mask exceeds its outline, so that it covers noisy points.
TURNED = "R"  # Ends the class name of a profile whose web lies across the image.


def draw_points(xy: np.ndarray, size: int, window: float = WINDOW) -> np.ndarray:
    """Return (size, size, 3) uint8: (n, 2) metres as white on black, y up and 0 in the middle."""
    at = np.floor(to_pixels(xy, size, window)).astype(int)
    at = at[((at >= 0) & (at < size)).all(axis=1)]
    image = np.zeros((size, size, 3), np.uint8)
    image[at[:, 1], at[:, 0]] = 255
    return image


def to_pixels(xy: np.ndarray, size: int, window: float = WINDOW) -> np.ndarray:
    """Return the column and row of (..., 2) metres. Pixel i spans i to i + 1."""
    return xy * (size / window, -size / window) + size / 2


def draw_slab(
    member: Member,
    points: np.ndarray,
    fraction: float,
    thickness: float = 0.1,
    size: int = 1024,
    window: float = WINDOW,
) -> np.ndarray:
    """Return the image of the (n, 3) points in one slab, at a fraction of the member's length."""
    local = member.to_local(points)
    inside = np.abs(local[:, 2] - fraction * member.length) <= thickness / 2
    return draw_points(local[inside, :2], size, window)


def class_names(series: list[str] | None = None) -> list[str]:
    """Return profiles upright and turned: by default the paper's HEA, HEB and IPE 100 to 500."""
    if series is None:
        sections = [s for s in profiles_of(("HEA", "HEB", "IPE")) if 100 <= int(s.name[3:]) <= 500]
    else:
        sections = profiles_of(series)
    return [section.name + suffix for section in sections for suffix in ("", TURNED)]


def class_profile(name: str) -> tuple[Section | None, bool]:
    """Return the profile that a class name stands for, and whether it is turned."""
    return catalogue().get(name.removesuffix(TURNED)), name.endswith(TURNED)
