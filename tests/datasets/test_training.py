"""The loop, the U-Net and tuning."""

import csv
import json
import shutil
import socket
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from asbuilt import jobs, progress
from asbuilt.errors import InputError
from asbuilt.infer.model import Model
from asbuilt.jobs.training import Options, Run, open_datasets

torch = pytest.importorskip("torch")
pytest.importorskip("timm")
from asbuilt.train.loop import DivergedError, Plan, Source, Trainer  # noqa: E402
from asbuilt.train.tasks import Task  # noqa: E402

QUICK = {"steps": 2, "batch": 2}


class Line(Task):
    """Learns one number: 1 from the training images, against `held_out` in validation."""

    scale, channels, held_out, learning_rate, weight_decay = {}, [], 1.0, 0.02, 0.0

    def network(self, pretrained):
        network = torch.nn.Conv2d(3, 1, 1)
        torch.nn.init.zeros_(network.bias)
        return network

    def batch(self, files, rng, augment):
        self.seen += list(files) * augment
        target = np.float32([1.0 if augment else self.held_out])
        return np.zeros((len(files), 1, 1, 3), np.uint8), [target]

    def loss(self, logits, targets):
        return (logits[0] - targets[0]).square().mean()


def trainer_of(sources=None, minutes=None, **settings):
    task = Line([])
    vars(task).update(settings, seen=[])
    return Trainer(
        task, task.network(False), Plan(sources or [Source(["a"], ["b"])], minutes=minutes)
    )


def test_training_stops_early_and_keeps_the_best_epoch():
    trainer = trainer_of(held_out=0.4, epochs=60, patience=3)
    history = list(trainer.epochs())
    assert 4 < len(history) == trainer.best_row["epoch"] + 3 < 20
    assert trainer.best["bias"].item() == pytest.approx(0.4, abs=0.08)


def test_a_time_limit_ends_the_schedule(monkeypatch):
    trainer = trainer_of(minutes=1, epochs=10**6)
    monkeypatch.setattr("asbuilt.train.loop.clock", lambda: len(trainer.task.seen) / 16)
    assert list(trainer.epochs())[-1]["seconds"] == pytest.approx(60, abs=2)
    assert trainer.optimiser.param_groups[0]["lr"] < 0.01 * Line.learning_rate


def test_mixed_sets_are_drawn_in_their_shares():
    trainer = trainer_of([Source(["many"] * 300, [], 3), Source(["few"] * 20, [], 1)], epochs=1)
    list(trainer.epochs())
    assert Counter(trainer.task.seen) == {"many": 240, "few": 80}


def test_a_diverged_run_says_so():
    with pytest.raises(DivergedError, match="--learning-rate"):
        list(trainer_of(learning_rate=1e30).epochs())


def test_the_unet_learns_the_users_classes(shapes, tmp_path):
    jobs.train(shapes, tmp_path, init="scratch", epochs=3, steps=40, batch=4, learning_rate=0.01)
    scores = jobs.evaluate(shapes, model=tmp_path / "model.onnx")
    assert scores["mask_map50"] > 0.9
    card = Model("objects", tmp_path / "model.onnx").card
    assert (card.classes, card.scale, card.provenance["images"]) == (
        ["disc", "bar"],
        {"window_px": 64},
        20,
    )
    with (tmp_path / "history.csv").open() as file:
        losses = [float(row["loss"]) for row in csv.DictReader(file)]
    assert len(losses) == 3 and losses[2] < losses[0] / 2
    assert (
        "<svg" in (tmp_path / "training.html").read_text()
        and (tmp_path / "predictions.jpg").exists()
    )


