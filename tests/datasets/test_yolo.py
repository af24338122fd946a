"""The YOLO back end, against Ultralytics itself."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from asbuilt import jobs
from asbuilt.errors import InputError
from asbuilt.formats.datasets import Sample, open_dataset, write_sample
from asbuilt.formats.images import read_photo
from asbuilt.infer import yolo
from asbuilt.infer.model import Model
from asbuilt.jobs.training import Options, Run, open_datasets

torch = pytest.importorskip("torch")
yolo_weights = pytest.importorskip("asbuilt.train.yolo_weights")


def run_of(dataset, **options):
    return Run(open_datasets(dataset), Options(**{"arch": "yolo", "init": "scratch"} | options))


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    run = run_of(shapes, epochs=2, steps=60, batch=4, learning_rate=0.004, device="cpu")
    run.task.begin_epoch = lambda finished: setattr(run.task._windows, "mosaic", False)
    list(run.trainer.epochs())
    path = tmp_path_factory.mktemp("yolo") / "model.onnx"
    run.export(path)
    return path, run.trainer.network.yolo


def test_it_learns_the_users_classes(shapes, trained):
    assert jobs.evaluate(shapes, model=trained[0])["mask_map50"] > 0.7


def test_its_export_runs_without_torch(shapes, trained, tmp_path):
    script = (
        "import sys; sys.modules.update(torch=None, ultralytics=None, onnx=None)\n"
        "from asbuilt import jobs\n"
        "print(len(jobs.predict(*sys.argv[1:3], model=sys.argv[3])['inputs'][0]['instances']))"
    )
    command = [sys.executable, "-c", script, shapes / "images/val/s20.png", tmp_path, trained[0]]
    assert int(subprocess.check_output(command)) > 0


def test_our_decoding_gives_ultralytics_masks(shapes, trained):
    from ultralytics.utils.nms import non_max_suppression
    from ultralytics.utils.ops import process_mask_native

    image = np.hstack(
        [read_photo(shapes / "images/val/s20.png"), np.full((64, 32, 3), 90, np.uint8)]
    )
    model = Model("objects", trained[0])
    with torch.no_grad():
        (detections, prototypes), _ = trained[1].eval()(
            torch.tensor(image).permute(2, 0, 1)[None] / 255
        )
    assert model.run(image[None])[1] == pytest.approx(detections.numpy(), abs=0.01)
    best = non_max_suppression(detections, 0.05, nc=2)[0][:1]
    boxes = best[:, :4] - 0.5  # It crops by the pixels' corners, and we by their middles.
    theirs = process_mask_native(prototypes[0], best[:, 6:], boxes, (64, 96))[0].numpy() > 0
    found = yolo._window(model, image, best[0, 4].item() - 1e-4)
    assert (found.scores[0], found.classes[0]) == pytest.approx(best[0, 4:6].tolist(), abs=1e-3)
    assert (theirs & (found.ids == 1)).sum() > 0.99 * (theirs | (found.ids == 1)).sum()


def test_its_export_is_a_start_again(shapes, trained):
    again = run_of(shapes, arch=None, init=trained[0]).trainer.network.yolo.state_dict()
    for name, weights in trained[1].state_dict().items():
        assert "num_batches" in name or torch.equal(weights, again[name].cpu()), name


def test_ultralytics_trains_on_our_set_and_we_start_from_its_checkpoint(
    walls, tmp_path, monkeypatch
):
    from ultralytics import YOLO

    monkeypatch.setattr("ultralytics.data.utils.check_font", lambda name: None)  # A download.
    dataset = shutil.copytree(walls, tmp_path / "set")
    theirs = YOLO("yolov8n-seg.yaml")
    options = {"epochs": 1, "imgsz": 64, "batch": 6, "plots": False, "amp": False, "device": "cpu"}
    theirs.train(data=dataset / "data.yaml", project=tmp_path, name="theirs", **options)
    labels = theirs.trainer.train_loader.dataset.labels
    counts = [len(files.instances(1)[1]) for files in open_dataset(dataset).splits["train"]]
    assert [len(label["segments"]) for label in labels] == counts
    checkpoint = tmp_path / "theirs/weights/best.pt"
    run = run_of(dataset, arch=None, init=checkpoint)
    assert run.task.name == "yolov8n-seg"
    first = run.trainer.network.yolo.model[0].conv.weight.cpu()
    assert torch.equal(first, theirs.model.model[0].conv.weight.float())


def test_a_checkpoint_runs_no_code(shapes, tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Planted()}, tmp_path / "bad.pt")
    with pytest.raises(InputError, match="safe to load"):
        run_of(shapes, init=tmp_path / "bad.pt")
    (tmp_path / "bad.pt").rename(tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="no checkpoint"):
        jobs.train(shapes, tmp_path, arch="yolo", init="scratch", resume=True)
    assert not (tmp_path / "ran").exists()


def test_pretrained_weights_are_fetched_once_or_done_without(
    shapes, trained, tmp_path, monkeypatch
):
    asked = []

    def download(path, progress):
        asked.append(path.name)
        if len(asked) == 1:
            raise ConnectionError
        path.parent.mkdir(parents=True)
        torch.save({"model": trained[1]}, path)

    monkeypatch.setattr(yolo_weights, "_OFFLINE", False)
    monkeypatch.setattr(yolo_weights.downloads, "attempt_download_asset", download)
    monkeypatch.setattr(torch.hub, "get_dir", lambda: tmp_path)
    runs = [run_of(shapes, init=None) for _ in range(3)]
    assert [run.from_scratch_instead for run in runs] == [True, False, False]
    assert asked == ["yolo11n-seg.pt"] * 2
    assert torch.equal(
        runs[2].trainer.network.yolo.model[0].conv.weight.cpu(), trained[1].model[0].conv.weight
    )


def test_long_thin_strips_keep_their_labels(tmp_path):
    ids = np.repeat(np.arange(1, 129, dtype=np.uint16), 2)[:, None].repeat(256, axis=1)
    write_sample(tmp_path, "train", "a", Sample(np.zeros((256, 256, 3), np.uint8), ids, [0] * 128))
    task = run_of(tmp_path, task="filaments").task
    files, rng = open_dataset(tmp_path).splits["train"], np.random.default_rng(0)
    _, (rows, masks, _) = task.batch(files, rng, False)
    assert np.array_equal(masks[0], ids) and rows[:, 5] * 256 == pytest.approx(2)
    _, (rows, masks, _) = task.batch(files, rng, True)
    assert len(rows) == masks.max() == len(np.unique(masks[masks > 0])) > 60


def test_the_published_settings(walls, tmp_path):
    jobs.synth_steel(tmp_path, 2, size=128)
    steel = run_of(tmp_path, preset="published")
    assert (steel.task.name, steel.task.scale) == (
        "yolov8n-seg",
        {"window_px": 640, "mm_per_px": 1.6},
    )
    assert steel.trainer.optimiser.defaults["betas"][0] == 0.9179
    assert (steel.task.batch_size, steel.task.epochs, steel.task.learning_rate) == (9, 150, 9.28e-5)
    printed = run_of(walls, preset="published", batch=4)
    assert (printed.task.name, printed.task.scale, printed.task.batch_size) == (
        "yolo11s-seg",
        {"window_px": 512},
        4,
    )
    assert isinstance(printed.trainer.optimiser, torch.optim.SGD)


def test_a_newer_network_trains_on_sections(tmp_path):
    jobs.synth_steel(tmp_path / "set", 3, size=128)
    options = {"network": "yolo26n-seg", "init": "scratch", "epochs": 1, "steps": 1, "batch": 2}
    model = jobs.train(tmp_path / "set", tmp_path / "out", **options)["model"]
    assert Model("steel", tmp_path / "out/model.onnx").card.provenance["network"] == "yolo26n-seg"
    assert jobs.evaluate(tmp_path / "set", model=model)["images"] == 1
    with pytest.raises(InputError, match="--network"):
        run_of(tmp_path / "set", network="../yolo99")
