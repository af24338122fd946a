"""`asbuilt job`: the Blender extension's way into the engine."""

from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

from ...errors import InputError
from ..app import app


@app.command(hidden=True)
def job(file: Path) -> None:
    """Run one JSON job for the Blender extension."""
    from ...jobs.blender.protocol import serve

    if not serve(file, {"parse": parse}):
        raise typer.Exit(2)


def parse(command: list[str], words: list[str], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that `words` give a command, for `blender -c asbuilt`."""
    found: Any = typer.main.get_command(app)
    try:
        for name in command:
            found = found.commands[name]
        values = found.make_context(" ".join(command), words, default_map=defaults).params
    except Exception as error:
        if usage := getattr(error, "format_message", None):
            raise InputError(usage()) from error
        raise
    # Some versions of Typer make paths of strings only when they call the command.
    paths = {name for name, hint in get_type_hints(found.callback).items() if _has_paths(hint)}
    return {name: _paths(value) if name in paths else value for name, value in values.items()}


def _has_paths(hint: Any) -> bool:
    return hint is Path or any(map(_has_paths, get_args(hint)))


def _paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [Path(item) for item in value]
    return value and Path(value)