def test_a_resumed_run_ends_as_an_unbroken_one(shapes, tmp_path):
    options = QUICK | {"init": "scratch", "epochs": 2, "device": "cpu"}

    def interrupt(step, fraction):
        if step.startswith("Epoch 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
        jobs.train(shapes, tmp_path / "a", **options)
    assert not (tmp_path / "a/model.onnx").exists()
    with pytest.raises(InputError, match="options that the run began with"):
        jobs.train(shapes, tmp_path / "a", resume=True, seed=1, **options)
    jobs.train(shapes, tmp_path / "a", resume=True, **options)
    jobs.train(shapes, tmp_path / "b", **options)
    assert (tmp_path / "a/model.onnx").read_bytes() == (tmp_path / "b/model.onnx").read_bytes()


def test_a_start_from_the_shipped_model_is_that_model(walls):
    run = Run(open_datasets(walls), Options(init="shipped", device="cpu"))
    images = np.random.default_rng(0).integers(256, size=(1, 64, 96, 3), dtype=np.uint8)
    with torch.no_grad():
        own = run.trainer.network.eval()(torch.tensor(images).permute(0, 3, 1, 2) / 255).sigmoid()
    assert own.numpy() == pytest.approx(Model("filaments").run(images)[0], abs=1e-3)


def test_synthetic_then_a_plain_folder(walls, tmp_path):
    for folder in ("images", "masks"):
        shutil.copytree(walls / folder / "val", tmp_path / "real" / folder)
    jobs.train(walls, tmp_path / "out", then=tmp_path / "real", init="shipped", epochs=1, **QUICK)
    provenance = Model("filaments", tmp_path / "out/model.onnx").card.provenance
    assert provenance["images"] == 1
    assert (
        provenance["init"]["sha256"] == Model("filaments", tmp_path / "out/first/model.onnx").sha256
    )
    assert provenance["init"]["init"]["sha256"] == Model("filaments").sha256


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "steel"}, "both filaments and steel"),
        ({"init": "assets/steel.onnx"}, "a model for steel"),
        ({"init": "shipped", "arch": "yolo"}, "--arch unet only"),
        ({"init": "README.md"}, "not an ONNX model"),
        ({"size": 256}, "--size does not apply"),
        ({"shares": [1, 2]}, "--share once for each"),
        ({"device": "cuda:99"}, "--device"),
        ({"epochs": 0}, "--epochs"),
        ({"resume": True}, "no run to resume"),
    ],
)
def test_bad_options_are_refused(root, walls, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(root)
    with pytest.raises(InputError, match=cause):
        jobs.train(walls, tmp_path / "out", **{"init": "scratch"} | options)
    assert not (tmp_path / "out").exists()


def test_tuning_keeps_the_best_trial_and_resumes(shapes, tmp_path):
    pytest.importorskip("optuna")
    options = {"init": "scratch", "epochs": 1, "steps": 2}
    jobs.tune(shapes, tmp_path, trials=2, **options)
    with pytest.raises(InputError, match="--resume"):
        jobs.tune(shapes, tmp_path, trials=3, **options)
    summary = jobs.tune(shapes, tmp_path, trials=3, resume=True, **options)
    with (tmp_path / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (
        len({row["learning_rate"] for row in rows}) == 3
        and float(rows[0]["learning_rate"]) == 0.004
    )
    assert summary["val_loss"] == min(float(row["val_loss"]) for row in rows)
    provenance = Model("objects", tmp_path / "model.onnx").card.provenance
    assert (
        json.loads((tmp_path / "best.json").read_text())["settings"].items() <= provenance.items()
    )


WATCHED = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("NETWORK", event)
        raise PermissionError
sys.addaudithook(refuse)
from asbuilt import jobs
for options in ({"init": "shipped"}, {"arch": "yolo", "init": "scratch", "size": 64}):
    model = jobs.train(sys.argv[1], "out", epochs=1, steps=1, batch=2, **options)["model"]
    jobs.predict(sys.argv[1] + "/images/val", "masks", model=model)
    jobs.filaments(sys.argv[1] + "/images/val", "result", model=model)
print("DONE", flush=True)
import socket
try:
    socket.socket().connect(("127.0.0.1", int(sys.argv[2])))
except PermissionError:
    pass
"""


def test_local_weights_need_no_network(walls, tmp_path, monkeypatch):
    pytest.importorskip("asbuilt.train.yolo_weights")
    for name in ("YOLO_OFFLINE", "YOLO_AUTOINSTALL", "ULTRALYTICS_SAFE_LOAD", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as own:  # To show that the watch works.
        command = [sys.executable, "-c", WATCHED, walls, str(own.getsockname()[1])]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "DONE\nNETWORK socket.connect\n", done.stderr
