"""The demo's .blend."""

from collections.abc import Sequence
from pathlib import Path

from ...formats.output import staged_file
from ...synth.cycles import ask_blender, close_blender
from . import results


def save_blend(folders: Sequence[Path], path: Path) -> None:
    """Save the labelled scans and pictures of result folders side by side."""
    loaded = [results.load(folder) for folder in folders]
    try:
        with staged_file(path.absolute()) as scratch:
            ask_blender("save_results", results=loaded, path=scratch, home=path.absolute().parent)
    finally:
        close_blender()
