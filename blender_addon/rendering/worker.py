"""The child Blender of `synth.cycles`: one request a line on its input, one reply on its output."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError
from ...formats import exchange
from ...formats.results import Json
from ...geometry.camera import Camera
from ...synth.scene import Material, Part, Render, Scene, Sun
from . import generated, labelled, passes


def serve(prefix: str) -> None:
    """Answer requests until the input ends."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    for line in sys.stdin:
        request, arguments = exchange.decode(line, _folder())
        try:
            reply = {"result": _REQUESTS[request](**arguments)}
        except InputError as error:
            reply = {"error": str(error)}
        print(prefix + exchange.encode(reply, _folder()), flush=True)
    shutil.rmtree(_folder(), ignore_errors=True)  # A pool's workers end without tidying up.
    os._exit(0)  # Blender's own exit is slow, and as a module it can hang.


def _folder() -> Path:
    return Path(os.environ["ASBUILT_EXCHANGE"])


def _render(scene: Json, cameras: list[Json], samples: int, seed: int) -> list[Render]:
    def material(fields: Json) -> Material:
        return Material(tuple(fields.pop("colour")), **fields)

    parts = [Part(**part | {"material": material(part["material"])}) for part in scene["parts"]]
    built = Scene(parts, [Sun(**sun) for sun in scene["suns"]], scene["ambient"])
    views = [Camera.from_json(camera) for camera in cameras]
    return generated.render_scene(built, views, samples, seed, _folder())


def _render_view(camera: Json, sun: Json | None, samples: int, seed: int, normals: bool) -> Json:
    view, lamp = Camera.from_json(camera), Sun(**sun) if sun else None
    return labelled.render_view(view, lamp, samples, seed, normals, _folder())


def _save_results(results: list[Json], path: Path, home: Path) -> None:
    from .showcase import save_showcase  # It needs the whole extension, which rendering does not.

    save_showcase(results, path, home)


_REQUESTS: dict[str, Any] = {
    "device": passes.choose_device,
    "render": _render,
    # These leave a file open, so the caller closes this Blender afterwards.
    "open_scene": labelled.open_scene,
    "render_view": _render_view,
    "save_results": _save_results,
}
