"""`asbuilt export`, `asbuilt import`, `asbuilt predict` and `asbuilt evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ... import jobs
from ..app import AsJson, ModelFile, Output, app, print_dataset, print_json
from ..dataset_options import Task
from ..terminal import showing_progress

Dataset = Annotated[Path, typer.Argument(metavar="DATASET")]


@app.command("export")
def export_dataset(
    dataset: Dataset,
    output: Output,
    format: Annotated[
        str, typer.Option(metavar="coco|yolo|obb", help="Masks, polygons or oriented boxes.")
    ] = "coco",
) -> None:
    """Write a dataset for other tools."""
    with showing_progress():
        summary = jobs.export_dataset(dataset, output, format=format.lower())
    print_dataset(summary)


@app.command("import")
def import_dataset(
    source: Annotated[Path, typer.Argument(metavar="FOLDER|ZIP")],
    output: Output,
    format: Annotated[
        str | None, typer.Option(metavar="coco|yolo|masks", help="Default: whichever is there.")
    ] = None,
    task: Task = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names of a class mask's values from 1.")
    ] = None,
    scenes: Annotated[
        str, typer.Option(metavar="auto|image|one|REGEX", help="What stays within one split.")
    ] = "auto",
) -> None:
    """Make a dataset of labels from CVAT, Roboflow or mask folders."""
    names = [name.strip() for name in classes.split(",")] if classes else None
    with showing_progress():
        summary = jobs.import_dataset(
            source,
            output,
            format=format and format.lower(),
            task=task,
            classes=names,
            scenes=scenes,
        )
    print_dataset(summary)
    print("Task: {task}. Scenes: {scenes}.".format(**summary))
    if summary["moved"]:
        print(f"{summary['moved']} images changed their split, so that each scene is in one.")
    if summary["scenes"] == 1 < summary["train"] and scenes == "auto":
        print("The names suggest one scene. If each image is of another, give --scenes image.")


@app.command()
def predict(
    inputs: Annotated[list[Path], typer.Argument(metavar="IMAGE...|DATASET")],
    output: Output,
    model: ModelFile = None,
    cloud: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The projected cloud, if it has moved.")
    ] = None,
) -> None:
    """Write a model's masks for images or a dataset."""
    with showing_progress():
        result = jobs.predict(inputs, output, model=model, cloud=cloud)
    print(f"{output / 'masks'}: {len(result['inputs'])} masks")
    if result["points"]:
        print(f"{output / result['points']}: the labelled points")
    if result["note"]:
        print(result["note"])


@app.command()
def evaluate(
    dataset: Dataset,
    model: ModelFile = None,
    split: Annotated[
        str | None, typer.Option(metavar="train|val|test|all", help="Default: test, else val.")
    ] = None,
    gsd: Annotated[
        float | None, typer.Option(metavar="MM", help="Millimetres a pixel, if the set has none.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a dataset's labels."""
    with showing_progress():
        scores = jobs.evaluate(dataset, model=model, split=split, gsd=gsd)
    if as_json:
        print_json(scores)
        return
    print("{model[file]} on the {images} images of {dataset} ({split})".format(**scores))
    for name, value in scores.items():
        if name not in ("dataset", "split", "images", "task", "model"):
            print(f"  {name:<28} {_shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(item)}" for name, item in value.items())
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
