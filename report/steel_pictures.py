"""The plan, centre lines and section overlays of the steel report."""

from collections.abc import Sequence

import cv2
import numpy as np
from markupsafe import Markup, escape

from ..formats.results import Json
from ..geometry.members import Design, Member
from ..geometry.sections import turn
from ..geometry.slabs import to_pixels
from ..infer.steel.pose import Fit
from .charts import Series, chart
from .steel_colours import VERDICT_COLOURS

X_COLOUR, Y_COLOUR = "#2563eb", "#ea580c"
_PLAN_SIZE, _MARGIN = np.array([1060, 680]), 50
_MOST_LABELS = 80
_OVERLAY = 176  # Pixels.


def plan(design: Design, records: Sequence[Json]) -> Markup:
    """Return an SVG plan whose members link to their details. The worst are drawn on top."""
    low, high = design.ends.min(axis=0)[:2], design.ends.max(axis=0)[:2]
    scale = ((_PLAN_SIZE - 2 * _MARGIN) / np.maximum(high - low, 2)).min()
    width, height = (high - low) * scale + 2 * _MARGIN

    def place(point: np.ndarray) -> list[float]:
        return ((point[:2] - (low[0], high[1])) * (scale, -scale) + _MARGIN).round(1).tolist()

    svg = [
        f'<svg class="plan" viewBox="0 0 {width:.0f} {height:.0f}" width="{width:.0f}" role="img">'
    ]
    for line in (line for grid in design.grids for lines in grid for line in lines):
        first, last = np.array([place(end) for end in line.ends])
        step = (last - first) / np.linalg.norm(last - first)
        ends = [tuple(np.rint(first + side * 1e5 * step).astype(int).tolist()) for side in (-1, 1)]
        crosses, (x0, y0), (x1, y1) = cv2.clipLine(
            (14, 14, int(width) - 28, int(height) - 28), *ends
        )
        if crosses:
            svg.append(f'<path class="grid" d="M{x0} {y0}L{x1} {y1}"/>')
            svg.append(f'<text class="axis" x="{x0}" y="{y0 + 5}">{escape(line.label)}</text>')
    order = list(VERDICT_COLOURS)
    for record in sorted(
        records, key=lambda r: (r["role"] == "column", -order.index(r["verdict"]))
    ):
        member, colour = design.members[record["id"] - 1], VERDICT_COLOURS[record["verdict"]]
        (x0, y0), (x1, y1) = place(member.start), place(member.end)
        svg.append(f'<a href="#m{record["id"]}">')
        svg.append(f"<title>{escape(title(record))}: {record['verdict']}</title>")
        svg.append(f'<path class="{member.role}" stroke="{colour}" d="M{x0} {y0}L{x1} {y1}"/>')
        x, y = (x0 + x1) / 2 + 6, (y0 + y1) / 2 - 6
        if member.role == "column":
            svg.append(f'<circle cx="{x0}" cy="{y0}" r="7" fill="{colour}"/>')
            x, y = x0 + 8, y0 - 8
        if len(records) <= _MOST_LABELS:
            svg.append(f'<text x="{x:.1f}" y="{y:.1f}">{escape(record["mark"][:12])}</text>')
        svg.append("</a>")
    return Markup("".join(svg) + "</svg>")


def title(record: Json) -> str:
    """Return a member's name on site: its mark, and where it stands."""
    if record["grid"]:
        return f"{record['mark']} at {record['grid']}"
    x, y, _ = np.mean(record["design_line"], axis=0)
    return f"{record['mark']} at x {x:.1f}, y {y:.1f}"


def centre_line(member: Member, fit: Fit) -> Markup:
    """Return a chart of the offsets from the design axis: the fitted line, and each slab's own."""
    assert fit.centres is not None
    steps = np.linspace(0, 1, 41)
    offsets, series = fit.at(steps), []
    for axis, (name, colour) in enumerate((("x", X_COLOUR), ("y", Y_COLOUR))):
        series.append(Series(steps * member.length, 1000 * offsets[:, axis], colour, name))
        series.append(
            Series(
                fit.centres[:, 0] * member.length,
                1000 * fit.centres[:, 1 + axis],
                colour,
                name,
                "dots",
            )
        )
    origin = "base" if member.role == "column" else "start"
    return chart(series, f"From the {origin} (m)", "Offset (mm)", (480, 200), y_span=10)


def overlay(member: Member, fit: Fit | None, along: float, xy: np.ndarray) -> np.ndarray:
    """Return a slab's (n, 2) points in black, the design outline in grey and the fit in blue."""
    rings = [(member.section.rings[0], (175, 175, 175))]
    if fit:
        x, y, roll = fit.at(np.array([along]))[0]
        rings.append((turn(fit.faces.ring, roll) + np.array([x, y]), (37, 120, 255)))
    window = 2 * max(np.abs(ring).max() for ring, _ in rings) + (0.06 if fit else 0.25)
    image = np.full((_OVERLAY, _OVERLAY, 3), 255, np.uint8)
    for ring, colour in rings:
        corners = np.rint((to_pixels(ring, _OVERLAY, window) - 0.5) * 16).astype(np.int32)
        cv2.polylines(image, [corners], True, colour, 1, cv2.LINE_AA, 4)
    at = np.floor(to_pixels(xy, _OVERLAY, window)).astype(int)
    at = at[((at >= 0) & (at < _OVERLAY)).all(axis=1)]
    image[at[:, 1], at[:, 0]] //= 5
    return image
