import json

import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.formats.clouds import read_cloud


def test_every_file_matches_what_is_expected(shared):
    folder = shared / "data" / "clouds"
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        facts = jobs.info(folder / name)
        assert facts["points"] == expected["points"], name
        for key in {"min", "max"} & expected.keys():
            assert facts[key] == pytest.approx(expected[key], rel=0, abs=1e-4), name
        if "first" in expected:
            first = read_cloud(folder / name).points[0]
            np.testing.assert_allclose(first, expected["first"], rtol=0, atol=1e-5, err_msg=name)
