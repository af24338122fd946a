import tomllib

import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.datasets import open_dataset
from asbuilt.formats.images import read_mask, read_photo
from asbuilt.formats.recipes import Range, read_recipe, recipe_values
from asbuilt.synth.filaments.recipe import FilamentRecipe
from asbuilt.synth.filaments.samples import filament_samples
from asbuilt.synth.filaments.site import random_site, random_style

DEFAULT = FilamentRecipe()


def read(tmp_path, text):
    (tmp_path / "recipe.toml").write_bytes(text.encode())
    return read_recipe(tmp_path / "recipe.toml", DEFAULT)


@pytest.mark.parametrize("name", FilamentRecipe.presets)
def test_a_printed_preset_reads_back(tmp_path, name):
    assert read(tmp_path, jobs.recipe(name)) == read_recipe(name, DEFAULT)


@pytest.mark.parametrize("name", ["extrusion", "shotcrete", "clay", "top", "steel"])
def test_the_presets_are_listed(name):
    assert len(tomllib.loads(jobs.recipe(name))) > 2


def test_a_file_changes_a_preset(tmp_path):
    text = '\ufeffPreset = "Clay"\r\n[Wall]\r\nLayer-Height-MM = 12\r\nwidth = [2, 2.5]\r\n'
    recipe, rng = read(tmp_path, text), np.random.default_rng(0)
    assert recipe.wall.helix_chance == 0.5
    styles = [random_style(rng, recipe) for _ in range(40)]
    assert [style.pitch for style in styles] == pytest.approx([0.012] * 40)
    assert 2 <= min(s.width for s in styles) < 2.1 < 2.4 < max(s.width for s in styles) <= 2.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[wall]\nwidht = 2", "did you mean wall.width"),
        ("layer_height_mm = 12", "did you mean wall.layer_height_mm"),
        ("wall.width = [3, 2]", r"\[low, high\]"),
        ("wall.width = [1,5, 2,5]", r"\[low, high\]"),
        ("wall.width = '2'", "without quotes"),
        ("wall.width = nan", "from 0.8 to 12"),
        ("wall.layers = 1e9", "from 1 to 200"),
        ("scan.share = 25", "from 0 to 1"),
        ("scan.share = [0, 1]", "one number"),
        ("wall = 3", "must be a table"),
        ("wall.width = 2,5", "not a TOML"),
        ("preset = 'marble'", "not one of"),
        ("schema = 2", "newer"),
        ("", "no settings"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_the_stored_recipe_makes_the_set_again(tmp_path, contents):
    pytest.importorskip("embreex")
    jobs.synth_filaments(tmp_path / "a", 2, seed=9, size=32, recipe="shotcrete")
    stored = open_dataset(tmp_path / "a").provenance
    assert stored["recipe"] == recipe_values(read_recipe("shotcrete", DEFAULT))
    jobs.synth_filaments(
        tmp_path / "b", 2, seed=stored["seed"], size=32, recipe=tmp_path / "a/recipe.toml"
    )
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("end", [0, 1])
def test_every_value_at_its_limit_still_renders(tmp_path, end):
    fast = pytest.importorskip("asbuilt.synth.fast")
    lines = [
        f"{table}.{name} = {field.metadata['limits'][end]}"
        for table, part in vars(DEFAULT).items()
        for name, field in part.__dataclass_fields__.items()
        if name not in ("layers", "length", "helix_radius", "top_view_chance", "cast_chance")
    ]
    recipe = read(tmp_path, "\n".join([*lines, "wall.layers = 3"]))
    samples = filament_samples(np.random.default_rng(1), 3, 32, fast.render_fast, recipe)
    assert [sample.image.shape for sample in samples] == [(32, 32, 3)] * 3


def test_a_steel_recipe_reaches_the_sections(asbuilt, tmp_path):
    lines = ["[scan]", "noise_mm = 0", "ghosts = 0", "strays = 0", "[slab]", "clutter = 0"]
    lines += [f"{kind}_chance = 0" for kind in ("wall", "plate", "joint", "others")]
    (tmp_path / "clean.toml").write_text("\n".join(lines))
    assert "clutter = 0 " in jobs.recipe(tmp_path / "clean.toml")
    options = "-n", 8, "--size", 512, "--recipe", tmp_path / "clean.toml", "--shard", "1/2"
    asbuilt("synth", "steel", "-o", tmp_path / "set", *options)
    samples = open_dataset(tmp_path / "set").samples()
    assert len(samples) == 4
    for _, files in samples:
        dots = read_photo(files.image)[..., 0] > 0
        assert dots.any() and read_mask(files.mask)[dots].all() and files.mm_per_px() == 2


def test_a_top_view_has_its_beads_side_by_side():
    site = random_site(np.random.default_rng(2), read_recipe("top", DEFAULT))
    middles = np.array([p.vertices.mean(axis=0) for p in site.scene.parts if p.instance])
    assert np.ptp(middles[:, 2]) < 0.2 * site.style.pitch < np.ptp(middles[:, 1])


def test_a_logarithmic_range_favours_no_octave():
    rng = np.random.default_rng(0)
    assert np.median([Range(1, 100, log=True).draw(rng) for _ in range(2000)]) == pytest.approx(
        10, rel=0.15
    )
