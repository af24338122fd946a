"""Which bands to believe. The model sees faint seams in many things that were never printed."""

import numpy as np

from .bands import Band, Edge, paint_labels
from .maps import Maps

# Clarity that other surfaces seldom reach: photos show all sorts of lines, and reliefs few.
CLEAR_IN_PHOTO, CLEAR_IN_RELIEF = 0.55, 0.45


def believable(bands: list[Band], maps: Maps, least_clarity: float) -> list[Band]:
    """Return the bands of those stacks in which enough layers are clear."""
    bands = [band for band in bands if _has_the_shape(band, maps)]
    if not bands:
        return []
    stack, lengths = _stacks(bands, maps), np.array([len(band.x) for band in bands])
    bounded = np.array([(band.edges != Edge.FRAME).mean() * len(band.x) for band in bands])
    clear = np.array([clarity(band, maps) for band in bands])
    evidence, size = (np.bincount(stack, w * bounded) for w in (clear > least_clarity, 1))
    least = max(min(3 * maps.pitch, 0.8 * maps.body.shape[1]), 0.04 * evidence.max())
    printed = (evidence >= least) & (evidence > 0.3 * size)
    kept = printed[stack] & (lengths >= 0.04 * lengths.max())
    return [band for band, keep in zip(bands, kept, strict=True) if keep]


def clarity(band: Band, maps: Maps) -> float:
    """Return from 0 to 1 how surely the band is body, between edges that were seen."""
    seams = np.array([band.sample(maps.seam, share) for share in (0, 1)])[band.edges != Edge.FRAME]
    body = band.sample(maps.body, 0.5).mean()
    return float(body * seams.mean()) if len(seams) else 0.0


def _has_the_shape(band: Band, maps: Maps) -> bool:
    """Tell filaments from slivers, and from patches of bare concrete."""
    seen = (band.edges <= Edge.FREE).any(axis=0)
    framed = (band.edges == Edge.FRAME).any(axis=0).mean() > 0.5
    thickness = np.median(band.thickness) / maps.pitch
    length = max(seen[run].sum() for run in band.runs()) / min(maps.pitch, maps.body.shape[1] / 3)
    if framed:
        return bool(length > 0.5 and thickness < 2.5)
    return bool(
        length > (1.5 if thickness > 0.6 else 2.9) and seen.mean() > 0.3 and 0.25 < thickness < 4
    )


def _stacks(bands: list[Band], maps: Maps) -> np.ndarray:
    """Return (n,) a number that bands share if they lie on one another."""
    height, width = maps.body.shape
    labels = paint_labels(bands, (6, 1), (height, width // 6 + 1)).astype(np.int64)
    above, below = labels[:-2], labels[2:]
    touching = (above != below) & (above > 0) & (below > 0)
    stack = np.arange(len(bands) + 1)
    for pair in np.unique(above[touching] << 16 | below[touching]).tolist():
        stack[stack == stack[pair >> 16]] = stack[pair & 0xFFFF]
    return stack[1:]
