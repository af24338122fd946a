"""Measuring one member: is it there, which profile is it, and where does it run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...geometry.sections import Section, profiles_of, same_shape, standard_of
from .assignment import Slabs
from .evidence import may_be_casing, may_be_clutter, on_outline, shows_inside, suffices
from .faces import Faces, faces_of
from .fit import refine
from .pose import Fit
from .profiles import in_every_turn, nearest_in_size, rank, shortlist
from .section_model import SectionModel
from .sighting import LEAST_POINTS, Sighting, within

_BLURS_A_STACK = 0.001  # Metres by which a line's shape may be off when its slabs are stacked.
_IN_PLACE = 0.05
_LEAST_ON_OUTLINE = 120  # Points.
_WORST_END = 0.005  # Standard error, beyond which a member counts as not seen.
# Natural logarithms of the odds that it takes to name a profile, and to overrule the design.
_TO_NAME, _TO_OVERRULE = 2.0, 4.0
Ranking = list[tuple[float, Fit]]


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


def measure(
    sighting: Sighting, section: Section, others: Sequence[Section], model: SectionModel | None
) -> Measurement | None:
    """Return what stands at a member's place, or None if no profile does.

    others: the design's sections that are not in the table, which it may have been taken for.
    """
    if len(sighting.xy) < _LEAST_ON_OUTLINE:
        return None
    listed = profiles_of(standard_of(section.series) or standard_of("IPE") * section.is_i)
    rivals = [r for r in listed or others if r.is_i == section.is_i and not _alike(r, section)]
    search = partial(_search, designed=in_every_turn([section]), choices=in_every_turn(rivals))
    found = search(sighting, model=None)
    if model and section.dimensions and not (found and found.profile):
        # The model may also take steel for clutter, so it sifts only what the fit cannot settle.
        sifted = search(sighting, model=model)
        found = sifted if sifted and (sifted.profile or not found) else found
    found = found or _amid_surfaces(sighting, section, rivals)
    is_simple = found and found.fit.winding < 0.001 and found.coverage > 0.85 and found.profile
    if is_simple or sighting.line.length < 2 or (not found and len(sighting.xy) < 1000):
        return found
    # A supple line also follows stray points, so it must explain clearly more.
    bent = search(replace(sighting, line=replace(sighting.line, supple=True)), model=None)
    if not (found and bent):
        return found or (bent if bent and bent.as_designed and not bent.turned else None)
    noise = min(found.fit.noise, bent.fit.noise)
    gain = sighting.closeness(bent.fit, noise) - sighting.closeness(found.fit, noise)
    return bent if gain > 0.015 else found


def _search(
    sighting: Sighting, designed: list[Faces], choices: list[Faces], model: SectionModel | None
) -> Measurement | None:
    """Trace a line, rank the profiles on the slabs stacked along it, and repeat until both rest."""
    section = designed[0].section
    fit, ranked = sighting.follow(designed[:1]), []
    if len(designed) > 1 and (fit is None or not suffices(fit, sighting.stacked(fit))):
        fit = sighting.follow(designed)
    if fit and not _is_in_place(fit) and not suffices(fit, sighting.stacked(fit)):
        # It has found one face of another profile: keep the line's shape, but not its place.
        fit = fit.shifted(-fit.at(np.array([0.5]))[0, :2])
    for attempt in range(3):
        if fit is None or len(xy := sighting.stacked(fit)) < LEAST_POINTS / 2:
            return None
        ranked = _rank_profiles(fit, xy, designed, choices, model)
        best = _choose(ranked, section)
        if attempt == 0 and best.faces is not fit.faces and not _explains(best, xy):
            fit = sighting.follow([best.faces])  # The line was traced with the wrong outline.
            continue
        first, fit = fit, sighting.retrace(fit, best)
        if fit is None or _has_settled(first, fit):
            break
    found = fit and _finish(sighting, fit, ranked, section)
    return found if found and _is_steel(found.fit, sighting.stacked(found.fit), section) else None


def _amid_surfaces(
    sighting: Sighting, section: Section, rivals: Sequence[Section]
) -> Measurement | None:
    """Look for the designed profile alone, where a deck, a wall or its plates outweigh it."""
    close = within(sighting.xy, section.size / 2 + 0.04)
    sighting = replace(sighting, xy=sighting.xy[close], along=sighting.along[close])
    faces = faces_of(section, 0)
    fit = sighting.follow([faces]) if section.is_i and close.sum() > 5 * LEAST_POINTS else None
    if fit is None or len(xy := sighting.stacked(fit)) < LEAST_POINTS:
        return None
    near = nearest_in_size(faces.size, [faces_of(rival, 0) for rival in rivals], 4)
    ranked = rank(xy, [faces], 0.02, near)
    fit = sighting.retrace(fit, next(rigid for _, rigid in ranked if rigid.faces is faces))
    found = fit and _finish(sighting, fit, ranked, section)
    is_shown = found and found.as_designed and shows_inside(found.fit, sighting.stacked(found.fit))
    return found if is_shown else None


def _finish(sighting: Sighting, fit: Fit, ranked: Ranking, section: Section) -> Measurement | None:
    """Fit to many points of every slab, with the uncertainty, and name the profile."""
    if not (slabs := sighting.slabs(fit, 200)):
        return None
    fit = refine(fit, slabs, [0] * 4, errors=True)
    if not _is_well_seen(fit, slabs):
        return None
    fit = _with_doubt(fit, ranked, next(rigid for _, rigid in ranked if rigid.faces is fit.faces))
    return Measurement(fit, *_name(ranked, fit, section), _coverage(fit, slabs))


def _with_doubt(fit: Fit, ranked: Ranking, chosen: Fit) -> Fit:
    """Return the fit with its place as uncertain as rivals that fit nearly as well make it."""
    assert fit.scatter is not None
    odds = np.exp(np.array([score - ranked[0][0] for score, _ in ranked]) / 2)
    shifts = np.array([rival.pose[:2, 0] - chosen.pose[:2, 0] for _, rival in ranked])
    scatter, places = fit.scatter.copy(), [0, fit.pose.shape[1]]
    scatter[places, places] += odds @ shifts**2 / odds.sum()
    return replace(fit, scatter=scatter)


def _is_in_place(fit: Fit) -> bool:
    return bool(np.abs(fit.at(np.array([0.5]))[0, :2]).max() < _IN_PLACE)


def _has_settled(before: Fit, after: Fit) -> bool:
    steps = np.linspace(0, 1, 21)
    change = (before.at(steps) - after.at(steps))[:, :2].std(axis=0).max()
    return after.faces is before.faces and after.is_within_rolling and change < _BLURS_A_STACK


def _alike(rival: Section, section: Section) -> bool:
    """Tell whether two sections look the same from outside."""
    if rival.dimensions and section.dimensions:
        return rival.name == section.name or same_shape(rival, section)
    return rival.name == section.name or bool(np.abs(rival.size - section.size).max() < 0.004)


def _explains(rigid: Fit, xy: np.ndarray) -> bool:
    """Tell whether an outline that was fitted to stacked points leaves no need for another."""
    xy = rigid.straighten(xy, np.zeros(len(xy)))
    is_nominal = np.abs(rigid.growth).max() < 0.004
    return is_nominal and suffices(rigid, xy)


def _rank_profiles(
    fit: Fit,
    xy: np.ndarray,
    designed: list[Faces],
    choices: list[Faces],
    model: SectionModel | None,
) -> Ranking:
    """Rank the profiles of about the fitted size, and others too if none of those will do."""
    lying = [faces for faces in choices if faces.quarters % 2 == fit.faces.quarters % 2]
    series = [faces for faces in lying if faces.section.series == fit.faces.section.series]
    near, sisters = (nearest_in_size(fit.faces.size, *some) for some in ((lying, 5), (series, 2)))
    if fit.is_within_rolling and suffices(fit, xy):
        ranked = rank(xy, [fit.faces, *sisters], 0.03, [*designed, *near])
        if ranked[0][1].faces.section == fit.faces.section and _explains(ranked[0][1], xy):
            return ranked
    proposal = model and model.propose_central(xy, np.abs(xy).max())
    if proposal and (kept := proposal.covers(xy, 2) | on_outline(fit, xy)).sum() > LEAST_POINTS:
        xy = xy[kept]
        near += proposal.choose(choices, 3)
    return rank(xy, [fit.faces, *designed, *near, *sisters, *shortlist(xy, choices, 4, 0.1)], 0.1)


def _choose(ranked: Ranking, section: Section) -> Fit:
    """Return the best fit, giving the design the benefit of the doubt."""

    def odds(entry: tuple[float, Fit]) -> float:
        faces = entry[1].faces
        # A smaller tube or angle also fits wherever the edges were not seen.
        benefit = _TO_OVERRULE * (1 if section.dimensions else 4)
        return entry[0] + benefit * ((faces.section == section) + (faces.quarters == 0))

    return max(ranked, key=odds)[1]


def _name(ranked: Ranking, fit: Fit, section: Section) -> tuple[str | None, bool]:
    """Return the profile if it is settled, and whether it may be the design's."""
    found = fit.faces.section
    own = max(score for score, other in ranked if other.faces.section == found)
    rest = max(
        (score for score, other in ranked if not _alike(other.faces.section, found)),
        default=-np.inf,
    )
    if not fit.is_within_rolling:  # A size that is not on the list.
        return None, False
    is_settled = own - rest > (-_TO_NAME if found == section else _TO_NAME)
    return found.name if is_settled else None, found == section


