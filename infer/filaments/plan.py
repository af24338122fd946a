"""Measured layers against the plan. All lengths are millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...formats.results import Json

LAYER_TOLERANCE = 0.1  # Of the planned height.
_TOTAL_TOLERANCE = 0.5  # Of the usual planned height.
_MEAN_TOLERANCE = 1 / 3  # Of a layer's: what all layers share adds up.
_EVEN_MM = 0.01


@dataclass(frozen=True)
class Plan:
    """tops: (layers,) nozzle heights above the bed. With `endless`, its last step goes on."""

    tops: np.ndarray
    endless: bool
    tolerance: float | None = None
    total_tolerance: float | None = None

    @property
    def steps(self) -> np.ndarray:
        return np.diff(self.tops, prepend=0)

    @property
    def pitch(self) -> float:
        return float(np.median(self.steps[min(1, len(self.tops) - 1) :]))

    def top(self, layer: int) -> float:
        """Return the nozzle's height for a layer counted from 1; NaN beyond the plan."""
        beyond = layer - len(self.tops)
        if beyond > 0:
            return float(self.tops[-1] + beyond * self.steps[-1]) if self.endless else np.nan
        return float(self.tops[layer - 1]) if layer else 0.0

    def height(self, layer: int | None) -> float:
        """Return a layer's height. For an unknown layer, only a plan of even steps has one."""
        if layer is not None:
            return self.top(layer) - self.top(layer - 1)
        return self.pitch if np.allclose(self.steps[1:], self.pitch, atol=_EVEN_MM) else np.nan


def count_layers(
    heights: np.ndarray, levels: np.ndarray | None, on_bed: bool, first_layer: int | None
) -> list[int | None]:
    """Return each filament's layer in the print, lowest first, where that can be known.

    heights: (n,) measured, NaN where not. levels: (n,) of their middles, for a cloud.
    """
    known = heights[np.isfinite(heights)]
    pitch = float(np.median(known)) if len(known) else np.nan
    filled = np.nan_to_num(heights, nan=pitch)
    stands = (
        on_bed and levels is not None and len(known) and levels[0] - filled[0] / 2 < 0.7 * pitch
    )
    if not len(heights) or not (first_layer or stands):
        return [None] * len(heights)
    layers, last = [first_layer or 1], 0
    if levels is None or not len(known):
        return list(range(layers[0], layers[0] + len(heights)))
    for index in range(1, len(heights)):
        # A layer that was not found still counts, and one that is out of step is not counted from.
        between = (levels[index] - levels[last] - (filled[index] + filled[last]) / 2) / pitch
        layers.append(layers[last] + max(1 + round(between), 0))
        last = index if abs(between - round(between)) < 0.25 else last
    return [*layers]


def compare(
    plan: Plan, filaments: Sequence[Json], tops: np.ndarray | None, ends: bool
) -> tuple[list[Json], Json]:
    """Return what the plan adds to each filament's record, and the record of the whole.

    filaments: with `layer` and `height_mm`. tops: (n,) their upper seams above the bed, if known.
    ends: whether the last filament is the top of the print, so that a next layer can be planned.
    """
    heights = np.array([filament["height_mm"] for filament in filaments], float)
    layers = [filament["layer"] for filament in filaments]
    planned = np.array([plan.height(layer) for layer in layers], float)
    deviations = heights - planned
    limits = planned * LAYER_TOLERANCE if plan.tolerance is None else 0 * planned + plan.tolerance
    errors = _accumulate(plan, layers, deviations, tops)
    rows = [
        {
            "planned_height_mm": round(height, 3),
            "deviation_mm": round(deviation, 3),
            "accumulated_error_mm": round(error, 3),
            "verdict": _verdict(deviation, limit),
        }
        for height, deviation, error, limit in zip(planned, deviations, errors, limits, strict=True)
    ]
    judged, summed = np.isfinite(deviations), np.flatnonzero(np.isfinite(errors))
    mean, limit, usual = (
        values[judged].mean() if judged.any() else np.nan
        for values in (deviations, limits, planned)
    )
    error = errors[summed[-1]] if len(summed) else np.nan
    total_limit = plan.total_tolerance or _TOTAL_TOLERANCE * plan.pitch
    verdicts = {row["verdict"] for row in rows}
    verdicts |= {_verdict(mean, limit * _MEAN_TOLERANCE), _verdict(error, total_limit)}
    # An error from lower down says too little about the top.
    current = ends and len(summed) and layers[-1] - layers[summed[-1]] <= 1
    following = plan.top(layers[-1] + 1) if current else np.nan
    return rows, {
        "layer_height_mm": round(plan.pitch, 3),
        "tolerance_mm": round(limit, 3),
        "mean_deviation_mm": round(mean, 3),
        "mean_deviation_percent": round(100 * mean / usual, 2),
        "mean_tolerance_mm": round(limit * _MEAN_TOLERANCE, 3),
        "accumulated_error_mm": round(error, 3),
        "total_tolerance_mm": round(total_limit, 3),
        "planned_next_nozzle_height_mm": round(following, 3),
        "next_nozzle_height_mm": round(following + error, 3),
        "verdict": next((v for v in ("fail", "pass") if v in verdicts), "undecided"),
        "note": _note(plan, layers, np.isfinite(heights), judged),
    }


def _accumulate(
    plan: Plan, layers: list[int | None], deviations: np.ndarray, tops: np.ndarray | None
) -> np.ndarray:
    """Return (n,) how far each layer's top is above its plan.

    Without a bed, layers below the lowest measured one are taken to be as planned.
    """
    numbers = [layer for layer in layers if layer is not None]
    measured = np.flatnonzero(np.isfinite(deviations))
    errors = np.full(len(layers), np.nan)
    if not numbers or not len(measured):
        return errors
    if tops is not None:
        return tops - np.array([plan.top(layer) for layer in numbers])
    start = measured[0]
    in_step = np.diff(numbers[start:], prepend=numbers[start] - 1) == 1
    errors[start:] = np.cumsum(np.where(in_step, deviations[start:], np.nan))
    return errors


def _verdict(value: float, limit: float) -> str | None:
    return None if np.isnan(value) else "pass" if abs(value) <= limit else "fail"


def _note(
    plan: Plan, layers: list[int | None], measured: np.ndarray, judged: np.ndarray
) -> str | None:
    if not measured.any():
        return "No layer was measured, so none was compared with the plan."
    if layers[0] is None:
        missing = "layer numbers or accumulated error" if judged.any() else "deviations"
        return f"No bed was found under the layers, so there are no {missing}; give --first-layer."
    if (measured & ~judged).any():
        return f"The plan ends at layer {len(plan.tops)}, and the print goes higher."
    return None
