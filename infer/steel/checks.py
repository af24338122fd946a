"""Judging centre lines against tolerances. Uncertainties are 95 % half-widths."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...formats.results import Json
from ...formats.tolerances import Tolerance
from ...geometry.camera import UP
from ...geometry.members import Member, frame_along
from .pose import Fit

_COVERAGE = 1.96
_FLOOR = 0.0001  # Metres of standard error that no fit gets under.
_X, _Y, _ROLL = np.eye(3)
Reading = tuple[float, float]  # A signed value and its uncertainty, in mm.


@dataclass(frozen=True)
class Gauge:
    """Reads lengths off a fitted centre line.

    unevenness: of the whole scan, as in a `Fit`. placement: standard error of the member's place.
    """

    fit: Fit
    unevenness: tuple[float, float]
    placement: float = 0.0

    def read(
        self, direction: np.ndarray, places: Sequence[float], weights: Sequence[float]
    ) -> Reading:
        """Return a weighted sum of the line's offsets at `places`, along (3,) x, y and roll."""
        assert self.fit.scatter is not None and self.fit.drift is not None
        row = np.outer(
            direction, np.array(weights) @ self.fit.line.terms(np.array(places, float))
        ).ravel()
        along, between = np.maximum(self.unevenness, self.fit.unevenness)
        variance = (
            row @ (self.fit.scatter + (_DRIFT * along) ** 2 * self.fit.drift) @ row + _FLOOR**2
        )
        variance += sum(weights) ** 2 * (self.placement**2 + (_SHIFT * max(along, between)) ** 2)
        return 1000 * float(row @ self.fit.pose.ravel()), 1000 * _COVERAGE * float(
            np.sqrt(variance)
        )

    def lean(self, direction: np.ndarray, start: float = 0.0, end: float = 1.0) -> Reading:
        return self.read(direction, (start, end), (-1, 1))

    def bow(self, direction: np.ndarray, start: float = 0.0, end: float = 1.0) -> Reading:
        """Return the greatest distance from the chord, with an uncertainty that holds all along."""
        shares = np.linspace(0, 1, 41)
        offsets = self.fit.at(start + shares * (end - start)) @ direction
        peak = shares[np.abs(offsets - offsets[0] - shares * (offsets[-1] - offsets[0])).argmax()]
        readings = [
            self.read(
                direction, (start, start + share * (end - start), end), (share - 1, 1, -share)
            )
            for share in (float(peak), 0.25, 0.5, 0.75)
        ]
        return readings[0][0], _envelope(readings)[1]


_DRIFT, _SHIFT = 2.0, 1.5


class Judge:
    """Applies one class of tolerances."""

    def __init__(self, tolerances: dict[str, Tolerance], portal: bool, surveyed: bool) -> None:
        """`surveyed` says whether the scan's place on the model may be relied on."""
        self._tolerances, self._portal, self._surveyed = tolerances, portal, surveyed

    def member(self, member: Member, gauge: Gauge) -> dict[str, Json]:
        """Return a member's checks by name."""
        length = member.length
        if member.role == "column":
            checks = self._column(member, gauge)
        elif member.role == "beam":
            sideways, upward = np.pad(
                frame_along(member.frame[2])[:2] @ member.frame[:2].T, [(0, 0), (0, 1)]
            )
            # On a slope, a step across the member is a larger step in level.
            level = upward / np.linalg.norm(np.cross(member.frame[2], UP))
            checks = {
                "C4": self.check("C4", length, signed=gauge.lean(level)),
                "C5": self.check("C5", length, signed=gauge.bow(sideways)),
                "camber": self.check("camber", length, signed=gauge.bow(upward)),
            }
        else:
            checks = {"bow": self.check("bow", length, x=gauge.bow(_X), y=gauge.bow(_Y))}
        if not member.section.is_round:
            twist = gauge.lean(_ROLL * gauge.fit.faces.size.max())
            checks["twist"] = self.check("twist", length, signed=twist)
        return checks

    def check(
        self, name: str, length: float, unjudged: str | None = None, **components: Reading
    ) -> Json:
        """Return the check of the largest component. `unjudged` says why it gets no verdict."""
        value, uncertainty = _envelope(list(components.values()))
        limit = self._tolerances[name].limit_mm(length)
        unjudged = unjudged or (None if limit else "the tolerance file gives no limit")
        verdict = "undecided"
        if limit and not unjudged and abs(value - limit) > uncertainty:
            verdict = "fail" if value > limit else "pass"
        check = {
            "value_mm": round(value, 2),
            "limit_mm": limit and round(limit, 2),
            "uncertainty_mm": round(uncertainty, 2),
            "verdict": verdict,
            "tolerance": name,
            "not_judged": unjudged,
        }
        return check | {f"{axis}_mm": round(signed, 2) for axis, (signed, _) in components.items()}

    def _column(self, member: Member, gauge: Gauge) -> dict[str, Json]:
        length, knots = member.length, gauge.fit.line.knots
        best_fit = None if self._surveyed else "a best fit hides any shift of the whole frame"
        storeys = "the column passes through storeys, and is judged between them" if knots else None
        base = {"x": gauge.read(_X, [0], [1]), "y": gauge.read(_Y, [0], [1])}
        plumb = "portal_column" if self._portal else "C2"
        checks = {
            "C1": self.check("C1", length, best_fit, **base),
            "C2": self.check(plumb, length, storeys, x=gauge.lean(_X), y=gauge.lean(_Y)),
            "C3": self.check("C3", length, storeys, x=gauge.bow(_X), y=gauge.bow(_Y)),
        }
        for number, span in enumerate(pairwise([0.0, *knots, 1.0] if knots else []), 1):
            for name, read in (("storey_inclination", gauge.lean), ("storey_bow", gauge.bow)):
                height = length * (span[1] - span[0])
                checks[f"{name}_{number}"] = self.check(
                    name, height, x=read(_X, *span), y=read(_Y, *span)
                )
        return checks


def _envelope(readings: Sequence[Reading]) -> Reading:
    """Return the largest size among readings, and how much larger any of them could be."""
    value = max(abs(signed) for signed, _ in readings)
    return value, max(abs(signed) + uncertainty for signed, uncertainty in readings) - value
