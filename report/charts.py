"""Small SVG charts for reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup, escape

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 14, 10, 38  # Margins in pixels.


@dataclass(frozen=True)
class Series:
    """Values to draw: x and y are (n,) floats, and NaN breaks a line.

    style: "line", "dashed" or "dots".
    """

    x: np.ndarray
    y: np.ndarray
    colour: str = "#2563eb"
    name: str = ""
    style: str = "line"


def chart(
    series: Sequence[Series],
    x_label: str,
    y_label: str,
    size: tuple[int, int] = (520, 260),
    y_span: float = 0.0,
    whole_x: bool = False,
) -> Markup:
    """Return an SVG chart whose y axis covers at least `y_span`, so that noise stays small."""
    width, height = size
    x_ticks = _ticks([s.x for s in series], 0.0, least_step=float(whole_x))
    y_ticks = _ticks([s.y for s in series], y_span)

    def across(x: np.ndarray) -> np.ndarray:
        return np.interp(x, x_ticks[[0, -1]], (_LEFT, width - _RIGHT))

    def down(y: np.ndarray) -> np.ndarray:
        return np.interp(y, y_ticks[[0, -1]], (height - _BOTTOM, _TOP))

    svg = [f'<svg class="chart" viewBox="0 0 {width} {height}" width="{width}" role="img">']
    for tick, y in zip(y_ticks, down(y_ticks), strict=True):
        svg.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{width - _RIGHT}"/>')
        svg.append(f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick:g}</text>')
    for tick, x in zip(x_ticks, across(x_ticks), strict=True):
        svg.append(f'<text x="{x:.1f}" y="{height - _BOTTOM + 15}">{tick:g}</text>')
    svg.append(f'<text x="{(_LEFT + width) / 2}" y="{height - 4}">{escape(x_label)}</text>')
    turn = f"translate(12 {(height - _BOTTOM) / 2}) rotate(-90)"
    svg.append(f'<text transform="{turn}">{escape(y_label)}</text>')
    for s in series:
        path = _path(across(s.x), down(s.y), s.style == "dots")
        svg.append(
            f'<path class="{escape(s.style)}" stroke="{escape(s.colour)}" d="{path}">'
            f"<title>{escape(s.name)}</title></path>"
        )
    return Markup("".join(svg) + "</svg>")


def _path(x: np.ndarray, y: np.ndarray, dots: bool) -> str:
    steps, drawing = [], False
    for a, b in zip(x.tolist(), y.tolist(), strict=True):
        known = math.isfinite(a + b)
        if known:
            steps.append(f"L{a:.1f} {b:.1f}" if drawing and not dots else f"M{a:.1f} {b:.1f}h0")
        drawing = known
    return "".join(steps)


def _ticks(arrays: Sequence[np.ndarray], least_span: float, least_step: float = 0.0) -> np.ndarray:
    """Return about six round values that enclose the data."""
    values = np.concatenate([np.empty(0), *arrays])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    middle, span = (low + high) / 2, max(high - low, least_span) or 1.0
    decade = 10 ** math.floor(math.log10(span / 6))
    step = max(next(decade * k for k in (1, 2, 5, 10) if decade * k >= span / 6), least_step)
    first, last = math.floor((middle - span / 2) / step), math.ceil((middle + span / 2) / step)
    return np.arange(first, last + 1) * step + 0.0
