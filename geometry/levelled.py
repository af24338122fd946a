"""Transforms that keep the vertical: a turn about it, a shift, and perhaps a map grid's scale."""

import numpy as np


def levelled(
    heading: float = 0.0, shift: np.ndarray | None = None, scale: float = 1.0
) -> np.ndarray:
    """Return the (4, 4) matrix that scales the plan, turns it anticlockwise, and shifts."""
    cos, sin = scale * np.cos(heading), scale * np.sin(heading)
    matrix = np.eye(4)
    matrix[:2, :2] = [[cos, -sin], [sin, cos]]
    if shift is not None:
        matrix[:3, 3] = shift
    return matrix


def heading_of(matrix: np.ndarray) -> float:
    """Return the turn about the vertical that is nearest to a matrix, in radians."""
    return float(np.arctan2(matrix[1, 0] - matrix[0, 1], matrix[0, 0] + matrix[1, 1]))


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def fit_levelled(source: np.ndarray, target: np.ndarray, scaled: bool) -> np.ndarray:
    """Return the least-squares transform of (n, 3) points; `scaled` frees the plan's scale."""
    start, goal = source.mean(axis=0), target.mean(axis=0)
    before, after = (source - start) @ (1, 1j, 0), (target - goal) @ (1, 1j, 0)
    factor = np.vdot(before, after) / np.vdot(before, before)
    matrix = levelled(float(np.angle(factor)), scale=abs(factor) if scaled else 1.0)
    matrix[:3, 3] = goal - matrix[:3, :3] @ start
    return matrix


def small_motion(
    points: np.ndarray, directions: np.ndarray, gaps: np.ndarray, scale: float
) -> np.ndarray:
    """Return the transform that best moves (n, 3) points by (n,) `gaps` along (n, 3) directions.

    Gaps that stay well over `scale` count little. What nothing determines does not move.
    """
    middle = points.mean(axis=0)
    arms = points - middle
    rows = np.column_stack(
        [directions, arms[:, 0] * directions[:, 1] - arms[:, 1] * directions[:, 0]]
    )
    step = np.zeros(4)
    for _ in range(4):
        weighted = rows.T / (1 + ((gaps - rows @ step) / scale) ** 2)
        step = np.linalg.solve(weighted @ rows + 1e-2 * np.eye(4), weighted @ gaps)
    return levelled(step[3], middle + step[:3]) @ levelled(shift=-middle)
