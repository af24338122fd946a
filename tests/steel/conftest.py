import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.formats.clouds import read_cloud, write_cloud
from asbuilt.geometry.cloud import Cloud
from asbuilt.synth.steel.hall import Hall


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The truth of a small simulated hall, whose columns all lean, with its points."""
    hall = Hall(bays=2, bay=4.5, span=8.0, height=4.5, pitch=0, rafter="IPE300")
    folder = tmp_path_factory.mktemp("site")
    options = {"stations": 4, "step_deg": 0.25, "noise_mm": 2.0, "lean_mm": 30.0, "suffix": "ply"}
    truth = jobs.simulate_scan(folder, hall=hall, seed=5, **options)
    return truth | {"xyz": read_cloud(truth["scan"]).points}


@pytest.fixture
def saved(tmp_path):
    """Write (n, 3) points to a PLY file, and return its path."""

    def save(points, name="scan.ply"):
        write_cloud(tmp_path / name, Cloud(np.ascontiguousarray(points)))
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def look():
    """A scanner of its own: the points of polygons, drawn along z, that parallel rays meet."""

    def scan(rings, degrees, length=5.0, count=4000, noise=0.002, seed=0):
        rng = np.random.default_rng(seed)
        starts = np.concatenate([ring @ (1, 1j) for ring in rings])
        ends = np.concatenate([np.roll(ring, -1, axis=0) @ (1, 1j) for ring in rings])
        points = []
        for towards in np.exp(1j * np.radians(degrees)):
            a, b = starts / towards, ends / towards
            across = rng.uniform(a.imag.min(), a.imag.max(), (count, 1))
            share = (across - a.imag) / (b.imag - a.imag + 1e-15)
            depth = np.where((share >= 0) & (share <= 1), a.real + share * (b - a).real, -9).max(1)
            hit = (depth + rng.normal(0, noise, count) + 1j * across[:, 0])[depth > -9] * towards
            points.append(np.column_stack([hit.real, hit.imag, rng.uniform(0, length, len(hit))]))
        return rng.permutation(np.vstack(points))

    return scan
