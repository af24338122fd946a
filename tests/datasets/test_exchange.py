"""Export and import, against Ultralytics and pycocotools."""

import json
import shutil

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.annotations import fill_polygon
from asbuilt.formats.datasets import (
    Sample,
    open_dataset,
    outlines,
    renumber,
    write_manifest,
    write_sample,
)
from asbuilt.formats.images import read_mask, write_image
from asbuilt.formats.splits import assign_splits, find_scenes

GREY = np.full((40, 60, 3), 99, np.uint8)
STRIPS = np.zeros((40, 60), np.uint16)
STRIPS[4:12, 6:54], STRIPS[12:22, 6:54] = 1, 2
CORNERS = [[6, 4, 54, 4, 54, 12, 6, 12], [6, 12, 54, 12, 54, 22, 6, 22]]
LINES = "".join(
    f"{n} {' '.join(map(str, np.divide(c, [60, 40] * 4)))}\n" for n, c in enumerate(CORNERS)
)


def blobs(seed):
    """Return ids with holes, islands in holes, pieces and single pixels."""
    field = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(37, 45)), (0, 0), 1.2)
    return renumber(np.digitize(field, [-0.1, 0.1, 0.3]))[0]


def labels_of(folder):
    dataset = open_dataset(folder)
    return {
        f.place.with_suffix("").as_posix(): f.instances(len(dataset.classes))
        for _, f in dataset.samples()
    }


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def coco_file(names, **changes):
    annotations = [
        {"id": 2 * n + k, "image_id": n, "category_id": k + 1, "segmentation": [CORNERS[k]]}
        | changes
        for n in range(len(names))
        for k in (0, 1)
    ]
    categories = [{"id": 0, "name": "project", "supercategory": "none"}]
    categories += [{"id": 1, "name": "crack"}, {"id": 2, "name": "void"}]
    images = [
        {"id": n, "file_name": name, "width": 60, "height": 40} for n, name in enumerate(names)
    ]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


@pytest.fixture(scope="module")
def holed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("holed")
    for number, split in enumerate(["train", "train", "val", "test"]):
        ids = blobs(number)
        write_sample(
            folder,
            split,
            "abcd"[number],
            Sample(np.zeros((*ids.shape, 3), np.uint8), ids, [2, 0, 1]),
        )
    write_manifest(folder, "objects", ["x", "y", "z"], {})
    return folder


@given(st.integers(0, 10_000))
def test_polygons_keep_holes_and_pieces(seed):
    ids = blobs(seed)
    for number, corners in enumerate(outlines(ids), 1):
        assert np.array_equal(fill_polygon(corners, ids.shape), ids == number)


@given(st.integers(0, 10_000))
def test_a_polygon_holds_the_pixels_whose_middles_it_holds(seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
    corners = rng.uniform(2, 25, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)]) + 12
    y, x = np.indices((30, 24)) + 0.5
    assert np.array_equal(
        fill_polygon(corners, (30, 24)), shapely.contains_xy(shapely.Polygon(corners), x, y)
    )


def test_ultralytics_draws_the_masks_back(walls, tmp_path):
    pytest.importorskip("asbuilt.train.yolo_weights")
    from ultralytics.data.utils import polygon2mask, verify_image_label
    from ultralytics.utils.ops import resample_segments

    holed = STRIPS.copy()
    holed[6:9, 20:30] = holed[12:22, 30:36] = 0  # A hole, and a break.
    write_sample(tmp_path, "train", "a", Sample(GREY, holed, [0, 0]))
    scores = []
    for _, files in [*open_dataset(walls).samples(), *open_dataset(tmp_path).samples()]:
        paths = str(files.image), str(files.beside("labels", ".txt"))
        _, _, shape, segments, *_, message = verify_image_label((*paths, "", False, 3, 0, 0, False))
        ids = read_mask(files.mask)
        assert (message, len(segments)) == ("", ids.max())
        count = max([1000, *(len(segment) + 1 for segment in segments)])
        for number, segment in enumerate(resample_segments(segments, count), 1):
            drawn = polygon2mask(shape, [(segment * shape[::-1]).ravel()]) > 0
            scores.append((drawn & (ids == number)).sum() / (drawn | (ids == number)).sum())
    # Its fill draws the cut between two pieces as a line, which counts only beside a sliver.
    assert np.mean(scores) > 0.99 and np.quantile(scores, 0.05) >= 0.95 and min(scores[-2:]) > 0.98


