"""The command groups, and the options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Check what was built against what was designed.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
synth_app = typer.Typer(help="Generate a labelled synthetic dataset.", rich_markup_mode=None)
app.add_typer(synth_app, name="synth")

CHECK_FAILED = 3  # The exit status under --strict.

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder to write.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Units = Annotated[
    str | None,
    typer.Option(metavar="m|cm|mm|ft|in", help="Unit of the cloud. Default: the file's, else m."),
]
ModelFile = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="ONNX model. Default: the shipped one."),
]

Count = Annotated[int, typer.Option("--count", "-n", metavar="COUNT", help="Number of samples.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Renderer = Annotated[str, typer.Option(metavar="fast|cycles", help="What draws the images.")]
Size = Annotated[int, typer.Option(metavar="PX", help="Side of the images.")]
Workers = Annotated[
    int | None, typer.Option("--jobs", metavar="N", help="Processes. Default: one for each core.")
]


def print_dataset(summary: dict[str, Any]) -> None:
    print("{dataset}: {train} training, {val} validation and {test} test images".format(**summary))


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1))
