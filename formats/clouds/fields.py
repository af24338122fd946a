"""The names under which files store coordinates, colour and intensity."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.cloud import Cloud
from .builder import CloudBuilder, Columns

COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("rf", "gf", "bf"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
INTENSITY_NAMES = ("intensity", "scalar_intensity", "reflectance", "scalar_reflectance", "i")

Block = np.ndarray | Mapping[str, np.ndarray]  # Values by field name.


@dataclass(frozen=True)
class Fields:
    """Which of a file's fields we keep. `rgb` is empty when there is no colour."""

    xyz: tuple[str, ...]
    rgb: tuple[str, ...]
    intensity: str | None

    @classmethod
    def among(cls, path: Path, names: Iterable[str]) -> "Fields":
        spelt = {name.lower(): name for name in names}
        if not {"x", "y", "z"} <= spelt.keys():
            raise InputError(f"{path}: has no x, y and z among its fields")
        rgb = next((three for three in COLOUR_NAMES if set(three) <= spelt.keys()), ())
        return cls(
            tuple(spelt[name] for name in "xyz"),
            tuple(spelt[name] for name in rgb),
            next((spelt[name] for name in INTENSITY_NAMES if name in spelt), None),
        )

    @property
    def names(self) -> list[str]:
        return [*self.xyz, *self.rgb, *([self.intensity] if self.intensity else [])]

    def add(self, builder: CloudBuilder, block: Block, rgb: Columns | None = None) -> None:
        """Add a block. `rgb` is its colour, where no three fields hold that."""
        builder.add(
            [block[name] for name in self.xyz],
            [block[name] for name in self.rgb] or rgb,
            block[self.intensity] if self.intensity else None,
        )


def named_columns(cloud: Cloud, properties: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return everything that a writer stores, each (n,)."""
    columns = dict(zip("xyz", cloud.points.astype(np.float64, copy=False).T, strict=True))
    if cloud.colours is not None:
        columns |= zip(COLOUR_NAMES[0], cloud.colours.T, strict=True)
    if cloud.intensity is not None:
        columns["intensity"] = cloud.intensity
    return columns | dict(properties)
