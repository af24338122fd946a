"""The air-void figures of EN 480-11 and ASTM C457, from the counts of a traverse."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from ...formats.results import Json
from .traverse import Tally, traverse, void_areas

SIZE_EDGES_UM = (0, 20, 40, 60, 100, 150, 200, 250, 300, 400, 500, 1000, 2000, 4000)
REQUIRED_TRAVERSE_MM = 2400.0
LINE_SPACING_MM = 6.0  # Lines a pixel apart meet the same voids, and add no length worth counting.
_MICRO_UM = 300
_BRANCH = 4.342  # The ratio of paste to air at which Powers' two formulae meet.
_LEAST_IMAGES = 5  # From so many on, images and not their blocks are the samples.
_LEAST_RESOLVED_PX = 4
_CUT_OFF_WIDTH = 0.04  # Of a diameter: chords this near to it tell how many voids are larger.


@dataclass(frozen=True)
class Conditions:
    """What is known besides the masks.

    has_air: false for a model that was never taught air, whose paste then includes the voids.
    one_model: whether all were classed alike, so that an image without grains truly has none.
    """

    um_per_px: float | None = None
    paste_percent: float | None = None
    has_air: bool = True
    one_model: bool = False


@dataclass(frozen=True)
class Counts:
    """One image's traverse, and the number of its voids in each class of diameter."""

    tally: Tally
    voids: np.ndarray


def count_section(labels: np.ndarray, um_per_px: float | None) -> Counts:
    """Count (h, w) uint8 classes."""
    if um_per_px is None:
        return Counts(traverse(labels, 1), np.zeros(len(SIZE_EDGES_UM), int))
    diameters = np.sqrt(void_areas(labels) * (4 / np.pi)) * um_per_px
    voids = np.bincount(np.digitize(diameters, SIZE_EDGES_UM[1:]), minlength=len(SIZE_EDGES_UM))
    longest = int(SIZE_EDGES_UM[-1] * (1 + _CUT_OFF_WIDTH) / um_per_px) + 3
    return Counts(traverse(labels, longest), voids)


def air_void_figures(sections: Sequence[Counts], conditions: Conditions) -> Json:
    """Return the figures of one image, or of several pooled. What cannot be known is None."""
    tallies = [section.tally for section in sections if len(section.tally.pixels)]
    # A mask without aggregate calls all solid paste, and would spoil the pool's paste too.
    has_aggregate = (any if conditions.one_model else all)(t.pixels[:, 1].any() for t in tallies)
    if len(tallies) >= _LEAST_IMAGES:
        tallies = [tally.merged() for tally in tallies]
    units = Tally.joined(tallies or [sections[0].tally])
    whole = units.merged()
    # The jackknife: the first row is of everything, and each other leaves out one unit.
    pairs = zip(whole.arrays(), units.arrays(), strict=True)
    trials = Tally(*(np.vstack([total, total - own]) for total, own in pairs))
    with np.errstate(divide="ignore", invalid="ignore"):
        estimates = _estimates(trials, conditions, has_aggregate)
        uncertainty = {name: _half_width(values[1:]) for name, values in estimates.items()}
        sizes = _sizes(whole, np.sum([s.voids for s in sections], axis=0), conditions)
    figures = {name: _rounded(values[0]) for name, values in estimates.items()}
    given = conditions.paste_percent is not None
    source = "given" if given else None if figures["paste_percent"] is None else "measured"
    if given:
        uncertainty["paste_percent"] = None
    extent = _extent(int(whole.pixels.sum()), conditions.um_per_px)
    return figures | {"paste_source": source, "uncertainty": uncertainty} | extent | sizes


