"""Polylines from loose edges and from the level cuts of a mesh. Needs only numpy."""

from collections import defaultdict

import numpy as np


def chain(points: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """Join (m, 2) edges between (n, k) points into polylines. A loop ends where it began."""
    neighbours: dict[int, list[int]] = defaultdict(list)
    for one, other in edges.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    lines = []
    # Loose ends go first, so that an open line is not entered in its middle.
    for start in sorted(neighbours, key=lambda point: len(neighbours[point]) % 2 == 0):
        while neighbours[start]:
            line = [start]
            while neighbours[line[-1]]:
                line.append(neighbours[line[-1]].pop())
                neighbours[line[-1]].remove(line[-2])
            lines.append(points[line])
    return lines


def cut(vertices: np.ndarray, faces: np.ndarray, level: float) -> list[np.ndarray]:
    """Return the (n, 2) polylines in which the plane z = `level` cuts (m, 3) triangles."""
    above = (vertices[:, 2] > level)[faces]
    crosses = above != np.roll(above, -1, axis=1)  # Two sides of every triangle that is cut.
    sides = np.sort(np.dstack([faces, np.roll(faces, -1, axis=1)])[crosses], axis=1)
    distinct, which = np.unique(sides, axis=0, return_inverse=True)
    one, other = vertices[distinct[:, 0]], vertices[distinct[:, 1]]
    share = (level - one[:, 2:]) / (other[:, 2:] - one[:, 2:])
    return chain((one + share * (other - one))[:, :2], which.reshape(-1, 2))


def length(line: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())
