"""Finding every profile in a section's points, once a model has said which are steel.

Points are (n, 2) metres from the middle of the image.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ...geometry.sections import turn
from ...geometry.slabs import to_pixels
from .evidence import on_outline
from .faces import Faces, raster, template
from .pose import Fit
from .profiles import even_sample, lead, nearest_in_size, rank
from .sighting import within
from .views import BINS

_CELL = 0.005
_FAINTEST = 0.25
_PEAKS, _MOST_TRIES = 4, 8
Match = tuple[float, Faces, np.ndarray]  # A score, and an outline with its (2,) middle.


def find_profiles(
    xy: np.ndarray, member: np.ndarray, choices: Sequence[Faces]
) -> Iterator[tuple[Fit, float]]:
    """Yield each profile's fit and confidence. `member` is the model's (s, s) map of `WINDOW`."""
    member = cv2.dilate(member, np.ones((3, 3), np.uint8))
    steel = _look_up(member, xy)
    matches, free = _match(xy, steel, choices), np.ones(len(xy), bool)
    for _ in range(_MOST_TRIES):
        if not matches:
            return
        _, faces, middle = matches[0]
        matches = [match for match in matches if _overlap(match, faces.size, middle) < 0.3]
        if not (ranked := _rank_near(xy[free], steel[free], choices, faces.size, middle)):
            continue
        fit = ranked[0][1]
        local = fit.straighten(xy, np.zeros(len(xy)))
        inside = free & within(local, fit.faces.size / 2 + 0.008)
        on = inside & on_outline(fit, local)
        if _is_whole(fit, local[on], inside.sum()) and (belief := _belief(fit, member)) > 0.5:
            yield fit, float(belief / (1 + np.exp(-lead(ranked))))
            free &= ~inside
            size, place = fit.faces.size, fit.pose[:2, 0]
            matches = [match for match in matches if _overlap(match, size, place) < 0.05]


def _look_up(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    columns, rows = to_pixels(xy, len(image)).astype(int).clip(0, len(image) - 1).T
    return image[rows, columns]


def _belief(fit: Fit, member: np.ndarray) -> float:
    """Return how much of an outline the model takes for steel. It draws what is unseen too."""
    faces, places = fit.faces, np.linspace(-0.45, 0.45, 10)[:, None, None]
    spots = faces.middles + places * faces.tangents * faces.lengths[:, None]
    beliefs = _look_up(member, turn(spots.reshape(-1, 2), fit.pose[2, 0]) + fit.pose[:2, 0])
    return float(np.average(beliefs.reshape(len(places), -1).mean(axis=0), weights=faces.lengths))


def _rank_near(
    xy: np.ndarray,
    steel: np.ndarray,
    choices: Sequence[Faces],
    size: np.ndarray,
    middle: np.ndarray,
) -> list[tuple[float, Fit]]:
    """Rank the profiles round a rough box, after turning its points square to the image."""
    if (core := (steel > _FAINTEST) & within(xy - middle, size / 2 + 0.02)).sum() < 30:
        return []
    roll = _roll(xy[core])
    xy = turn(xy - middle, -roll)
    around = within(xy, size / 2 + 0.1)
    matches = _match(xy[around], steel[around], choices)
    if not (matches := [match for match in matches if _overlap(match, size, np.zeros(2)) > 0.1]):
        return []
    _, faces, place = matches[0]
    tried = dict.fromkeys(match[1] for match in matches if _overlap(match, faces.size, place) > 0.4)
    own = xy[(steel > _FAINTEST / 5) & within(xy - place, faces.size / 2 + 0.035)] - place
    lying = [other for other in choices if other.quarters == faces.quarters]
    own = even_sample(own, np.zeros(len(own), int))
    ranked = rank(own, list(tried)[:4], 0.04, nearest_in_size(faces.size, lying, 8))
    for _, fit in ranked:
        fit.pose[:, 0] = *(turn(fit.pose[:2, 0] + place, roll) + middle), fit.pose[2, 0] + roll
    return ranked


def _roll(xy: np.ndarray) -> float:
    """Return the small angle at which the points line up best in rows and columns."""

    def sharpness(angle: float) -> float:
        cells = ((turn(xy, -angle) + 1) / 0.003).astype(int)
        rows = (np.convolve(np.bincount(axis), (1, 2, 1)) for axis in cells.T)
        return sum(float(row @ row) for row in rows)

    return max(np.linspace(-0.09, 0.09, 19).tolist(), key=sharpness)


def _match(xy: np.ndarray, steel: np.ndarray, choices: Sequence[Faces]) -> list[Match]:
    """Return where outlines cover most steel for their length, best first."""
    if (steel > _FAINTEST).sum() < 30:
        return []
    sure = xy[steel > _FAINTEST]
    low, high = sure.min(axis=0) - 0.04, sure.max(axis=0) + 0.04
    centre, half = (low + high) / 2, np.ceil((high - low) / 2 / _CELL).astype(int)
    image = np.minimum(raster(sure - centre, half.max(), _CELL), 1)
    spare = half.max() - half
    image = image[spare[1] : len(image) - spare[1], spare[0] : len(image) - spare[0]]
    matches = []
    for faces in choices:
        kernel = template(faces, _CELL)
        if (np.array(kernel.shape) > image.shape).any():
            continue
        scores = cv2.matchTemplate(image, kernel, cv2.TM_CCORR)
        for _ in range(_PEAKS):
            _, score, _, at = cv2.minMaxLoc(scores)
            if score < 0.07 * kernel.sum():
                break
            cv2.circle(scores, at, int(faces.size.min() / 2 / _CELL), (0,), -1)
            middle = centre + (np.array(at) + np.array(kernel.shape[::-1]) // 2 - half) * _CELL
            matches.append((score**2 / kernel.sum(), faces, middle))
    return sorted(matches, key=lambda match: -match[0])


def _overlap(match: Match, size: np.ndarray, middle: np.ndarray) -> float:
    """Return the intersection over union of two outlines' boxes."""
    _, faces, place = match
    reach = (faces.size + size) / 2 - np.abs(place - middle)
    shared = np.minimum(reach, np.minimum(faces.size, size)).clip(0).prod()
    return shared / (faces.size.prod() + size.prod() - shared)


def _is_whole(fit: Fit, on: np.ndarray, count: int) -> bool:
    """Tell whether the points on an outline, of `count` in its box, show a profile and no haze.

    They must reach both flanges, as those of no wall or corner do.
    """
    faces = fit.faces
    across, along = on.T[::-1] if faces.quarters % 2 else on.T
    width, depth = faces.section.size
    on_flange = (np.abs(across) > 0.15 * width) & (np.abs(along) > 0.3 * depth)
    if min((on_flange & (side * along > 0)).sum() for side in (1, -1)) < 3:
        return False
    assert fit.bins is not None
    spans = np.repeat(faces.lengths / BINS, BINS)
    density = fit.bins.ravel() / spans
    lit = spans[density > max(0.1 * np.percentile(density, 85), 25)].sum() / spans.sum()
    band = faces.lengths.sum() * 0.7 * (0.004 + 5 * fit.noise) / (faces.size + 0.016).prod()
    stands_out = len(on) * max(1 - band, 0.1) > 1.6 * (count - len(on)) * band
    return lit > 0.3 and stands_out and fit.is_within_rolling and np.ptp(across) > 0.7 * width
