"""`project`, `predict` and `evaluate`."""

import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.clouds import read_cloud, read_point_properties, write_cloud
from asbuilt.formats.coco import coco_annotations, coco_document
from asbuilt.formats.datasets import open_dataset
from asbuilt.formats.images import read_mask, read_photo
from asbuilt.geometry.camera import Camera
from asbuilt.geometry.cloud import Cloud
from asbuilt.infer.instances import Instances, PointLabels
from asbuilt.infer.scoring import Scores

SITE = np.array([604_321.5, 5_792_468.25, 83.0])


@pytest.fixture
def board(tmp_path):
    """A cloud of a board 0.6 m by 0.3 m with a red and a blue patch, and each point's class."""
    x, z = (
        axis.ravel() for axis in np.meshgrid(np.arange(0, 0.6, 0.003), np.arange(0, 0.3, 0.003))
    )
    classes = np.select([np.hypot(x - 0.15, z - 0.15) < 0.1, (x > 0.3) & (z < 0.15)], [0, 1], -1)
    colours = np.uint8([(230, 40, 40), (40, 60, 230), (90, 90, 90)])[classes]
    write_cloud(tmp_path / "board.ply", Cloud(np.column_stack([x, 0 * x, z]) + SITE, colours))
    return tmp_path / "board.ply", classes


def strips(*edges, scores=None):
    ids = np.zeros((60, 50), np.uint16)
    for number, (top, bottom) in enumerate(edges, 1):
        ids[top:bottom] = number
    return Instances(ids, np.array(scores or [1.0] * len(edges)), np.zeros(len(edges), int))


def test_each_window_has_the_camera_that_shows_its_points(board, tmp_path):
    summary = jobs.project(board[0], tmp_path / "set", gsd=2, window=64)
    samples, points = (
        open_dataset(tmp_path / "set", labelled=False).splits["train"],
        read_cloud(board[0]).points,
    )
    assert len(samples) == summary["windows"] >= 15  # 300 × 150 px and a margin.
    shown = set()
    for files in samples:
        camera = Camera.from_json(
            json.loads(files.beside("cameras", ".json").read_text())["camera"]
        )
        index, depth = (np.load(files.beside(name, ".npy")) for name in ("index", "depth"))
        assert read_photo(files.image).shape == (64, 64, 3)
        back = camera.unproject(np.argwhere(index >= 0)[:, ::-1] + 0.5, depth[index >= 0])
        assert np.median(np.linalg.norm(back - points[index[index >= 0]], axis=1)) < 0.0022
        assert files.mm_per_px() == pytest.approx(2)
        shown |= set(index.ravel())
    assert len(shown) > 0.9 * len(points)


def test_labels_go_back_onto_the_points(asbuilt, board, colour_model, tmp_path, contents):
    cloud, classes = board
    jobs.project(cloud, tmp_path / "labelled", window=64, model=colour_model)
    jobs.project(cloud, tmp_path / "set", window=64)
    moved = cloud.rename(cloud.with_name("moved.ply"))
    assert "--cloud" in jobs.predict(tmp_path / "set", tmp_path / "out", model=colour_model)["note"]
    asbuilt(
        "predict",
        tmp_path / "set",
        "-o",
        tmp_path / "out",
        "--model",
        colour_model,
        "--cloud",
        moved,
    )
    labels = read_point_properties(tmp_path / "out/points/board.ply", ["instance", "class"])
    assert (labels["class"] == classes).mean() > 0.97
    assert np.unique(labels["instance"]).tolist() == [0, 1, 2]  # One each, through all windows.
    assert np.array_equal(
        read_cloud(tmp_path / "out/points/board.ply").points, read_cloud(moved).points
    )
    for folder in ("masks", "labels", "points"):
        assert contents(tmp_path / "labelled" / folder) == contents(tmp_path / "out" / folder)
    assert open_dataset(tmp_path / "labelled").provenance["labels"] == "model-labelled"


def test_a_small_view_fills_a_window_and_labels_only_its_surface(root, tmp_path):
    jobs.project(root / "assets/wall-scan.laz", tmp_path, model="shipped")
    files = open_dataset(tmp_path).splits["train"][0]
    ids, index = read_mask(files.mask), np.load(files.beside("index", ".npy"))
    assert ids.shape == index.shape == (512, 512)
    assert ids.max() > 10 and not ids[index < 0].any()


def test_a_changed_cloud_gets_no_labels(board, colour_model, tmp_path):
    jobs.project(board[0], tmp_path / "set")
    write_cloud(board[0], Cloud(read_cloud(board[0]).points[::-1]))
    with pytest.raises(InputError, match="has changed"):
        jobs.predict(tmp_path / "set", tmp_path / "out", model=colour_model)


