"""Results of schema 1 still open, and today's results follow the published schema."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.assets import ASSETS
from asbuilt.formats.results import read_result
from asbuilt.jobs.blender import results

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def validate(root):
    schema = json.loads((root / "docs/schemas/result.schema.json").read_text("utf-8"))
    return jsonschema.Draft202012Validator(schema).validate


@pytest.mark.parametrize("job", ["filaments", "steel", "micrographs"])
def test_a_stored_result_opens(validate, job):
    result = read_result(STORED / f"{job}-1")
    validate(result)
    assert result["job"] == job


def test_stored_labels_load_for_blender():
    (scan,) = results.load(STORED / "filaments-1")["scans"]
    assert set(scan["values"]["instance"].tolist()) >= {1, 2, 3, 4}
    assert np.nanmedian(scan["values"]["height_mm"]) == pytest.approx(12, abs=1)


def test_new_results_follow_the_schema(validate, tmp_path):
    inputs = [ASSETS / "wall-scan.laz", ASSETS / "wall-photo.jpg"]
    validate(result := jobs.filaments(inputs, tmp_path / "a", gsd=0.6, layer_height=12))
    validate(jobs.filaments(inputs[1], tmp_path / "b", seen_from="top"))
    validate(jobs.watch(ASSETS, tmp_path / "c", gsd=0.6, idle=0.01))
    validate(jobs.steel([ASSETS / "hall.laz"], ASSETS / "hall.ifc", tmp_path / "d"))
    validate(
        jobs.micrographs(ASSETS / "section.png", tmp_path / "e", model=ASSETS / "micrographs.onnx")
    )
    result["inputs"][0]["filaments"][0]["height_mm"] = -1
    with pytest.raises(jsonschema.ValidationError):
        validate(result)
