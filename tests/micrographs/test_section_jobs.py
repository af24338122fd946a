import csv
import json
import shutil

import cv2
import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.class_masks import read_classes
from asbuilt.formats.micrographs import read_heights, read_micrograph
from asbuilt.infer.micrographs import segmentation
from asbuilt.infer.micrographs.scale import harmless_shrink
from asbuilt.infer.micrographs.scores import Scores
from asbuilt.infer.model import Model, ModelCard


def test_the_command_measures_masks(asbuilt, simulated, tmp_path):
    images, masks = simulated / "images/train", simulated / "masks/train"
    done = asbuilt(
        "micrographs", images, "--masks", masks, "-o", tmp_path, "--um-per-px", 20, "--json"
    )
    result = json.loads(done.stdout)
    assert result == json.loads((tmp_path / "result.json").read_text("utf-8"))
    truth = np.array([read_classes(path) for path in sorted(masks.iterdir())])
    for record, mask in zip(result["inputs"], truth, strict=True):
        assert np.array_equal(cv2.imread(str(tmp_path / record["labels"]), -1), mask)
        assert record["paste_percent"] == pytest.approx(
            100 * (mask[mask < 3] == 0).mean(), abs=0.01
        )
        assert record["heights"] is None
    air = 100 * (truth[truth < 3] == 2).mean()
    rows = list(csv.DictReader((tmp_path / "figures.csv").read_text("utf-8").splitlines()))
    assert (
        float(rows[-1]["air_percent"])
        == result["pooled"]["air_percent"]
        == pytest.approx(air, abs=0.01)
    )
    assert "shorter than EN 480-11" in (tmp_path / "report.html").read_text("utf-8")


def test_there_is_no_default_model(asbuilt, simulated, tmp_path):
    done = asbuilt("micrographs", simulated / "images/val", "-o", tmp_path / "out", status=2)
    assert "--model or --masks" in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options", [{"um_per_px": 0.0106}, {"um_per_px": float("nan")}, {"paste_percent": 0.27}]
)
def test_a_value_in_another_unit_is_refused(simulated, tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", "-")):
        jobs.micrographs(
            simulated / "images/val", tmp_path, masks=simulated / "masks/val", **options
        )


def test_a_damaged_image_gets_one_line_and_leaves_results_intact(
    asbuilt, simulated, starter, tmp_path
):
    good = next((simulated / "images/val").iterdir())
    jobs.micrographs(good, tmp_path / "out", model=starter)
    before = (tmp_path / "out/result.json").read_bytes()
    (bad := tmp_path / "cut.png").write_bytes(good.read_bytes()[:9000])
    done = asbuilt("micrographs", good, bad, "--model", starter, "-o", tmp_path / "out", status=2)
    assert done.stderr.count("\n") == 1 and "cut.png" in done.stderr
    assert (tmp_path / "out/result.json").read_bytes() == before


def test_images_of_one_name_keep_their_own_labels(simulated, starter, tmp_path):
    paths = [tmp_path / "a/=1+1&.png", tmp_path / "b/=1+1&.png"]
    for path, source in zip(paths, sorted((simulated / "images/train").iterdir()), strict=False):
        path.parent.mkdir()
        shutil.copy(source, path)
    result = jobs.micrographs(paths, tmp_path / "out", model=starter)
    assert len({record["labels"] for record in result["inputs"]}) == 2
    assert "simulated" in result["notes"][0]
    assert "=1+1&amp;.png" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "\n'=1+1&.png" in (tmp_path / "out/figures.csv").read_text("utf-8")
    with pytest.raises(InputError, match="mask of both"):
        jobs.micrographs(paths, tmp_path / "again", masks=tmp_path / "out/labels")


def test_the_starter_on_unseen_sections(starter, tmp_path):
    jobs.synth_micrographs(tmp_path, 20, size=320, seed=4242, jobs=1)
    model, agreement = Model("micrographs", starter), []
    scores = Scores(model.card.channels)
    for path in (tmp_path / "images").rglob("*.png"):
        place = path.relative_to(tmp_path / "images")
        found = segmentation.segment(model, read_micrograph(path))
        scores.add(read_classes(tmp_path / "masks" / place), found.labels)
        if (known := tmp_path / "heights" / place).exists() and (true := read_heights(known)).any():
            agreement.append(np.corrcoef(true.ravel(), found.height.ravel())[0, 1])
    assert scores.summary()["mean_iou"] >= 0.9
    assert abs(scores.summary()["air_error_points"]) <= 0.3
    assert np.median(agreement) > 0.7


class Brightness:
    """Stands in for a model: dark is aggregate, and the height is the brightness."""

    def __init__(self, shrink):
        self.card = ModelCard(
            "micrographs", "unet", ["paste", "aggregate", "height"], [], {"shrink": shrink}
        )

    def run(self, images):
        grey = images[..., 0] / np.float32(256)
        return [np.stack([grey, 1 - grey, grey], axis=1)]


@pytest.mark.parametrize("shrink", [1, 4])
@pytest.mark.parametrize("shape", [(1, 3), (803, 1001)])
def test_windows_leave_no_seam_or_shift(monkeypatch, shrink, shape):
    monkeypatch.setattr(segmentation, "_WINDOW", 160)
    y, x = np.indices(shape)
    grey = (128 + 100 * np.sin(x / 40) * np.cos(y / 50)).round().astype(np.uint8)
    found = segmentation.segment(Brightness(shrink), np.dstack([grey] * 3))
    assert np.abs(found.height.astype(int) - grey)[2:-2, 2:-2].max(initial=0) <= (shrink > 1) * 2
    clear = np.abs(grey.astype(int) - 128) > 5
    assert np.array_equal(found.labels[clear], np.where(grey < 128, 1, 0)[clear])


def test_only_coarse_labels_are_learnt_at_a_coarse_scale():
    coarse = cv2.circle(np.zeros((600, 600), np.uint8), (300, 300), 150, 1, -1)
    fine = coarse.copy()
    fine[5:100:9, 5:100:9] = 2
    assert (harmless_shrink([coarse]), harmless_shrink([fine])) == (8, 1)


def test_scores_by_hand():
    scores = Scores(["paste", "air", "outside"])
    scores.add(np.array([[0, 1, 2, 2, 255]], np.uint8), np.array([[0, 0, 0, 2, 2]], np.uint8))
    summary = scores.summary()
    assert summary["iou"] == pytest.approx({"paste": 2 / 3, "air": 1 / 2})
    assert summary["air_error_points"] == pytest.approx(40 - 50)


def test_voids_in_white_are_not_taken_for_holes(simulated, tmp_path):
    image = next((simulated / "images/val").iterdir())
    mask = np.zeros((128, 128), np.uint8)
    mask[::9, ::9] = 255
    cv2.imwrite(str(tmp_path / image.name), mask)
    with pytest.raises(InputError, match="white on black"):
        jobs.micrographs(image, tmp_path / "out", masks=tmp_path)
