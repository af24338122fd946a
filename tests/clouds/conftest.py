import numpy as np
import pytest

from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud
from asbuilt.geometry.cloud import Cloud


@pytest.fixture(scope="session")
def site_cloud():
    """Make a cloud at UTM coordinates, with colour, intensity and two scanner positions."""

    def make(count=300):
        random = np.random.default_rng(1)
        origin = np.array([512_345.0, 5_412_345.0, 230.0])
        return Cloud(
            origin + random.uniform(-40, 40, (count, 3)),
            random.integers(0, 256, (count, 3), np.uint8),
            random.random(count, np.float32),
            origin + np.array([[0, 0, 2], [10.5, -3.25, 1.5]]),
            (np.arange(count) >= count // 3).astype(np.uint16),
        )

    return make


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def refusal():
    """Return the message that a file is refused with, which is one line that names it."""

    def refuse(path):
        with pytest.raises(InputError) as caught:
            print(path.name, path.read_bytes()[:60], len(read_cloud(path)))  # Shown if accepted.
        assert path.name in str(caught.value)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refuse
