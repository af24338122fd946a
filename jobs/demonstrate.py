"""`asbuilt demo`."""

import shutil
from pathlib import Path

from .. import jobs, progress
from ..assets import ASSETS
from ..errors import InputError
from ..formats.output import staged_folder
from ..formats.results import Json
from ..synth.cycles import blender_available, close_blender

_SAMPLES = ("wall-scan.laz", "wall-photo.jpg", "hall.laz", "hall.ifc", "section.png")
_PHOTO_GSD_MM, _LAYER_MM = 0.6, 12.0  # As benchmarks/wall_sample.py made them.
_CYCLES_IMAGES, _CYCLES_PX = 3, 320


def demo(output: Path | str = "asbuilt-demo") -> Json:
    """Run every inspection on simulated samples, and render with Blender if it is there.

    Returns each inspection's result by name, the files to `open`, and a `note` on what is missing.
    """
    output = Path(output)
    with staged_folder(output / "samples") as folder:
        for name in _SAMPLES:
            shutil.copyfile(ASSETS / name, folder / name)
    scan, photo, hall, design, section = (output / "samples" / name for name in _SAMPLES)
    results = {
        "filaments": jobs.filaments(
            [scan, photo], output / "filaments", gsd=_PHOTO_GSD_MM, layer_height=_LAYER_MM
        ),
        "steel": jobs.steel([hall], design, output / "steel"),
        "micrographs": jobs.micrographs(
            [section], output / "micrographs", model=ASSETS / "micrographs.onnx", um_per_px=20
        ),
    }
    folders = [output / name for name in results]
    rendered, note = _with_blender(output, folders)
    opened = [*(folder / "report.html" for folder in folders), *rendered]
    return results | {"open": list(map(str, opened)), "note": note}


def _with_blender(output: Path, results: list[Path]) -> tuple[list[Path], str | None]:
    """Return what was rendered and saved, or why nothing was."""
    if not blender_available():
        return (
            [],
            "With Blender on the PATH, the demo also renders with Cycles and saves demo.blend.",
        )
    from .blender.demo_file import save_blend

    try:
        jobs.synth_filaments(output / "cycles", _CYCLES_IMAGES, renderer="cycles", size=_CYCLES_PX)
        progress.report("Saving demo.blend")
        save_blend(results, output / "demo.blend")
    except InputError as error:
        return [], f"The Cycles images and demo.blend were left out. {error}"
    finally:
        close_blender()
    return [output / "cycles" / "contact-sheet.jpg", output / "demo.blend"], None
