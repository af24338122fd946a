"""`blender -b [scene.blend] -c asbuilt ...`: the engine's commands, with the scene counting."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy

from ..errors import InputError
from .engine import locate
from .engine.process import EngineError, Job, environment
from .operators.base import Steps, run_to_end
from .scene import cameras, labelling, objects, scans
from .scene.snapshot import snapshot

_HELP = """
In Blender, the .blend that is open counts too:
  project [CLOUD]  Uses the scene's cameras and crop box, and by default its active scan.
  synth scene      Renders the scene's objects, labelled by collection.
  synth filaments  Renders the scene if it has printed walls or ticked collections.
  synth steel      Renders the scene if it has steel or ticked collections.
The renderer is this Blender's Cycles unless --renderer says otherwise."""
_OWN_CLASS = {"filaments": "filament", "steel": "member"}
_SYNTH_OPTIONS = ("output", "count", "seed", "size", "extras", "shard")
_handles: list[Any] = []


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("asbuilt", main))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())


def main(words: list[str]) -> int:
    """Run a command line and return its exit status, which is that of `asbuilt` itself."""
    try:
        if steps := _in_scene(words):
            print(run_to_end(steps))
            return 0
        asks_help = not words or "--help" in words
        if _subject(words) in _OWN_CLASS and not asks_help:
            words = [*words[:2], "--renderer", "cycles", *words[2:]]  # A later one overrides it.
        status = subprocess.run([locate.require_engine(), *words], env=environment()).returncode
        if asks_help:
            print(_HELP)
        return status
    except InputError as error:
        print("asbuilt:", error, file=sys.stderr)
        return 2
    except EngineError as error:
        print(error.log, file=sys.stderr)
        return 1


def _in_scene(words: list[str]) -> Steps | None:
    """Return the steps of a command that the scene has a say in."""
    if "--help" in words:
        return None
    if _subject(words) == "scene":
        return _synth(words[2:], every=not _ticked())
    if not bpy.data.filepath:
        return None
    if words[:1] == ["project"]:
        return _project(words[1:])
    if _subject(words) in _OWN_CLASS:
        found = set(labelling.classes().values())
        if _OWN_CLASS[words[1]] in found or (found and _ticked()):
            return _synth(words[2:], every=False)
        print(
            f"Nothing in the scene is labelled as {words[1]}, so the scenes are random.",
            file=sys.stderr,
        )
    return None


def _subject(words: list[str]) -> str:
    """Return what a `synth` command makes, or an empty string for another command."""
    return words[1] if len(words) > 1 and words[0] == "synth" else ""


def _ticked() -> bool:
    return any(collection.asbuilt.labelled for collection in labelling.collections())


def _synth(words: list[str], every: bool) -> Steps:
    command, defaults = ["synth", "filaments"], {"renderer": "cycles"}
    given = yield Job("parse", command=command, words=words, defaults=defaults)
    if given["renderer"] != "cycles":
        raise InputError(
            "a scene of your own needs --renderer cycles; for random ones, open no file"
        )
    if other := [
        n for n, v in given.items() if v and n not in (*_SYNTH_OPTIONS, "renderer", "jobs")
    ]:
        raise InputError(f"a scene of your own takes no {other[0]}; for random ones, open no file")
    with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
        summary = yield Job(
            "own_scene.synth_scene",
            **{name: given[name] for name in _SYNTH_OPTIONS}
            | snapshot(Path(scratch), given["size"], every),
            original=Path(bpy.data.filepath) if bpy.data.filepath else None,
            samples=bpy.context.scene.asbuilt.samples,
        )
    counts = "{dataset}: {train} training, {val} validation and {test} test images"
    return (counts + ", rendered on {device}").format(**summary)


def _project(words: list[str]) -> Steps:
    scan = objects.current("CLOUD")
    file = scan and scans.find_file(scan)
    defaults = {"cloud": str(file)} if file else {}
    given = yield Job("parse", command=["project"], words=words, defaults=defaults)
    named = [s for s in objects.of_kind("CLOUD") if _is_file_of(s, given["cloud"])]
    if scan := (scan if scan in named else next(iter(named), None)):
        source = scans.source(scan, given["cloud"])
        given |= {"crop": source["crop"], "units": given["units"] or source["units"]}
    views = cameras.describe(cameras.scene_cameras(scan), scan)
    summary = yield Job("project", **given | ({"cameras": views} if views else {}))
    return f"{summary['dataset']}: {summary['windows']} windows of {len(summary['views'])} views"


def _is_file_of(scan: objects.Object, path: Path) -> bool:
    """Tell by the whole path, or by the name alone once the scan's file has been moved."""
    if file := scans.find_file(scan):
        return file.resolve() == path.resolve()
    return bpy.path.basename(scan.asbuilt.source) == path.name
