import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from asbuilt.geometry import filters


def scatter(seed, count):
    """Points at UTM coordinates, some repeated, and a stray one at the origin."""
    points = np.random.default_rng(seed).normal([5e5, 5e6, 0], [0.05, 0.05, 0.01], (count, 3))
    return np.vstack([points, points[::7], [[0, 0, 0]]])


@given(st.integers(0, 99), st.sampled_from([0, 5, 900, 40_000]), st.sampled_from([0.001, 0.02, 9]))
def test_voxels_agree_with_a_dictionary(seed, count, size):
    points, first = scatter(seed, count), {}
    cubes = map(tuple, np.floor(points / size).tolist())
    owners = [first.setdefault(cube, row) for row, cube in enumerate(cubes)]
    kept, group = filters.voxel_groups(points, size)
    assert filters.voxel_sample(points, size).tolist() == kept.tolist() == list(first.values())
    assert kept[group].tolist() == owners


@pytest.mark.parametrize("compiled_from", [0, 10**9])
@pytest.mark.parametrize(("radius", "neighbours"), [(0.004, 1), (0.02, 12), (1, 5000), (1, 0)])
def test_outliers_agree_with_all_distances(monkeypatch, compiled_from, radius, neighbours):
    monkeypatch.setattr(filters, "_WORTH_COMPILED", compiled_from)
    points = scatter(0, 1500)
    expected = (cdist(points, points) < radius).sum(axis=1) > neighbours
    assert np.array_equal(filters.radius_inliers(points, radius, neighbours), expected)


def test_no_points():
    none = np.empty((0, 3))
    results = filters.voxel_sample(none, 1), *filters.voxel_groups(none, 1)
    results += filters.radius_inliers(none, 1, 3), filters.inside_box(none, np.eye(4))
    assert [result.shape for result in results] == [(0,)] * 5


def test_a_turned_box_keeps_a_tenth_of_a_millimetre():
    turn, centre, half = Rotation.from_euler("z", 0.7), np.array([5e5, 5e6, 9]), np.array([3, 2, 1])
    to_cloud = np.eye(4)
    to_cloud[:3] = np.column_stack([turn.as_matrix() * half, centre])
    local = np.vstack([np.diag(half - 1e-4), -np.diag(half + 1e-4)])
    inside = filters.inside_box(turn.apply(local) + centre, np.linalg.inv(to_cloud))
    assert inside.tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("count", [0, 223, 1000])
def test_bounds(count):
    for points in (scatter(0, count), scatter(0, count)[::2]):
        assert np.array_equal(filters.bounds(points), [points.min(axis=0), points.max(axis=0)])
