"""Which columns form a portal frame, and their mean inclination."""

from collections.abc import Sequence

import numpy as np

from ...formats.results import Json
from ...geometry.members import Member
from .checks import Gauge, Judge

_JOINT = 0.6  # Metres between a rafter and the head of its column.


def portal_checks(
    members: Sequence[Member], gauges: dict[int, Gauge], judge: Judge
) -> dict[int, Json]:
    """Return the frame's check for each measured column that is part of a frame, by its index."""
    checks = {}
    for direction, columns in _frames(members):
        measured = [index for index in columns if index in gauges]
        if not measured:
            continue
        leans = [gauges[n].lean(np.append(members[n].frame[:2] @ direction, 0)) for n in measured]
        values, uncertainties = np.array(leans).T
        mean = float(values.mean()), float(np.linalg.norm(uncertainties)) / len(measured)
        height = float(np.mean([members[index].length for index in measured]))
        unjudged = None if measured == columns else "not all of the frame's columns were measured"
        check = judge.check("portal_frame", height, unjudged, signed=mean)
        checks |= dict.fromkeys(measured, check | {"columns": [index + 1 for index in columns]})
    return checks


def _frames(members: Sequence[Member]) -> list[tuple[np.ndarray, list[int]]]:
    """Return each frame's (3,) direction and columns: those in line under their deepest beams."""
    beams = [member for member in members if member.role == "beam"]
    columns = [index for index, member in enumerate(members) if member.role == "column"]
    if not beams or not columns:
        return []
    heads = np.array([members[index].end for index in columns])
    touching = np.array([beam.distance(heads) < _JOINT for beam in beams])
    frames: list[tuple[np.ndarray, list[int]]] = []
    for index, on_head in zip(columns, touching.T, strict=True):
        column = members[index]
        if not on_head.any():
            continue
        rafter = max(
            (beams[n] for n in np.flatnonzero(on_head)),
            key=lambda beam: beam.section.size[1] + 0.01 * abs(beam.frame[2] @ column.frame[1]),
        )
        direction = rafter.frame[2] * (1, 1, 0) / np.linalg.norm(rafter.frame[2, :2])
        for along, others in frames:
            aside = np.cross(along, column.start - members[others[0]].start)[2]
            if abs(along @ direction) > 0.99 and abs(aside) < _JOINT:
                others.append(index)
                break
        else:
            frames.append((direction, [index]))
    return [frame for frame in frames if len(frame[1]) > 1]
