"""Cross-sections and the table of rolled profiles. Needs only numpy, so Blender can import it.

Lengths are metres. In a section x runs along the flanges and y along the web, from the middle of
its bounding box.
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..assets import ASSETS
from ..errors import InputError

STANDARDS = (("HEA", "HEB", "HEM", "IPE", "UPN"), ("UB", "UC"), ("W",))
SERIES = tuple(series for standard in STANDARDS for series in standard)

_NUMBER = r"(\d+(?:\.\d+)?)"
_BY = r" ?[X×*/] ?"
# Each spelling with the table's own; `-`, `_` and spaces have become one space.
_SPELLINGS = [
    (r"HE ?([ABM]) ?(\d+)", "HE{0}{1}"),
    (r"HE ?(\d+) ?([ABM])(?![A-Z])", "HE{1}{0}"),
    (r"IPBL ?(\d+)", "HEA{0}"),
    (r"IPB ?(\d+)", "HEB{0}"),
    (r"IPBV ?(\d+)", "HEM{0}"),
    (r"IPE ?(\d+)", "IPE{0}"),
    (r"(?:UPN|UNP|U) ?(\d+)", "UPN{0}"),
    (rf"UK?([BC]) ?(\d+){_BY}(\d+){_BY}(\d+)", "U{0}{1}x{2}x{3}"),
    (rf"(\d+){_BY}(\d+){_BY}(\d+) ?UK?([BC])", "U{3}{0}x{1}x{2}"),
    (rf"(\d+){_BY}(\d+) ?UK?([BC]) ?(\d+)", "U{2}{0}x{1}x{3}"),
    (rf"W ?(\d+){_BY}{_NUMBER}", "W{0}x{1}"),
]


class Dimensions(NamedTuple):
    """Overall depth and width, web and flange thickness, and root radius."""

    depth: float
    width: float
    web: float
    flange: float
    radius: float


@dataclass(frozen=True, eq=False)
class Section:
    """A cross-section.

    rings: (k, 2) polygons: the outline anticlockwise, then any holes clockwise.
    series: one of `SERIES`, or None for a shape that is not in the table.
    dimensions: of an I or a channel.
    """

    name: str
    rings: tuple[np.ndarray, ...]
    series: str | None = None
    dimensions: Dimensions | None = None

    def __eq__(self, other: object) -> bool:
        """Members of one profile share what was worked out for it, also between processes."""
        return isinstance(other, Section) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[str, bytes]:
        return self.name, np.rint(np.vstack(self.rings) * 1e5 + 0.1).astype(np.int64).tobytes()

    @cached_property
    def size(self) -> np.ndarray:
        """(2,) width and depth."""
        return np.ptp(self.rings[0], axis=0)

    @property
    def is_i(self) -> bool:
        return self.dimensions is not None and self.series != "UPN"

    @cached_property
    def is_round(self) -> bool:
        radii = np.linalg.norm(self.rings[0], axis=1)
        return len(radii) >= 10 and bool(np.ptp(radii) < 0.03 * radii.mean())

    @cached_property
    def turns(self) -> int:
        """The number of quarter turns that brings the outline back onto itself: 1, 2 or 4."""
        ring = self.rings[0]

        def same_after(quarters: int) -> bool:
            gaps = np.linalg.norm(ring[:, None] - turn(ring, quarters * np.pi / 2), axis=2)
            return bool(gaps.min(axis=1).max() < 0.003)

        return 1 if self.is_round or same_after(1) else 2 if same_after(2) else 4


def turn(points: np.ndarray, angle: float | np.ndarray) -> np.ndarray:
    """Return (..., 2) points turned anticlockwise by one angle, or one each, in radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    x, y = points[..., 0], points[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def i_outline(dimensions: Dimensions, steps: int = 4) -> np.ndarray:
    """Return the (k, 2) outline of an I, each root fillet drawn in `steps` lines."""
    depth, width, web, flange, radius = dimensions
    under = depth / 2 - flange
    angles = np.linspace(np.pi, np.pi / 2, steps + 1 if radius else 1)
    arc = radius * np.column_stack([1 + np.cos(angles), np.sin(angles) - 1]) + (web / 2, under)
    quarter = np.vstack([arc, (width / 2, under), (width / 2, depth / 2)])
    half = np.vstack([quarter, quarter[::-1] * (-1, 1)])
    return np.vstack([half, -half])


def channel_outline(dimensions: Dimensions) -> np.ndarray:
    """Return the (k, 2) outline of a UPN, open towards +x."""
    depth, width, web, flange, radius = dimensions
    # The flange's thickness is given at a stated distance from its tip.
    slope, gauge = (0.08, width / 2) if depth <= 0.3 else (0.05, (width - web) / 2)
    tip, root = (
        depth / 2 - flange + slope * gauge,
        depth / 2 - flange - slope * (width - web - gauge),
    )
    cut = 0.55 * radius
    upper = [(web, root - cut), (web + cut, root + slope * cut), (width, tip), (width, depth / 2)]
    half = np.array([*upper, (0, depth / 2)]) - (width / 2, 0)
    return np.vstack([half, half[::-1] * (1, -1)])


def circle(diameter: float, corners: int = 32) -> np.ndarray:
    """Return a (corners, 2) circle, anticlockwise."""
    return turn(np.array([diameter / 2, 0]), np.arange(corners) * (2 * np.pi / corners))


def rectangle(width: float, depth: float) -> np.ndarray:
    """Return a (4, 2) rectangle, anticlockwise."""
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, depth / 2)


@cache
def catalogue() -> dict[str, Section]:
    """Return the table of profiles by name."""
    lines = (ASSETS / "sections.csv").read_text("utf-8").splitlines()
    _, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    table = {}
    for name, *millimetres in rows:
        series = name.rstrip("0123456789x.")
        dimensions = Dimensions(*(float(value) / 1000 for value in millimetres))
        outline = channel_outline(dimensions) if series == "UPN" else i_outline(dimensions)
        table[name] = Section(name, (outline,), series, dimensions)
    return table


def profiles_of(series: Iterable[str]) -> list[Section]:
    """Return the table's profiles of some series, in its order."""
    wanted = set(series)
    return [section for section in catalogue().values() if section.series in wanted]


def known_series(names: Iterable[str]) -> list[str]:
    """Return series as a user gave them, in the table's spelling; "all" stands for every one."""
    wanted = {name.strip().upper() for name in names}
    if wanted - {*SERIES, "ALL"}:
        raise InputError(f"--series must be all, or some of {', '.join(SERIES)}")
    return [series for series in SERIES if wanted & {series, "ALL"}]


def standard_of(series: str | None) -> tuple[str, ...]:
    """Return the series that are stocked together with `series`."""
    return next((standard for standard in STANDARDS if series in standard), ())


def find_profile(text: str) -> Section | None:
    """Return the profile that a text names in any usual spelling, such as "Beam:HE 220 B:17"."""
    plain = re.sub(r"[-_\s]+", " ", text.upper())
    for pattern, spelling in _SPELLINGS:
        for found in re.finditer(rf"(?<![A-Z\d]){pattern}", plain):
            if section := catalogue().get(spelling.format(*found.groups())):
                return section
    return None


def same_shape(one: Section, other: Section) -> bool:
    """Tell whether two profiles are one shape under two names, as many UB and W are."""
    if one.dimensions is None or other.dimensions is None or one.is_i != other.is_i:
        return one.name == other.name
    gaps = np.abs(np.subtract(one.dimensions, other.dimensions))
    return bool((gaps[:4] < (0.0016, 0.0021, 0.0005, 0.0005)).all())