def test_pycocotools_loads_the_export(holed, tmp_path):
    jobs.export_dataset(holed, tmp_path, format="coco")
    coco = COCO(tmp_path / "annotations/instances_train.json")
    assert len(coco.imgs) == 2
    for image in coco.imgs.values():
        assert (tmp_path / "images/train" / image["file_name"]).exists()
        ids, annotations = (
            read_mask(holed / "masks/train" / image["file_name"]),
            coco.imgToAnns[image["id"]],
        )
        assert [coco.cats[a["category_id"]]["name"] for a in annotations] == ["z", "x", "y"]
        for number, annotation in enumerate(annotations, 1):
            assert np.array_equal(coco.annToMask(annotation), ids == number)
            assert annotation["bbox"] == run_lengths.toBbox(annotation["segmentation"]).tolist()


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_a_round_trip_changes_nothing(holed, tmp_path, kind):
    jobs.export_dataset(holed, tmp_path / "out", format=kind)
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "out")
    assert jobs.import_dataset(archive, tmp_path / "back")["classes"] == ["x", "y", "z"]
    np.testing.assert_equal(labels_of(tmp_path / "back"), labels_of(holed))


def test_oriented_boxes_follow_a_tilted_strip(tmp_path):
    ids = np.zeros((200, 200), np.uint16)
    ids[fill_polygon(cv2.boxPoints(((100, 60), (120, 14), 20)).astype(float), ids.shape)] = 1
    ids[fill_polygon(cv2.boxPoints(((100, 150), (400, 20), -10)).astype(float), ids.shape)] = 2
    write_sample(
        tmp_path / "set", "train", "a", Sample(np.zeros((200, 200, 3), np.uint8), ids, [0, 0])
    )
    jobs.export_dataset(tmp_path / "set", tmp_path / "obb", format="obb")
    rows = np.loadtxt(tmp_path / "obb/labels/train/a.txt")[:, 1:]
    assert rows.min() >= 0 and rows.max() <= 1
    for number, corners in enumerate(200 * rows.reshape(2, 4, 2), 1):
        drawn = fill_polygon(
            cv2.boxPoints(cv2.minAreaRect(np.float32(corners))).astype(float), ids.shape
        )
        assert (drawn & (ids == number)).sum() > 0.87 * (drawn | (ids == number)).sum()


def roboflow_yolo(root):
    write_text(root / "data.yaml", "train: ../train/images\nnc: 2\nnames: ['crack', 'void']\n")
    write_image(root / "train/images/a_jpg.rf.01.jpg", GREY)
    write_text(root / "train/labels/a_jpg.rf.01.txt", "\ufeff\r\n" + LINES.replace("\n", " \r\n"))


def roboflow_coco(root):
    write_image(root / "train/a.jpg", GREY)
    write_text(root / "train/_annotations.coco.json", coco_file(["a.jpg"]))


def cvat_coco(root):
    write_image(root / "images/default/site/A.PNG", GREY)
    document = json.loads(coco_file(["site\\A.PNG"]))
    runs = np.diff(np.flatnonzero(np.diff(STRIPS.T.ravel() == 2, prepend=True, append=True)))
    document["annotations"][1] |= {
        "iscrowd": 1,
        "segmentation": {"size": [40, 60], "counts": runs.tolist()},
    }
    write_text(root / "annotations/instances_default.json", json.dumps(document))


def cvat_masks(root):
    write_image(root / "JPEGImages/a.jpg", GREY)
    colours = np.uint8([(0, 0, 0), (250, 50, 83), (51, 221, 255)])
    write_image(root / "SegmentationClass/a.png", colours[STRIPS])
    write_image(
        root / "SegmentationObject/a.png", np.uint8([(0, 0, 0), (0, 128, 0), (128, 0, 0)])[STRIPS]
    )
    write_text(
        root / "labelmap.txt", "# label\nbackground:0,0,0::\ncrack:250,50,83::\nvoid:51,221,255::\n"
    )


@pytest.mark.parametrize("layout", [roboflow_yolo, roboflow_coco, cvat_coco, cvat_masks])
def test_other_tools_layouts(tmp_path, layout):
    layout(tmp_path / "source")
    summary = jobs.import_dataset(tmp_path / "source", tmp_path / "set")
    assert (summary["task"], summary["classes"]) == ("objects", ["crack", "void"])
    np.testing.assert_equal(list(labels_of(tmp_path / "set").values()), [(STRIPS, [0, 1])])


@pytest.mark.parametrize(
    "mask",
    [
        STRIPS * 300,
        np.uint8([(0, 0, 0), (0, 9, 200), (200, 9, 0)])[STRIPS],
        np.dstack([np.uint8(STRIPS)] * 3),
    ],
)
def test_mask_folders(tmp_path, mask):
    write_image(tmp_path / "source/Images/a.jpg", GREY)
    write_image(tmp_path / "source/Masks/a_mask.png", mask)
    jobs.import_dataset(tmp_path / "source", tmp_path / "set", task="filaments")
    assert np.array_equal(labels_of(tmp_path / "set")["train/a"][0], STRIPS)


