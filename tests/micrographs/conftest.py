import pytest

from asbuilt import jobs
from asbuilt.assets import ASSETS


@pytest.fixture(scope="session")
def starter():
    return ASSETS / "micrographs.onnx"


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Ten small sections with heights, of which eight train."""
    folder = tmp_path_factory.mktemp("sections")
    recipe = tmp_path_factory.mktemp("recipe") / "fine.toml"
    recipe.write_text("close_up_chance = 0\ngrading = 5")
    options = {"surfaces": "untreated,stained", "recipe": recipe}
    jobs.synth_micrographs(folder, 10, size=128, seed=77, jobs=1, **options)
    return folder
