"""The points round one member, and tracing an outline through them. Lengths are metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .assignment import Slabs
from .faces import Faces
from .fit import refine
from .locate import locate
from .pose import Fit, Line
from .profiles import even_sample

REACH = 0.16  # From its design axis, within which a member is looked for.
LEAST_POINTS = 40
_ENVELOPE = 0.02  # Round the outline, for the points that enter the fit.
_MOST_ROUGH = 12_000  # Points for all but the last rounds.


@dataclass(frozen=True)
class Sighting:
    """The points round one member, in random order.

    xy: (n, 2) in the design section's axes. along: (n,) fractions of the length.
    window: half the side of the square in which its section is looked for.
    """

    xy: np.ndarray
    along: np.ndarray
    line: Line
    window: float

    def slabs(self, fit: Fit, most: int) -> Slabs | None:
        """Return up to `most` points of each slab, from the box round a fit."""
        half = fit.faces.size / 2 + _ENVELOPE
        near = within(fit.straighten(self.xy, self.along), half)
        if near.sum() < LEAST_POINTS:
            return None
        count = int(np.clip(self.line.length / 0.15, 4, 30))
        return Slabs.of(self.xy[near], self.along[near], count, most, 4 * half.prod())

    def follow(self, choices: Sequence[Faces]) -> Fit | None:
        """Return a first fit of whichever outline matches best, down the middle of its walls."""
        xy, along = self.xy[:_MOST_ROUGH], self.along[:_MOST_ROUGH]
        located = [locate(xy, along, faces, self.line, REACH) for faces in choices]
        fit = max(located, key=lambda entry: entry[1])[0]
        slabs = self.slabs(fit, 50)
        return slabs and refine(fit, slabs, [0.008, 0.006, 0.005, 0.005])

    def retrace(self, fit: Fit, rigid: Fit) -> Fit | None:
        """Return the line traced again with the outline and views that its stacked slabs showed."""
        x, y, roll = rigid.pose[:, 0]
        pose = fit.shifted(np.array([x, y]), roll).pose
        fit = replace(rigid, line=fit.line, pose=pose, offsets=None)
        if not (slabs := self.slabs(fit, 70)):
            return None
        fit = refine(fit, slabs, [0.004, 0.0025, 0, 0, 0, 0])
        for wall in fit.faces.walls:
            for crossed in _across_wall(fit, wall):
                rivals = refine(fit, slabs, [0] * 2), refine(crossed, slabs, [0.003, 0, 0, 0, 0])
                fit = max(rivals, key=lambda rival: rival.likelihood)
        return fit

    def closeness(self, fit: Fit, noise: float) -> float:
        """Return how near the points are to a fit, from 0 to 1. All stretches count alike."""
        xy, along = self.xy[:_MOST_ROUGH], self.along[:_MOST_ROUGH]
        gaps = fit.faces.distance(fit.straighten(xy, along)) / (noise + 0.0005)
        stretch = (along * 12).astype(int)
        sums = np.bincount(stretch, np.exp(-0.5 * np.minimum(gaps, 9) ** 2))
        return float(np.mean(sums / (np.bincount(stretch) + 20)))

    def stacked(self, fit: Fit, most: int = 1000) -> np.ndarray:
        """Return an even sample of all slabs, laid over each other along the fitted line."""
        along = self.along[:_MOST_ROUGH]
        xy = fit.straighten(self.xy[:_MOST_ROUGH], along)
        near = within(xy, np.full(2, self.window))
        return even_sample(xy[near], (along[near] * 12).astype(int), most)


def within(xy: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Return which of (n, 2) points lie in the rectangle of (2,) half sides."""
    return (np.abs(xy[:, 0]) < half[0]) & (np.abs(xy[:, 1]) < half[1])


def _across_wall(fit: Fit, wall: np.ndarray) -> list[Fit]:
    """Return the line moved through a wall, for each stretch that alone shows only its one side.

    Either something hid the other side there, or the line has strayed onto the wrong one.
    """
    ahead, behind = fit.sides_seen(wall)
    seen = np.flatnonzero(ahead + behind >= 3)
    alone = (behind < 0.1 * ahead + 0.5)[seen]
    if (behind[seen] > 0.3 * ahead[seen]).sum() < 2:
        return []
    terms, moved = fit.line.terms((seen + 0.5) / len(ahead))[:, :3], []
    for stretch in np.split(np.arange(len(seen)), np.flatnonzero(np.diff(alone)) + 1):
        if alone[stretch[0]] and len(stretch) >= max(2, len(ahead) / 10):
            step = np.isin(np.arange(len(seen)), stretch).astype(float)
            pose = fit.pose.copy()
            pose[:2, :3] += np.outer(wall, np.linalg.lstsq(terms, step, rcond=None)[0])
            moved.append(Fit(fit.faces, fit.line, pose, fit.growth, fit.noise))
    return moved
