"""Cutting flat polygons into triangles."""

import numpy as np

MAX_CONCAVE_CORNERS = 2_000


def triangulate(vertices: np.ndarray, sizes: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Return (m, 3) places in `corners`, polygon by polygon.

    Polygon i is the next `sizes[i]` of the `corners`, which are rows of `vertices` (n, 3).
    """
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    counts = np.maximum(sizes - 2, 0)
    polygon, step = runs(counts)
    first = (np.cumsum(sizes) - sizes)[polygon]
    places = np.column_stack([first, first + step + 1, first + step + 2])
    a, b, c = (vertices[corners[column]] for column in places.T)
    normals = np.cross(b - a, c - a)
    whole = np.column_stack([np.bincount(polygon, axis, len(sizes)) for axis in normals.T])
    # A fan covers more than a concave polygon, and some of its triangles then face backwards.
    facing = np.einsum("ij,ij->i", normals, whole[polygon])
    concave = np.unique(polygon[facing < -1e-9 * (whole**2).sum(axis=1)[polygon]])
    starts = (np.cumsum(counts) - counts)[concave]
    quads = starts[sizes[concave] == 4]  # The other diagonal is the right one.
    places[quads], places[quads + 1] = (
        first[quads, None] + [1, 2, 3],
        first[quads, None] + [1, 3, 0],
    )
    for index, start in zip(concave, starts, strict=True):
        if sizes[index] > 4:
            outline = vertices[corners[first[start] : first[start] + sizes[index]]]
            places[start : start + counts[index]] = first[start] + _clip_ears(outline, whole[index])
    return places


def runs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For counts [2, 3], return the run [0, 0, 1, 1, 1] and the place in it [0, 1, 0, 1, 2]."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return (k - 2, 3) rows of the (k, 3) `outline`, which turns left about `normal`."""
    if len(outline) > MAX_CONCAVE_CORNERS:
        raise ValueError(f"a concave face has more than {MAX_CONCAVE_CORNERS:,} corners")
    axis = int(np.abs(normal).argmax())
    local = outline - outline[0]
    flat = local[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * local[:, (axis + 2) % 3]
    left, triangles, at, misses = list(range(len(flat))), [], 0, 0
    while len(left) > 2:
        at %= len(left)
        ear = [left[at - 1], left[at], left[(at + 1) % len(left)]]
        a, b, c = flat[ear]
        others = flat[left]
        others = others[(others != a) & (others != b) & (others != c)]
        sides = [((others - p) * np.conj(q - p)).imag >= 0 for p, q in ((a, b), (b, c), (c, a))]
        is_ear = ((c - a) * np.conj(b - a)).imag >= 0 and not np.all(sides, axis=0).any()
        if is_ear or misses > len(left):  # An outline that crosses itself runs out of ears.
            triangles.append(ear)
            del left[at]
            misses = 0 if is_ear else misses
        else:
            at, misses = at + 1, misses + 1
    return np.array(triangles)