def test_views_that_share_points_share_ids():
    points = PointLabels(10)
    points.add(np.arange(6), Instances(np.array([1, 1, 1, 2, 2, 0]), np.ones(2), np.array([0, 1])))
    points.add(
        np.arange(3, 9), Instances(np.array([2, 2, 2, 2, 1, 1]), np.ones(2), np.array([0, 1]))
    )
    assert [a.tolist() for a in points.result()] == [
        [1, 1, 1, 2, 2, 2, 2, 3, 3, 0],
        [0, 0, 0, 1, 1, 1, 1, 0, 0, -1],
    ]


def test_sections_of_a_real_member_are_prelabelled(shared, tmp_path):
    jobs.project(
        shared / "data/steel-scans/column.xyz",
        tmp_path,
        view="sections",
        sections=3,
        model="shipped",
    )
    dataset = open_dataset(tmp_path)
    found = [dataset.classes[c] for _, files in dataset.samples() for c in files.instances(98)[1]]
    assert len(found) >= 2 and {name[3:6] for name in found} == {"240"}  # It is an HEB240.


def test_depths_and_cameras_give_a_labelled_surface(walls, tmp_path):
    result = jobs.predict(walls, tmp_path)
    assert len(result["inputs"]) == 14
    ids = read_mask(tmp_path / "masks/train/000000-0.png")
    depth = np.load(walls / "depth/train/000000-0.npy")
    labels = read_point_properties(tmp_path / "points/train/000000-0.ply", ["instance"])
    assert ids.max() > 0 and np.array_equal(labels["instance"], ids[np.isfinite(depth)])


def test_images_that_share_a_name_get_a_mask_each(shapes, colour_model, tmp_path):
    one, other = shapes / "images/val/s20.png", tmp_path / "s20.png"
    other.write_bytes((shapes / "images/val/s21.png").read_bytes())
    result = jobs.predict([one, other], tmp_path / "out", model=colour_model)
    for record, name in zip(result["inputs"], ["s20", "s21"], strict=True):
        assert [found["class"] for found in record["instances"]] == ["disc", "bar"]
        assert np.array_equal(
            read_mask(tmp_path / "out" / record["mask"]),
            read_mask(shapes / f"masks/val/{name}.png"),
        )


def test_a_model_for_another_task_is_refused(root, walls, shapes, tmp_path):
    with pytest.raises(InputError, match="a model for steel, not for filaments"):
        jobs.evaluate(walls, model=root / "assets/steel.onnx")
    with pytest.raises(InputError, match="give --model"):
        jobs.predict(shapes / "images/val", tmp_path)


def test_a_perfect_model_scores_one(asbuilt, shapes, colour_model):
    scores = json.loads(asbuilt("evaluate", shapes, "--model", colour_model, "--json").stdout)
    assert (scores["split"], scores["images"], scores["instances"]) == ("val", 4, 8)
    for name in ("precision", "recall", "box_map50", "mask_map50", "mask_map50_95"):
        assert scores[name] == pytest.approx(1)
    assert scores["mean_error_mm"] == 0


def test_scores_are_cocos_and_errors_millimetres():
    truth = strips((0, 10), (10, 20), (20, 30), (30, 40))
    found = strips((0, 12), (12, 20), (20, 30), (45, 55), scores=[0.9, 0.6, 0.7, 0.8])
    scores = Scores(1, heights=True)
    scores.add(truth, found, 0.5)
    summary = scores.summary()
    assert (summary["precision"], summary["recall"]) == (0.75, 0.75)
    assert summary["mean_error_mm"] == pytest.approx((1 + 1 + 0) / 3)
    coco = COCO()
    coco.dataset = coco_document([("a", truth.ids, truth.classes)], ["filament"])
    coco.createIndex()
    results = coco_annotations(1, found.ids, found.classes)
    results = coco.loadRes([r | {"score": s} for r, s in zip(results, found.scores, strict=True)])
    for name, kind in (("mask", "segm"), ("box", "bbox")):
        peer = COCOeval(coco, results, kind)
        peer.evaluate(), peer.accumulate(), peer.summarize()
        assert (summary[f"{name}_map50_95"], summary[f"{name}_map50"]) == pytest.approx(
            peer.stats[:2]
        )


def test_finding_nothing_scores_nothing():
    scores = Scores(1, heights=True)
    scores.add(strips((0, 10)), strips(), None)
    summary = scores.summary()
    assert (summary["mask_map50"], summary["recall"], summary["mean_error_mm"]) == (0, 0, None)
