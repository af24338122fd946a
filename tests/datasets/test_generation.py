import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml

from asbuilt import jobs, progress
from asbuilt.errors import InputError
from asbuilt.formats.datasets import Sample, open_dataset
from asbuilt.formats.images import read_mask, read_photo, write_image
from asbuilt.geometry.camera import Camera
from asbuilt.jobs.generation import Generator, generate_dataset, scene_index

SMALL = {"seed": 5, "size": 48}


def noise(made):
    """A generator that costs nothing, and notes the scenes that it is asked for."""

    def make(rng, count):
        made.append(scene_index(rng))
        images = rng.integers(256, size=(count, 8, 8, 3), dtype=np.uint8)
        return [Sample(image, (image[..., 0] > 99).astype(np.uint16), [0]) for image in images]

    return Generator("objects", ["speck"], make, views=3)


def interrupt_at(share):
    def listener(step, fraction):
        if (fraction or 0) >= share:
            raise KeyboardInterrupt

    return progress.listening(listener)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    pytest.importorskip("embreex")
    folder = tmp_path_factory.mktemp("whole")
    jobs.synth_filaments(folder, 16, jobs=1, **SMALL)
    return folder


def test_workers_and_a_kill_change_nothing(whole, tmp_path, contents):
    script = tmp_path / "script.py"  # As users write one, with no guard round its call.
    script.write_text(
        f"from asbuilt import jobs\njobs.synth_filaments('set', 16, jobs=2, **{SMALL})\n"
    )
    process = subprocess.Popen([sys.executable, script], cwd=tmp_path, stderr=subprocess.PIPE)
    while not any(tmp_path.rglob("000003-0.png")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    process.kill()
    process.communicate(timeout=60)  # The pipe closes only when the workers have gone too.
    with pytest.raises(InputError, match="unfinished"):
        open_dataset(tmp_path / "set")
    jobs.synth_filaments(tmp_path / "set", 16, jobs=1, **SMALL)
    assert contents(tmp_path / "set") == contents(whole)
    assert not any((tmp_path / "set").glob(".unfinished*"))


def test_a_smaller_set_is_the_start_of_a_larger(whole, tmp_path, contents):
    jobs.synth_filaments(tmp_path, 12, jobs=1, **SMALL)
    first = contents(tmp_path, "0*")
    assert len(contents(tmp_path / "images")) == 12
    assert first.items() <= contents(whole).items()


def test_resuming_makes_only_what_is_missing(tmp_path, contents):
    made = []
    with pytest.raises(KeyboardInterrupt), interrupt_at(0.5):
        generate_dataset(noise(made), tmp_path / "a", 40, 0, 1, {})
    generate_dataset(noise(made), tmp_path / "a", 40, 0, 1, {})
    assert made == list(range(20))
    generate_dataset(noise([]), tmp_path / "b", 40, 0, 1, {})
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_changed_input_does_not_resume(tmp_path):
    made, source = [], tmp_path / "input.txt"
    source.write_text("one")
    with pytest.raises(KeyboardInterrupt), interrupt_at(0.5):
        generate_dataset(noise([]), tmp_path / "a", 10, 0, 1, {}, [source])
    source.write_text("two")
    generate_dataset(noise(made), tmp_path / "a", 10, 0, 1, {}, [source])
    assert made == list(range(10))
    assert not any((tmp_path / "a").glob(".unfinished*"))


def test_somebody_elses_dataset_is_refused_at_once(tmp_path):
    made = []
    (tmp_path / "data.yaml").write_text("names: [cat]")
    with pytest.raises(InputError, match="would be overwritten"):
        generate_dataset(noise(made), tmp_path, 10, 0, 1, {})
    assert not made


def test_the_former_set_stays_until_the_new_is_whole(tmp_path, contents):
    generate_dataset(noise([]), tmp_path, 30, 0, 1, {})
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), interrupt_at(0.5):
        generate_dataset(noise([]), tmp_path, 6, 1, 1, {})
    assert contents(tmp_path) == before
    generate_dataset(noise([]), tmp_path, 6, 1, 1, {})
    assert len(contents(tmp_path / "images")) == 6
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("shards", [("1/3", "2/3", "3/3"), ("0/2", "1/2")])
def test_shards_make_up_the_set(tmp_path, contents, shards):
    generate_dataset(noise([]), tmp_path / "whole", 32, 0, 1, {})
    apart = []
    for number, shard in enumerate(shards):
        generate_dataset(noise([]), tmp_path / "shared", 32, 0, 1, {}, shard=shard)
        generate_dataset(noise([]), tmp_path / str(number), 32, 0, 1, {}, shard=shard)
        apart += contents(tmp_path / str(number), "0*").items()
    wanted, shared = contents(tmp_path / "whole"), contents(tmp_path / "shared")
    assert sorted(apart) == sorted(contents(tmp_path / "whole", "0*").items())
    present = yaml.safe_load(shared.pop("data.yaml"))["asbuilt"]["shards"]["present"]
    assert present == list(range(1, len(shards) + 1))
    assert shared == {name: data for name, data in wanted.items() if name != "data.yaml"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shard": "3/2"}, "--shard"),
        ({"shard": "half"}, "--shard"),
        ({"shard": "9/9"}, "empty"),
        ({"size": 10**6}, "--size"),
        ({"extras": "flow"}, "--extras"),
        ({"renderer": "eevee"}, "--renderer"),
        ({"jobs": 0}, "--jobs"),
        ({"recipe": "marble"}, "presets"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        jobs.synth_filaments(tmp_path / "set", 2, **options)
    assert not (tmp_path / "set").exists()


def test_no_scene_is_in_two_splits(walls):
    scenes = [{f.place.name[:6] for f in own} for own in open_dataset(walls).splits.values()]
    assert all(scenes)
    assert sum(map(len, scenes)) == len(set.union(*scenes))


def test_statistics_and_sheet(walls):
    with (walls / "classes.csv").open() as file:
        rows = {(row["split"], row["class"]): row for row in csv.DictReader(file)}
    masks = [read_mask(path) for path in (walls / "masks/train").iterdir()]
    assert int(rows["train", "filament"]["instances"]) == sum(int(mask.max()) for mask in masks)
    share = 100 * np.mean(np.array(masks) > 0)
    assert float(rows["train", "filament"]["pixels_percent"]) == pytest.approx(share, abs=0.001)
    assert read_photo(walls / "contact-sheet.jpg").std() > 20


def test_depth_normals_and_camera_describe_one_surface(walls):
    photos = 0
    for _, files in open_dataset(walls).samples():
        record = json.loads(files.beside("cameras", ".json").read_text())
        depth, normals = (np.load(files.beside(name, ".npy")) for name in ("depth", "normals"))
        ids = read_mask(files.mask)
        assert np.isfinite(depth[ids > 0]).all()
        if record["camera"]["lens"] != "pinhole" or ids.max() < 2:
            continue
        photos += 1
        rows, columns = np.indices(depth.shape) + 0.5
        rays = np.dstack([columns, rows, rows * 0 + 1]) @ np.linalg.inv(record["intrinsics"]).T
        local = rays * depth[..., None]
        slopes = np.cross(local[1:, :-1] - local[:-1, :-1], local[:-1, 1:] - local[:-1, :-1])
        cosines = (slopes * normals[:-1, :-1]).sum(axis=2) / np.linalg.norm(slopes, axis=2)
        assert np.nanmedian(cosines) > 0.98
        to_world = np.linalg.inv(record["world_to_camera"])
        world = local @ to_world[:3, :3].T + to_world[:3, 3]
        levels = [np.median(world[ids == number, 2]) for number in range(1, ids.max() + 1)]
        assert (np.diff(levels) > 0).all()  # Ids count upwards.
        gsd = Camera.from_json(record["camera"]).gsd(np.median(depth[ids > 0]))
        assert files.mm_per_px() == pytest.approx(1000 * gsd, rel=0.02)
    assert photos > 3


def test_walls_stand_before_the_users_backgrounds(tmp_path):
    pytest.importorskip("embreex")
    write_image(tmp_path / "photos/lawn.JPG", np.full((90, 70, 3), (0, 200, 0), np.uint8))
    recipe = tmp_path / "low.toml"
    recipe.write_text("wall.layers = 2\nscan.share = 0\ncamera.layers_in_frame = 20\n")
    jobs.synth_filaments(
        tmp_path / "set", 3, size=64, recipe=recipe, backgrounds=tmp_path / "photos"
    )
    dataset = open_dataset(tmp_path / "set")
    assert dataset.provenance["synthetic"] is False
    for _, files in dataset.samples():
        image = read_photo(files.image).astype(int)
        green = image[..., 1] > 3 * image[..., 0] + 40
        assert green.mean() > 0.1
        assert green[read_mask(files.mask) > 0].mean() < 0.2


def test_the_command_prints_a_summary(asbuilt, tmp_path):
    pytest.importorskip("embreex")
    options = "-n", 4, "--size", 32, "--recipe", "Clay", "--shard", "1/2", "--extras", "depth"
    done = asbuilt("synth", "filaments", "-o", tmp_path, *options)
    assert "1 training, 0 validation and 1 test" in done.stdout
    assert "1 of 2 shards" in done.stdout
    assert len(list(tmp_path.glob("depth/*/*.npy"))) == 2