def _estimates(tally: Tally, conditions: Conditions, has_aggregate: bool) -> dict[str, np.ndarray]:
    """Return each figure for each row of counts."""
    pixels = tally.pixels.sum(axis=1)
    unknown = np.full(len(pixels), np.nan)
    paste, aggregate, air = 100 * tally.pixels.T / pixels
    air = air if conditions.has_air else unknown
    measured = paste if has_aggregate and conditions.has_air else unknown
    given = conditions.paste_percent
    paste = measured if given is None else np.full(len(pixels), given)
    frequency = micro = unknown
    if conditions.um_per_px and conditions.has_air:
        chords = tally.whole.sum(axis=1) + tally.cut.sum(axis=1) / 2
        frequency = chords / (2 * pixels * conditions.um_per_px / 1000)  # Rows and columns.
        micro = _air_up_to(_MICRO_UM / conditions.um_per_px, tally)
    surface, ratio = 400 * frequency / air, paste / air
    spacing = np.where(
        ratio <= _BRANCH, paste / (400 * frequency), 3 / surface * (1.4 * np.cbrt(1 + ratio) - 1)
    )
    return {
        "air_percent": air,
        "aggregate_percent": aggregate if has_aggregate else unknown,
        "paste_percent": paste,
        "measured_paste_percent": measured,
        "paste_air_ratio": ratio,
        "void_frequency_per_mm": frequency,
        "mean_chord_mm": 4 / surface,
        "specific_surface_per_mm": surface,
        "spacing_factor_mm": spacing,
        "micro_air_percent": micro,
    }


def _chord_counts(tally: Tally) -> np.ndarray:
    """Return (n, longest + 1) chords by length, each cut one shared among those longer than it.

    This is Kaplan and Meier's estimate. Without it a large void at the edge would be micro air.
    """
    weights = tally.whole + tally.cut / 2
    from_here = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
    hazard = tally.whole / np.maximum(from_here - tally.cut / 2, 1)
    hazard[:, -1] = 1
    surviving = np.cumprod(1 - hazard, axis=1)
    return from_here[:, :1] * -np.diff(surviving, axis=1, prepend=1)


def _air_up_to(diameter: float, tally: Tally) -> np.ndarray:
    """Return the percent of the volume in spheres up to `diameter` px, by Lord and Willis.

    Larger spheres give short chords too: in proportion to the length, so the number of chords
    at the diameter itself tells how many to take away.
    """
    if diameter < _LEAST_RESOLVED_PX:
        return np.full(len(tally.pixels), np.nan)
    chords = _chord_counts(tally)[:, 1:]
    length = np.arange(1.0, chords.shape[1] + 1)
    air = (chords * length).cumsum(axis=1) - chords / length * np.cumsum(length**2)
    # Column k now has the spheres below k px, and half of those of just that size.
    near = (1 - np.abs(length - diameter) / max(_CUT_OFF_WIDTH * diameter, 1)).clip(0)
    in_small = (air @ near / near.sum() / 2).clip(0, tally.pixels[:, 2])
    return 100 * in_small / tally.pixels.sum(axis=1)


def _sizes(whole: Tally, voids: np.ndarray, conditions: Conditions) -> Json:
    """Return, for each class of size, the chords, the voids as cut, and the air up to its end."""
    if not (scale := conditions.um_per_px) or not conditions.has_air:
        return {"voids": None, "sizes": None}
    chords = _chord_counts(whole)[0]
    # A chord of k px stands for those from half a pixel less to half a pixel more.
    ends = np.array([*SIZE_EDGES_UM, np.inf]) / scale
    below = np.interp(ends, np.arange(len(chords)) + 0.5, chords.cumsum())
    shares = 100 * np.diff(below) / chords.sum()
    total = 100 * whole.pixels[0, 2] / whole.pixels.sum()
    air = [*(_air_up_to(end, whole)[0] for end in ends[1:-1]), total]
    rows = zip(pairwise([*SIZE_EDGES_UM, None]), shares, voids.tolist(), air, strict=True)
    sizes = [
        {
            "from_um": low,
            "to_um": high,
            "chords_percent": _rounded(share),
            "voids": count,
            "cumulative_air_percent": _rounded(cumulative),
        }
        for (low, high), share, count, cumulative in rows
    ]
    return {"voids": int(voids.sum()), "sizes": sizes}


def _extent(pixels: int, um_per_px: float | None) -> Json:
    area = None if um_per_px is None else pixels * (um_per_px / 1000) ** 2
    length = None if area is None else _rounded(area / LINE_SPACING_MM)
    return {
        "specimen_px": pixels,
        "area_mm2": None if area is None else _rounded(area),
        "traverse_mm": length,
        "traverse_long_enough": None if length is None else length >= REQUIRED_TRAVERSE_MM,
    }


def _half_width(left_out: np.ndarray) -> float | None:
    """Return half the 95 % interval, from the estimates that each leave out one unit."""
    count = len(left_out)
    if count < 3:
        return None
    return _rounded(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * left_out.var()), 3)


def _rounded(value: float, digits: int = 5) -> float | None:
    return float(f"{value:.{digits}g}") if np.isfinite(value) else None
