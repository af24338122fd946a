"""Measuring one member: is it there, which profile is it, and where does it run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.sections import Section, profiles_of, same_shape, standard_of
from .faces import Faces
from .fit import Fit, Line, Slabs, refine
from .locate import locate
from .profiles import even_sample, in_every_turn, nearest_in_size, rank, shortlist
from .section_model import SectionModel

REACH = 0.16  # Metres from its design axis within which a member is looked for.
_LEAST_POINTS = 40
_ENVELOPE = 0.02  # Round the outline, for the points that enter the fit.
# Natural logarithms of the odds that it takes to name a profile, and to overrule the design.
_TO_NAME, _TO_OVERRULE = 2.0, 6.0


@dataclass(frozen=True)
class Measurement:
    """A member that was found. `profile` is None when the points do not settle it.

    as_designed: False when the points speak clearly against the design's profile.
    coverage: the share of its length that was seen.
    """

    fit: Fit
    profile: str | None
    as_designed: bool
    coverage: float

    @property
    def turned(self) -> bool:
        return self.fit.faces.quarters != 0


@dataclass(frozen=True)
class Sighting:
    """The points round one member, in random order.

    xy: (n, 2) metres in the design section's axes. along: (n,) fractions of the length.
    window: half the side of the square in which its section is looked for.
    """

    xy: np.ndarray
    along: np.ndarray
    line: Line
    length: float
    window: float

    @property
    def slab_count(self) -> int:
        return int(np.clip(self.length / 0.15, 4, 30))

    def slabs(self, fit: Fit, most: int) -> Slabs | None:
        """Return the points in the box round a fit."""
        half = fit.faces.size / 2 + _ENVELOPE
        near = _within(fit.straighten(self.xy, self.along), half)
        if near.sum() < _LEAST_POINTS:
            return None
        return Slabs.of(self.xy[near], self.along[near], self.slab_count, most, 4 * half.prod())

    def follow(self, choices: Sequence[Faces]) -> Fit | None:
        """Return a first fit of whichever of the outlines matches best."""
        xy, along, length = self.xy[:12_000], self.along[:12_000], self.length
        located = [locate(xy, along, faces, self.line, length, REACH) for faces in choices]
        fit = max(located, key=lambda entry: entry[1])[0]
        slabs = self.slabs(fit, 60)
        return slabs and refine(fit, slabs, [0.006, 0.004, 0.003, 0.002, 0])

    def stacked(self, fit: Fit) -> np.ndarray:
        """Return an even sample of all slabs, laid over each other along the fitted line."""
        xy, along = fit.straighten(self.xy[:12_000], self.along[:12_000]), self.along[:12_000]
        near = _within(xy, np.full(2, self.window))
        return even_sample(xy[near], (along[near] * 12).astype(int))


def measure(
    sighting: Sighting, section: Section, others: Sequence[Section], model: SectionModel | None
) -> Measurement | None:
    """Return what stands at a member's place, or None if no profile does.

    others: the design's sections that are not in the table, which it may have been taken for.
    """
    if len(sighting.xy) < _LEAST_POINTS:
        return None
    designed = in_every_turn([section])
    listed = profiles_of(standard_of(section.series) or standard_of("IPE") * section.is_i)
    rivals = [rival for rival in listed or others if not _alike(rival, section)]
    choices = in_every_turn(rivals)
    fit, ranked = sighting.follow(designed[:1]), []
    if fit is None or not accounts_for(fit, sighting.stacked(fit)):
        fit = sighting.follow(designed) if len(designed) > 1 else fit
    for _ in range(3):
        if fit is None:
            return None
        xy = sighting.stacked(fit)
        if len(xy) < _LEAST_POINTS / 2:
            return None
        ranked, is_settled = _rank_profiles(fit, xy, designed, choices, model)
        best = _choose(ranked, section)
        if is_settled or best.faces is fit.faces:
            x, y, roll = best.pose[:, 0]
            moved = fit.shifted(np.array([x, y]), roll)
            counts = best.counts.repeat(sighting.slab_count, axis=0) / sighting.slab_count  # pyright: ignore
            fit = Fit(best.faces, fit.line, moved.pose, best.growth, best.noise, counts)
            break
        fit = sighting.follow([best.faces])  # The line was traced with the wrong outline.
    slabs = fit and sighting.slabs(fit, 200)
    if fit is None or slabs is None:
        return None
    fit = refine(fit, slabs, [0] * 6, errors=True)
    coverage = _coverage(fit, slabs, sighting)
    return Measurement(fit, *_name(ranked, fit, section), coverage) if coverage else None


def _within(xy: np.ndarray, half: np.ndarray) -> np.ndarray:
    return (np.abs(xy[:, 0]) < half[0]) & (np.abs(xy[:, 1]) < half[1])


def _alike(rival: Section, section: Section) -> bool:
    """Tell whether two sections look the same from outside."""
    if rival.dimensions and section.dimensions:
        return rival.name == section.name or same_shape(rival, section)
    return rival.name == section.name or bool(np.abs(rival.size - section.size).max() < 0.004)


def _on_outline(fit: Fit, xy: np.ndarray) -> np.ndarray:
    return fit.faces.distance(xy) < 0.002 + 2.5 * fit.noise


def accounts_for(fit: Fit, xy: np.ndarray, share: float = 0.85) -> bool:
    """Tell whether the stacked points lie on the fitted outline, and reach its four sides."""
    on = _on_outline(fit, xy)
    if on.sum() < max(share * len(xy), 10):
        return False
    return bool(
        (
            np.ptp(np.percentile(xy[on], (1, 99), axis=0), axis=0) > 0.9 * fit.faces.size - 0.005
        ).all()
    )


def _rank_profiles(
    fit: Fit,
    xy: np.ndarray,
    designed: list[Faces],
    choices: list[Faces],
    model: SectionModel | None,
) -> tuple[list[tuple[float, Fit]], bool]:
    """Rank the likely profiles, and tell whether the fitted one already accounts for the points."""
    lying = [faces for faces in choices if faces.quarters % 2 == fit.faces.quarters % 2]
    near = nearest_in_size(fit.faces.size, lying, 4) if lying else []
    near = [faces for faces in near if np.abs(faces.size - fit.faces.size).max() < 0.025]
    if accounts_for(fit, xy):
        return rank(xy, [fit.faces, designed[0], *near], 0.02), True
    proposal = (
        model and designed[0].section.dimensions and model.propose_central(xy, np.abs(xy).max())
    )
    if proposal and (kept := proposal.covers(xy, 2) | _on_outline(fit, xy)).sum() > _LEAST_POINTS:
        xy = xy[kept]
        near += proposal.choose(choices, 4)
    return rank(xy, [fit.faces, *designed, *near, *shortlist(xy, choices, 4, 0.1)], 0.1), False


def _choose(ranked: list[tuple[float, Fit]], section: Section) -> Fit:
    """Return the best fit, giving the design the benefit of the doubt."""

    def odds(entry: tuple[float, Fit]) -> float:
        faces = entry[1].faces
        return entry[0] + _TO_OVERRULE * ((faces.section is section) + (faces.quarters == 0))

    return max(ranked, key=odds)[1]


def _name(ranked: list[tuple[float, Fit]], fit: Fit, section: Section) -> tuple[str | None, bool]:
    """Return the profile if it is settled, and whether it may be the design's."""
    found = fit.faces.section
    own = max(score for score, other in ranked if other.faces.section is found)
    rest = max(
        (score for score, other in ranked if not _alike(other.faces.section, found)),
        default=-np.inf,
    )
    if not fit.is_within_rolling:  # A size that is not on the list.
        return None, False
    is_settled = own - rest > (-_TO_NAME if found is section else _TO_NAME)
    return found.name if is_settled else None, found is section


def _coverage(fit: Fit, slabs: Slabs, sighting: Sighting) -> float:
    """Return the share of the length that shows the outline; 0 if clutter would explain it too."""
    assert fit.counts is not None
    counts, totals = fit.counts.sum(axis=1), slabs.used.sum(axis=1)
    shown = (counts >= 3) & (counts > 0.5 * totals)
    xy = sighting.stacked(fit)
    xy = xy[_within(xy, fit.faces.size / 2 + 0.04)]
    on = xy[_on_outline(fit, xy)]
    if len(on) < max(_LEAST_POINTS / 2, 0.55 * len(xy)) or fit.noise > 0.006:
        return 0.0
    thin, wide = np.sqrt(np.linalg.eigvalsh(np.cov(on.T)).clip(0))
    is_flat = thin < 0.001 + 2 * fit.noise  # As a wall is, but that runs on past the edges.
    if wide < 0.2 * fit.faces.size.min() or (is_flat and len(on) < 0.88 * len(xy)):
        return 0.0
    return float(shown.mean())
