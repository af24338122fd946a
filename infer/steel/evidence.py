"""Whether stacked points bear a fitted outline out. Points are (n, 2) metres in its own axes."""

import numpy as np

from .pose import Fit


def on_outline(fit: Fit, xy: np.ndarray) -> np.ndarray:
    return fit.faces.distance(xy) < 0.002 + 2.5 * fit.noise


def accounts_for(fit: Fit, xy: np.ndarray, share: float = 0.85, span: float = 0.9) -> bool:
    """Tell whether a `share` of the points lie on the outline, over a `span` of both its sides."""
    on = on_outline(fit, xy)
    if on.sum() < max(share * len(xy), 10):
        return False
    extent = np.ptp(np.percentile(xy[on], (1, 99), axis=0), axis=0)
    return bool((extent > span * fit.faces.size - 0.005).all())


def overrun(fit: Fit, xy: np.ndarray) -> float:
    """Return the share of the points on flat faces that the outline does not have."""
    off = xy[fit.faces.distance(xy) > 0.004 + 3 * fit.noise]
    band = np.repeat([-0.5, 1, -0.5], 10)  # In mm. Trails are broad, and cancel out.
    rows = (np.bincount(((axis + 2) * 1000).astype(int), minlength=1) for axis in off.T)
    return sum(float(np.convolve(row, band).max()) for row in rows) / len(xy)


def suffices(fit: Fit, xy: np.ndarray) -> bool:
    """Tell whether the outline leaves no more over than mixed pixels and other stray points."""
    return accounts_for(fit, xy, 0.65) and overrun(fit, xy) < 0.04


def shows_inside(fit: Fit, xy: np.ndarray) -> bool:
    """Tell whether the web and the inside of a flange were seen, which no flat surface mimics."""
    faces, counts = fit.faces, fit.counts.sum(axis=0)
    wide = faces.is_flat & ~faces.is_narrow
    web, under = np.abs(faces.reaches) < 0.015, faces.reaches < -0.015
    fewest = min(counts @ (wide & web), counts @ (wide & under))
    return fewest > max(0.01 * counts.sum(), 20) and accounts_for(fit, xy, 0.45)


def may_be_clutter(fit: Fit, xy: np.ndarray) -> bool:
    """Tell whether a heap or a wall would give the points too."""
    on = xy[on_outline(fit, xy)]
    if len(on) < max(20, 0.55 * len(xy)) or fit.noise > 0.006:
        return True
    thin, wide = np.sqrt(np.linalg.eigvalsh(np.cov(on.T)).clip(0))
    is_flat = thin < 0.001 + 2 * fit.noise  # As a wall is, but that runs on past the edges.
    return wide < 0.2 * fit.faces.size.min() or (is_flat and len(on) < 0.88 * len(xy))


def may_be_casing(fit: Fit, xy: np.ndarray, is_in_place: bool) -> bool:
    """Tell whether boards or sheets round the member would give the points too.

    Some outline always fits their corner, but they run on straight where it ends.
    """
    if not is_in_place:
        return overrun(fit, xy) > 0.025 or not accounts_for(fit, xy)
    on_web = fit.counts[:, np.abs(fit.faces.reaches) < 0.015].sum()
    return overrun(fit, xy) > 0.11 and on_web < 0.1 * fit.counts.sum()
