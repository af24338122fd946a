import json
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from scipy import stats

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.class_masks import read_classes
from asbuilt.infer.uncertainty import STRATEGIES


def test_strategies_against_their_definitions():
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], (4, 5)).transpose(2, 0, 1)
    _, second, first = np.sort(chances, axis=0)
    wanted = {
        "least": 1.5 * (1 - first),
        "margin": 1 - first + second,
        "ratio": second / first,
        "entropy": stats.entropy(chances, base=3),
    }
    ends = np.array([[0, 1 / 3], [1, 1 / 3], [0, 1 / 3]])[:, None]
    for name, strategy in STRATEGIES.items():
        assert strategy(chances) == pytest.approx(wanted[name])
        assert strategy(ends)[0] == pytest.approx([0, 1])


@pytest.fixture
def pool(tmp_path):
    """Three clear sections, a ruined one, and that again, darker and shifted."""
    (folder := tmp_path / "pool").mkdir()
    jobs.synth_micrographs(tmp_path / "set", 6, size=128, surfaces="stained", jobs=1)
    *clear, other = sorted((tmp_path / "set/images/train").iterdir())
    for path in clear:
        shutil.copy(path, folder)
    ruined = cv2.GaussianBlur(cv2.imread(str(other))[..., [1, 1, 1]], (0, 0), 2)
    cv2.imwrite(str(folder / "ruined.png"), ruined[:-3])
    cv2.imwrite(str(folder / "ruined-again.png"), cv2.convertScaleAbs(ruined[3:], alpha=0.9))
    return folder


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_unclear_image_is_first_and_its_twin_last(pool, starter, strategy):
    first, *others, last = jobs.rank(pool, model=starter, strategy=strategy)["images"]
    assert {first["file"], last["file"]} == {"ruined.png", "ruined-again.png"}
    assert last["duplicate_of"] == first["path"] and not last["picked"]
    assert all(other["duplicate_of"] is None for other in others)


def test_prelabels_make_a_dataset_that_is_not_picked_again(asbuilt, pool, tmp_path):
    done = asbuilt(
        "rank", pool, "--task", "micrographs", "--top", 2, "-o", tmp_path / "out", "--json"
    )
    picks = [record for record in json.loads(done.stdout)["images"] if record["picked"]]
    assert len(picks) == 2 and len(list((tmp_path / "out/uncertainty").iterdir())) == 5
    labelled = tmp_path / "labelled"
    shutil.copytree(tmp_path / "out/images", labelled / "images")
    zipfile.ZipFile(tmp_path / "out/cvat-masks.zip").extractall(labelled)
    for pick in picks:
        exported = read_classes(labelled / "SegmentationClass" / pick["file"])
        assert np.array_equal(exported, read_classes(tmp_path / "out/prelabels" / pick["file"]))
    again = jobs.rank(pool, task="micrographs", labelled=labelled)["images"]
    fresh = {record["file"] for record in again if record["picked"]}
    assert len(fresh) == 2 and not fresh & {pick["file"] for pick in picks}


@pytest.mark.parametrize("task", ["filaments", "steel"])
def test_other_tasks_get_coco_prelabels(tmp_path, task):
    coco = pytest.importorskip("pycocotools.coco")
    pytest.importorskip("embreex")
    getattr(jobs, f"synth_{task}")(tmp_path / "set", 5, jobs=1, size={"steel": 512}.get(task, 192))
    result = jobs.rank(tmp_path / "set/images/train", tmp_path / "out", task=task)
    assert all(0 < record["score"] < 1 for record in result["images"])
    document = coco.COCO(tmp_path / "out/cvat-coco.json")
    assert document.anns
    for annotation in document.anns.values():
        name = document.imgs[annotation["image_id"]]["file_name"]
        ids = cv2.imread(str(tmp_path / "out/prelabels" / name), -1)
        mask = document.annToMask(annotation) > 0
        assert np.array_equal(mask, ids == ids[mask][0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--model"),
        ({"task": "micrographs", "strategy": "luck"}, "luck"),
        ({"task": "micrographs", "top": 0}, "--top"),
        ({"task": "filaments", "shrink": 2}, "--shrink"),
    ],
)
def test_bad_options(pool, options, cause):
    with pytest.raises(InputError, match=cause):
        jobs.rank(pool, **options)
