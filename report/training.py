"""The curves and sample predictions of a training run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..formats.datasets import Dataset, SampleFiles
from ..formats.images import write_image
from ..formats.output import staged_file
from ..formats.results import version
from ..infer.model import Model
from ..infer.prediction import predict_labels
from .charts import Series, chart
from .dataset import labelled_tiles, read_image, sheet, tile
from .html import data_uri, write_report
from .tables import write_csv

_SAMPLES = 8
History = Sequence[dict[str, float]]


def write_history(folder: Path, history: History) -> None:
    with staged_file(folder / "history.csv") as scratch:
        write_csv(scratch, list(history[0]), [list(row.values()) for row in history])


def write_training_report(
    folder: Path, model: Model, history: History, shown: Sequence[tuple[Dataset, list[SampleFiles]]]
) -> None:
    """Write `training.html` and `predictions.jpg`, with a few of each dataset's samples."""
    groups = []
    for dataset, samples in shown:
        count = min(max(_SAMPLES // len(shown), 1), len(samples))
        for index in np.linspace(0, len(samples) - 1, count).astype(int):
            image = read_image(model.card.task, samples[index].image)
            labels, found = predict_labels(model, image)
            tiles = labelled_tiles(replace(dataset, task=model.card.task), samples[index])
            groups.append([*tiles, tile(image, labels, found is None, "predicted")])
    picture = sheet(groups)
    with staged_file(folder / "predictions.jpg") as scratch:
        write_image(scratch, picture)
    epoch, loss, held_out = np.array([[r["epoch"], r["loss"], r["val_loss"]] for r in history]).T
    series = [
        Series(epoch, loss, "#2563eb", "Training"),
        Series(epoch, held_out, "#ea580c", "Validation"),
    ]
    best = model.card.provenance["best"]
    series.append(
        Series(np.array([best["epoch"]]), np.array([best["val_loss"]]), "#ea580c", "Kept", "dots")
    )
    with staged_file(folder / "training.html") as scratch:
        write_report(
            scratch.parent,
            "training.html",
            {"version": version(), "model": model.describe()},
            curves=chart(series, "Epoch", "Loss", (720, 320), whole_x=True),
            samples=data_uri(picture),
        )
        scratch.with_name("report.html").rename(scratch)
