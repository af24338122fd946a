"""The classes of a concrete section. Needs only numpy, so Blender can import it."""

from collections.abc import Collection

import numpy as np

PASTE, AGGREGATE, AIR, OUTSIDE = 0, 1, 2, 255
PHASES = {"paste": PASTE, "aggregate": AGGREGATE, "air": AIR, "outside": OUTSIDE}
CLASSES = ["paste", "aggregate", "air"]  # As a dataset lists them.
COLOURS = {
    "paste": (150, 150, 150),
    "aggregate": (250, 200, 40),
    "air": (20, 130, 255),
    "outside": (40, 30, 70),
}


def phase_colours(labels: np.ndarray) -> np.ndarray:
    """Return (..., 3) uint8 sRGB for uint8 classes."""
    table = np.zeros((256, 3), np.uint8)
    table[list(PHASES.values())] = [COLOURS[name] for name in PHASES]
    return table.take(labels, axis=0)


def phases_in(labels: np.ndarray) -> set[str]:
    """Return the names of the classes that occur in uint8 labels."""
    return {name for name, value in PHASES.items() if (labels == value).any()}


def merge_into_paste(labels: np.ndarray, kept: Collection[str]) -> np.ndarray:
    """Return uint8 labels in which every class that is not `kept` is paste."""
    merged = labels.copy()
    for name in PHASES.keys() - {"paste", *kept}:
        merged[labels == PHASES[name]] = PASTE
    return merged
