"""What users have stored must open in later versions. Never regenerate the files in stored/."""

import json
import shutil

import numpy as np
import pytest
import yaml

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.datasets import open_dataset
from asbuilt.formats.recipes import Range, read_recipe
from asbuilt.geometry.camera import Camera
from asbuilt.infer.model import Model
from asbuilt.synth.filaments.recipe import FilamentRecipe


@pytest.fixture
def stored(root):
    return root / "tests/datasets/stored/dataset-1"


def test_the_first_dataset_opens(stored):
    dataset = open_dataset(stored)
    assert (dataset.task, dataset.classes, dataset.provenance["seed"]) == (
        "filaments",
        ["filament"],
        4,
    )
    files = dataset.splits["train"][0]
    ids, classes = files.instances(1)
    assert (ids.sum(), len(classes), files.mm_per_px()) == (2133, 4, 4.62712)
    assert np.load(files.beside("depth", ".npy")).shape == (32, 32)
    assert (
        Camera.from_json(json.loads(files.beside("cameras", ".json").read_text())["camera"]).width
        == 32
    )
    recipe = read_recipe(stored / "recipe.toml", FilamentRecipe())
    assert recipe.wall.layer_height_mm == Range(5, 40, log=True)


def test_the_first_model_card_opens(colour_model):
    model = Model("objects", colour_model)
    assert (model.card.classes, model.card.scale) == (["disc", "bar"], {"window_px": 64})
    assert model.run(np.uint8([[[(255, 0, 0)]]]))[0].round().ravel().tolist() == [1, 0, 0]


def test_a_newer_dataset_is_refused(stored, tmp_path):
    manifest = shutil.copytree(stored, tmp_path / "set") / "data.yaml"
    manifest.write_text(manifest.read_text().replace("schema: 1", "schema: 2"))
    with pytest.raises(InputError, match="newer"):
        open_dataset(manifest)


def test_every_kind_of_manifest_meets_the_schema(
    root, stored, walls, shapes, colour_model, tmp_path
):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((root / "docs/schemas/dataset.schema.json").read_text())
    np.savetxt(tmp_path / "a.xyz", np.random.default_rng(0).random((500, 3)))
    jobs.project(tmp_path / "a.xyz", tmp_path / "projected")
    jobs.synth_filaments(tmp_path / "shard", 2, size=32, shard="2/2")
    jobs.synth_steel(tmp_path / "steel", 1, size=64)
    jobs.synth_micrographs(tmp_path / "micrographs", 1, size=64)
    jobs.export_dataset(stored, tmp_path / "exported", format="yolo")
    jobs.import_dataset(tmp_path / "exported", tmp_path / "imported")
    jobs.predict(shapes / "images/val", tmp_path / "predicted", model=colour_model)
    for path in [stored / "data.yaml", walls / "data.yaml", *tmp_path.glob("*/data.yaml")]:
        manifest = json.loads(json.dumps(yaml.safe_load(path.read_bytes())))
        jsonschema.validate(manifest, schema)
    manifest["asbuilt"]["task"] = "baking"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(manifest, schema)
