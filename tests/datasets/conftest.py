import os

import cv2
import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.formats.datasets import Sample, write_manifest, write_sample

os.environ["YOLO_OFFLINE"] = "1"  # No test may reach for pretrained weights.


@pytest.fixture(scope="session")
def walls(tmp_path_factory):
    """A small synthetic set with all its ground truth. Tests must not change it."""
    pytest.importorskip("embreex")
    folder = tmp_path_factory.mktemp("walls") / "wände 1"
    jobs.synth_filaments(folder, 14, seed=3, size=128, extras="all", jobs=1)
    return folder


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A set of the user's own classes that is quickly learnt: red discs and blue bars."""
    folder, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    for number in range(24):
        ids = np.zeros((64, 64), np.uint16)
        x, y = rng.integers(12, 20, 2).tolist()
        cv2.circle(ids, (x + 28 * (number % 2), y), 10, 1, -1)
        ids[rng.integers(36, 44) :][:14, rng.integers(4, 20) :][:, :36] = 2
        image = np.array([(90, 90, 90), (230, 40, 40), (40, 60, 230)], np.uint8)[ids]
        split = "train" if number < 20 else "val"
        write_sample(folder, split, f"s{number}", Sample(image, ids, [0, 1], mm_per_px=2.0))
    write_manifest(folder, "objects", ["disc", "bar"], {"synthetic": True})
    return folder


@pytest.fixture(scope="session")
def contents():
    """Return the bytes of a folder's visible files by their path."""

    def read(folder, pattern="*"):
        paths = (path for path in folder.rglob(pattern) if path.is_file())
        named = {path.relative_to(folder).as_posix(): path for path in paths}
        return {name: path.read_bytes() for name, path in named.items() if name[0] != "."}

    return read


@pytest.fixture(scope="session")
def colour_model(root):
    """A stored model of one layer, which takes red for a disc and blue for a bar."""
    return root / "tests/datasets/stored/model-1.onnx"
