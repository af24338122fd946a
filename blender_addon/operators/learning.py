"""Datasets and training."""

import tempfile
from pathlib import Path

import bpy

from ...errors import InputError
from ...formats.results import Json
from ..engine.process import Job
from ..scene import folders, previews
from ..scene.snapshot import snapshot
from .base import Action, ChoosesFile, Steps, Task, WritesFolder


def generator_options(settings: bpy.types.PropertyGroup) -> list[str]:
    """Return the settings that the chosen content takes. Steel sections have a fixed scale."""
    if settings.dataset == "steel":
        return ["renderer", "recipe", *["size", "extras"] * (settings.renderer == "cycles"), "seed"]
    return {
        "filaments": ["renderer", "recipe", "size", "extras", "seed"],
        "micrographs": ["recipe", "size", "seed"],
        "scene": ["samples", "size", "extras", "seed"],
    }[settings.dataset]


def _generator(scratch: Path) -> tuple[str, Json]:
    """Return the engine function that the Dataset panel asks for, and its settings."""
    settings = bpy.context.scene.asbuilt
    options = {name: getattr(settings, name) for name in generator_options(settings)}
    if options.pop("extras", False):
        options["extras"] = "all"
    if recipe := options.pop("recipe", ""):
        options["recipe"] = folders.chosen(recipe) if Path(recipe).suffix else recipe
    if settings.dataset == "scene":
        return "own_scene.synth_scene", options | snapshot(scratch, settings.size)
    return f"synth_{settings.dataset}", options


class PreviewSample(Task):
    """Make the first image of the set, and show it beside its labels"""

    bl_idname, bl_label = "asbuilt.preview_sample", "Preview Sample"

    def steps(self) -> Steps:
        with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
            function, arguments = _generator(Path(scratch))
            output = Path(scratch, "sample")
            pictures = yield Job("pictures.sample", function=function, output=output, **arguments)
        previews.store(previews.SAMPLE, pictures)


class GenerateDataset(WritesFolder, Task):
    """Write labelled images in Ultralytics' layout, with exact masks beside them"""

    bl_idname, bl_label = "asbuilt.generate_dataset", "Generate Dataset"

    def steps(self) -> Steps:
        settings = bpy.context.scene.asbuilt
        content, count = settings.dataset, settings.count
        output = self.folder(f"dataset-{content}")
        with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
            function, arguments = _generator(Path(scratch))
            summary = yield Job(function, output=output, count=count, **arguments)
        self.offer_for_training(output, summary.get("task", content))
        device = f", rendered on {summary['device']}" if summary.get("device") else ""
        return f"Wrote {count:,} image{'s' * (count > 1)} to {output.name}{device}."


class AddDataset(ChoosesFile, Action):
    """Add a dataset folder to train on"""

    bl_idname, bl_label = "asbuilt.add_dataset", "Add Dataset"
    chosen = ("directory",)
    directory: bpy.props.StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})

    def act(self, context: bpy.types.Context) -> None:
        folder = folders.chosen(self.directory)
        if folder is None or not (folder / "images").is_dir():
            raise InputError(f"{folder}: is not a dataset, as it has no folder of images")
        WritesFolder.offer_for_training(folder, context.scene.asbuilt.train_task)


class RemoveDataset(Action):
    """Do not train on this dataset. Its files stay"""

    bl_idname, bl_label = "asbuilt.remove_dataset", "Remove Dataset"
    index: bpy.props.IntProperty(options={"HIDDEN"})

    def act(self, context: bpy.types.Context) -> None:
        context.scene.asbuilt.datasets.remove(self.index)


class Train(WritesFolder, Task):
    """Train a model on the datasets. The next inspection uses it"""

    bl_idname, bl_label = "asbuilt.train", "Train"

    def steps(self) -> Steps:
        settings = bpy.context.scene.asbuilt
        task, start = settings.train_task, settings.start
        datasets = [folders.chosen(entry.name) for entry in settings.datasets if entry.task == task]
        if not datasets:
            raise InputError("generate or add a dataset first")
        shipped = start == "shipped" and task != "objects"
        offline = not shipped and not bpy.app.online_access
        output = self.folder(f"model-{task}")
        summary = yield Job(
            "train",
            datasets=datasets,
            output=output,
            task=task,
            arch="yolo" if start == "yolo" else "unet",
            init="shipped" if shipped else "scratch" if offline else None,
            epochs=settings.epochs,
        )
        settings = bpy.context.scene.asbuilt
        settings.trained = str(output)
        if task != "objects":
            setattr(settings, f"{task}_model", summary["model"])
        note = "It began from scratch, as online access is off." if offline else summary["note"]
        done = "Trained on {device}: validation loss {val_loss:.3f} after epoch {epoch}."
        return f"{done.format(**summary)} {note or ''}".strip()


CLASSES = (PreviewSample, GenerateDataset, AddDataset, RemoveDataset, Train)
