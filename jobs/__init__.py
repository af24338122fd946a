"""The Python API: one function for each command.

Functions are imported on first use, so that a command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .demonstrate import demo as demo
    from .describe import info as info
    from .generate_filaments import synth_filaments as synth_filaments
    from .generate_steel import synth_steel as synth_steel
    from .identify_profile import identify as identify
    from .inspect_filaments import filaments as filaments
    from .inspect_steel import steel as steel
    from .project_cloud import project as project
    from .simulate_scanner import simulate_scan as simulate_scan
    from .train_model import train as train

_MODULES = {
    "demo": "demonstrate",
    "filaments": "inspect_filaments",
    "identify": "identify_profile",
    "info": "describe",
    "project": "project_cloud",
    "simulate_scan": "simulate_scanner",
    "steel": "inspect_steel",
    "synth_filaments": "generate_filaments",
    "synth_steel": "generate_steel",
    "train": "train_model",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(_MODULES)
