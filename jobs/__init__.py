"""The Python API: one function for each command.

Functions are imported on first use, so that a command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .convert_dataset import export_dataset as export_dataset
    from .convert_dataset import import_dataset as import_dataset
    from .demonstrate import demo as demo
    from .describe import info as info
    from .evaluate_model import evaluate as evaluate
    from .generate_filaments import synth_filaments as synth_filaments
    from .generate_micrographs import synth_micrographs as synth_micrographs
    from .generate_steel import synth_steel as synth_steel
    from .identify_profile import identify as identify
    from .inspect_filaments import filaments as filaments
    from .inspect_micrographs import micrographs as micrographs
    from .inspect_steel import steel as steel
    from .predict_masks import predict as predict
    from .project_cloud import project as project
    from .rank_images import rank as rank
    from .show_recipe import recipe as recipe
    from .simulate_scanner import simulate_scan as simulate_scan
    from .train_model import train as train
    from .tune_model import tune as tune
    from .watch_print import watch as watch

_MODULES = {
    "demo": "demonstrate",
    "evaluate": "evaluate_model",
    "export_dataset": "convert_dataset",
    "filaments": "inspect_filaments",
    "identify": "identify_profile",
    "import_dataset": "convert_dataset",
    "info": "describe",
    "micrographs": "inspect_micrographs",
    "predict": "predict_masks",
    "project": "project_cloud",
    "rank": "rank_images",
    "recipe": "show_recipe",
    "simulate_scan": "simulate_scanner",
    "steel": "inspect_steel",
    "synth_filaments": "generate_filaments",
    "synth_micrographs": "generate_micrographs",
    "synth_steel": "generate_steel",
    "train": "train_model",
    "tune": "tune_model",
    "watch": "watch_print",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(_MODULES)
