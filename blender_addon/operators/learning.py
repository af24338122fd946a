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


def _generator(scratch: Path) -> tuple[str, Json]:
    """Return the engine function that the Dataset panel asks for, and its settings."""
    settings = bpy.context.scene.asbuilt
    common = {"seed": settings.seed}
    if settings.dataset == "scene":
        scene = snapshot(scratch, settings.size)
        return "own_scene.synth_scene", common | scene | {"samples": settings.samples}
    sized = {"size": settings.size} if has_size(settings) else {}
    return f"synth_{settings.dataset}", common | sized | {"renderer": settings.renderer}


def has_size(settings: bpy.types.PropertyGroup) -> bool:
    """Return whether the images' size is free. Steel sections are a millimetre a pixel."""
    return (settings.dataset, settings.renderer) != ("steel", "fast")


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
        output, count = self.folder(f"dataset-{settings.dataset}"), settings.count
        with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
            function, arguments = _generator(Path(scratch))
            yield Job(function, output=output, count=count, **arguments)
        self.offer_for_training(output)
        return f"Wrote {count:,} images to {output}."


class AddDataset(ChoosesFile, Action):
    """Add a dataset folder to train on"""

    bl_idname, bl_label = "asbuilt.add_dataset", "Add Dataset"
    chosen = ("directory",)
    directory: bpy.props.StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})

    def act(self, context: bpy.types.Context) -> None:
        folder = folders.chosen(self.directory)
        if folder is None or not (folder / "images").is_dir():
            raise InputError(f"{folder}: is not a dataset, as it has no folder of images")
        WritesFolder.offer_for_training(folder)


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
        if not settings.datasets:
            raise InputError("generate or add a dataset first")
        if not settings.fine_tune and not bpy.app.online_access:
            raise InputError("a general encoder needs Allow Online Access, in Preferences > System")
        summary = yield Job(
            "train",
            datasets=[folders.chosen(entry.name) for entry in settings.datasets],
            output=self.folder(f"model-{settings.task}"),
            task=settings.task,
            init="shipped" if settings.fine_tune else None,
            epochs=settings.epochs,
        )
        setattr(bpy.context.scene.asbuilt, f"{summary['task']}_model", summary["model"])
        return "Trained on {device}: validation loss {val_loss:.3f} after epoch {epoch}.".format(
            **summary
        )


CLASSES = (PreviewSample, GenerateDataset, AddDataset, RemoveDataset, Train)
