"""The options that the commands for datasets and training share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .app import print_dataset

Recipe = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="A preset or a TOML file; see asbuilt recipe."),
]
Shard = Annotated[str | None, typer.Option(metavar="I/N", help="Make only this part of the set.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's machines."),
]
Extras = Annotated[
    list[str] | None,
    typer.Option(metavar="depth,normals,cameras|all", help="Further ground truth to write."),
]

Datasets = Annotated[list[Path], typer.Argument(metavar="DATASET...")]
Task = Annotated[
    str | None,
    typer.Option(
        metavar="JOB",
        help="filaments, steel, micrographs or objects, if the dataset does not say.",
    ),
]
Arch = Annotated[
    str | None, typer.Option(metavar="unet|yolo", help="Default: as --init, else unet.")
]
Init = Annotated[
    str | None,
    typer.Option(metavar="FILE|shipped|scratch", help="Where to start. Default: pretrained."),
]
Preset = Annotated[
    str | None, typer.Option(metavar="small|published", help="Network and settings to use.")
]
Network = Annotated[
    str | None, typer.Option(metavar="NAME", help="For YOLO, such as yolo11s-seg or yolov8n-seg.")
]
Window = Annotated[
    int | None, typer.Option("--size", metavar="PX", help="Side of the network's windows.")
]
Epochs = Annotated[int | None, typer.Option(metavar="N", help="Passes over the images.")]
Device = Annotated[
    str | None, typer.Option(metavar="cpu|cuda|cuda:N", help="Default: cuda if there is one.")
]


def print_generated(summary: dict[str, Any]) -> None:
    print_dataset(summary)
    if shards := summary.get("shards"):
        print(f"The folder holds {len(shards['present'])} of {shards['of']} shards.")
    if device := summary.get("device"):
        print(f"Cycles rendered on {device}.")
