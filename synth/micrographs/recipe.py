"""What the simulated sections are drawn from."""

from dataclasses import dataclass
from typing import ClassVar

from ...formats.recipes import Range, between, chance


@dataclass(frozen=True)
class MicrographRecipe:
    """Mortars and concretes as seen at about 5 to 50 µm a pixel."""

    presets: ClassVar = {"micrographs": {}, "close-ups": {"close_up_chance": 1}}

    aggregate: Range = between(0.45, 0.75, "Share of aggregate aimed at", limits=(0, 0.8))
    air: Range = between(0.015, 0.09, "Share of air aimed at", limits=(0, 0.3))
    finest_grain_px: Range = between(3.5, 9, "Radius of the finest grains", limits=(2, 100))
    grading: Range = between(6.05, 24.5, "Coarsest over finest grain", limits=(1, 100), log=True)
    angularity: Range = between(0, 1, "0 is river gravel, 1 crushed rock", limits=(0, 1))
    void_radius_px: Range = between(1.8, 8, "Median entrained bubble", limits=(1, 100), log=True)
    entrapped: Range = between(0, 0.7, "Share of the air in large bubbles", limits=(0, 1))
    close_up_chance: float = chance(0.3, "Share of sections that are magnified further")
    close_up: Range = between(1.5, 4.5, "That magnification", limits=(1, 8))
