"""The demo's .blend."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.output import staged_file
from ...formats.results import read_result
from ...synth.cycles import ask_blender, close_blender
from . import results


def save_blend(folders: Sequence[Path], path: Path) -> None:
    """Save the labelled scans of result folders side by side. Results of photos are left out."""
    loaded = [results.load(f) for f in folders if results.labelled_clouds(read_result(f))]
    if not loaded:
        raise InputError(f"{path}: none of the results has a scan to show")
    try:
        with staged_file(path.absolute()) as scratch:
            ask_blender("save_results", results=loaded, path=scratch, home=path.absolute().parent)
    finally:
        close_blender()
