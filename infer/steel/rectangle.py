"""The published method: the model's mask filters each slice, and a rectangle gives its centre."""

import cv2
import numpy as np

from ...geometry.sections import Section, profiles_of, same_shape, standard_of
from .faces import faces_of
from .measure import Measurement
from .pose import Fit
from .profiles import in_every_turn
from .section_model import SectionModel
from .sighting import REACH, Sighting

_STACKS, _SLICES = 10, 100  # The model sees stacks of slices, because one slice has few points.


def measure_by_rectangle(
    sighting: Sighting, section: Section, model: SectionModel
) -> Measurement | None:
    """Return the line through the rectangles' centres, and the profile that most stacks show."""
    along = sighting.along
    others = [s for s in profiles_of(standard_of(section.series)) if not same_shape(s, section)]
    choices = in_every_turn([section, *others])
    slices, votes, found = (along * _SLICES).astype(int), [], []
    for stack in range(_STACKS):
        rows = np.flatnonzero(slices // (_SLICES // _STACKS) == stack)
        proposal = model.propose_central(sighting.xy[rows[:2500]], section.size.max() / 2 + REACH)
        if proposal is None:
            continue
        # The model tells sizes only to about a tenth.
        likeliest = proposal.choose(choices, 1)[0]
        own = faces_of(section, likeliest.quarters % section.turns)
        votes.append(own if np.allclose(proposal.size, own.size, rtol=0.15) else likeliest)
        rows = rows[proposal.covers(sighting.xy[rows])]
        for number in np.unique(slices[rows]):
            xy = sighting.xy[rows[slices[rows] == number]]
            if len(xy) >= 12:
                (x, y), sides, degrees = cv2.minAreaRect(xy.astype(np.float32))
                roll = np.radians((degrees + 45) % 90 - 45)
                if np.allclose(sorted(sides), sorted(votes[-1].size), rtol=0.12):  # Else invalid.
                    found.append(((number + 0.5) / _SLICES, x, y, roll))
    fifths = np.bincount([int(5 * entry[0]) for entry in found], minlength=5)
    if fifths[::2].min() < 4:  # The method compares the first, middle and last.
        return None
    faces, places, poses = (
        max(votes, key=votes.count),
        np.array(found)[:, 0],
        np.array(found)[:, 1:],
    )
    terms = sighting.line.terms(places)
    count = terms.shape[1]
    pose, covariance = np.zeros((3, count)), np.zeros((3, count, 3, count))
    for axis, used in enumerate((3, 3, 2)):
        weights, spread, inverse = np.ones(len(places)), 0.0, np.eye(used)
        for _ in range(5):
            inverse = np.linalg.inv((terms[:, :used].T * weights) @ terms[:, :used])
            pose[axis, :used] = inverse @ (terms[:, :used].T * weights) @ poses[:, axis]
            left = poses[:, axis] - terms @ pose[axis]
            spread = 1.5 * np.median(np.abs(left)) + 1e-5
            weights = 1 / (1 + (left / (2 * spread)) ** 2)
        # Slices of one stack share a mask and a view, and so their errors.
        covariance[axis, :used, axis, :used] = inverse * spread**2 * _SLICES / _STACKS
    covariance[(0, 1), 0, (0, 1), 0] += 0.002**2  # A rectangle round one side is off-centre.
    scatter = covariance.reshape(3 * count, -1)
    centres = np.column_stack([places, poses[:, :2]])
    fit = Fit(faces, sighting.line, pose, scatter=scatter, drift=0 * scatter, centres=centres)
    profile = faces.section.name if votes.count(faces) > len(votes) / 2 else None
    return Measurement(
        fit, profile, profile is None or faces.section == section, len(votes) / _STACKS
    )