def test_painted_grooves_part_filaments(tmp_path):
    grooves = np.zeros((40, 60), np.uint8)
    grooves[8:12], grooves[27:33, 3:55] = 255, 255
    write_image(tmp_path / "source/photos/a.png", GREY)
    write_image(tmp_path / "source/grooves/a.png", grooves)
    assert jobs.import_dataset(tmp_path / "source", tmp_path / "set")["task"] == "filaments"
    columns = np.unique(labels_of(tmp_path / "set")["train/a"][0].T, axis=0)
    assert columns.tolist() == [[1] * 10 + [2] * 20 + [3] * 10]


def test_micrographs_keep_their_classes(tmp_path):
    write_sample(tmp_path / "set", "train", "a", Sample(GREY, np.uint8(STRIPS), None))
    write_manifest(tmp_path / "set", "micrographs", ["paste", "aggregate", "air"], {})
    jobs.export_dataset(tmp_path / "set", tmp_path / "coco")
    for source in ("coco", "set"):
        jobs.import_dataset(tmp_path / source, tmp_path / "back", task="micrographs")
        assert np.array_equal(read_mask(tmp_path / "back/masks/train/a.png"), STRIPS)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("labels/a.txt", "0 0.5 0.5 0.2 0.2", "line 1 is a box"),
        ("labels/a.txt", "\n0 6 4 54 4 54 12", "line 2 must be a class and at least three corners"),
        ("labels/a.txt", "0 0,1 0,1 0,5 0,1 0,5 0,5", "must be numbers"),
        ("labels/a.txt", "0.5 0 0 1 0 1 1", "no name"),
        ("a.json", coco_file(["a.png"])[:-9], "not a COCO file"),
        ("a.json", coco_file(["../../b.png"]), "is not in"),
        ("a.json", coco_file(["a.png"], segmentation=[]), "without outlines"),
        (
            "a.json",
            coco_file(["a.png"], segmentation={"size": [40, 60], "counts": "9~~~0"}),
            "damaged",
        ),
        ("a.json", coco_file(["a.png"]).replace('"width": 60', '"width": 30'), "another size"),
        ("notes.md", "", "no images with labels"),
    ],
)
def test_bad_labels_are_refused(tmp_path, name, text, cause):
    write_image(tmp_path / "source/images/a.png", GREY)
    write_text(tmp_path / "source" / name, text)
    with pytest.raises(InputError, match=cause):
        jobs.import_dataset(tmp_path / "source", tmp_path / "set")
    assert not (tmp_path / "set").exists()


def test_no_conversion_writes_into_its_source(holed):
    for convert in (jobs.export_dataset, jobs.import_dataset):
        with pytest.raises(InputError, match="lies in the input"):
            convert(holed, holed)


def test_a_wall_in_two_of_the_sources_splits_ends_in_one(asbuilt, tmp_path):
    places = ["train/north_1", "train/north_2", "valid/north_3", "valid/south_1", "test/east"]
    for place in places:
        split, name = place.split("/")
        write_image(tmp_path / f"source/{split}/images/{name}.png", GREY)
        write_text(tmp_path / f"source/{split}/labels/{name}.txt", LINES)
    done = asbuilt("import", tmp_path / "source", "-o", tmp_path / "set")
    assert "1 images changed their split" in done.stdout
    assert set(labels_of(tmp_path / "set")) == {
        *places[:2],
        "train/north_3",
        "val/south_1",
        "test/east",
    }


@pytest.mark.parametrize(
    ("names", "rule", "groups"),
    [
        (["10", "11", "1150", "1151"], "auto", [0, 0, 1, 1]),
        (["a/1", "a/900", "b/1"], "auto", [0, 0, 1]),
        (["x_jpg.rf.a1", "x_jpg.rf.b2", "y_jpg.rf.c3"], "image", [0, 0, 1]),
        (["w1-left", "w1-right", "w2-left"], r"^(w\d)", [0, 0, 1]),
    ],
)
def test_scenes_from_names(names, rule, groups):
    assert np.unique(find_scenes(names, rule), return_inverse=True)[1].tolist() == groups


def test_scenes_are_shared_out_eight_to_one_to_one():
    splits = assign_splits([str(n // 5) for n in range(200)], [None] * 200)
    assert [splits.count(split) for split in ("train", "val", "test")] == [160, 20, 20]
    assert all(len(set(splits[n : n + 5])) == 1 for n in range(0, 200, 5))