def _is_steel(fit: Fit, xy: np.ndarray, section: Section) -> bool:
    """Tell whether the stacked points show a member. What was not expected needs more proof."""
    xy = xy[within(xy, fit.faces.size / 2 + 0.06)]
    if may_be_clutter(fit, xy):
        return False
    is_in_place = _is_in_place(fit)
    is_expected = is_in_place and fit.faces.section == section and not fit.faces.quarters
    if is_expected:
        return True
    # A stub is mostly its connections, and one face of an angle or a tube fits any other.
    is_telling = fit.line.length > 0.8 and (section.is_i or suffices(fit, xy))
    return is_telling and not may_be_casing(fit, xy, is_in_place)


def _is_well_seen(fit: Fit, slabs: Slabs) -> bool:
    """Tell whether enough of the member was seen to place both its ends, in both directions."""
    assert fit.scatter is not None
    rows = np.kron(np.eye(3)[:2], fit.line.terms(np.array([0.0, 1.0])))
    worst = np.sqrt(np.diag(rows @ fit.scatter @ rows.T).max())
    return (
        worst < _WORST_END
        and fit.counts.sum() >= _LEAST_ON_OUTLINE
        and _coverage(fit, slabs) >= 0.35
    )


def _coverage(fit: Fit, slabs: Slabs) -> float:
    """Return the share of the length that shows the outline."""
    counts = fit.counts.sum(axis=1)
    return float(((counts >= 3) & (counts > 0.5 * slabs.used.sum(axis=1))).mean())
