"""Installing the engine from a copy of the extension's own source."""

import re
import shutil
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bpy

from ...errors import InputError
from . import locate
from .process import Process

_SOURCE = Path(__file__).parents[2]
_NOT_SOURCE = (".*", "__pycache__", "*.egg-info", "build", "dist", "venv", "docs", "tests")


class _Pip(Process):
    def _take(self, line: str) -> None:
        if package := re.match(r"\s*(?:Collecting|Downloading) ([A-Za-z][\w.]*)", line):
            self.step = f"Downloading {package[1]}"
        elif line.startswith("Installing collected"):
            self.step = "Unpacking the libraries"


def install(extras: list[str]) -> Generator[Process, Any]:
    """Yield the processes that install the engine, one after the other."""
    if not bpy.app.online_access:
        raise InputError("installing the engine needs Allow Online Access, in Preferences > System")
    environment = locate.own_environment()
    yield Process([sys.executable, "-m", "venv", environment], "Making a Python environment")
    with tempfile.TemporaryDirectory(prefix="asbuilt-") as scratch:
        source = Path(scratch, "asbuilt")  # A copy, because pip builds inside the source.
        shutil.copytree(_SOURCE, source, ignore=shutil.ignore_patterns(*_NOT_SOURCE))
        pip = [locate.program(environment, "python"), "-m", "pip", "install", "--no-input"]
        options = ["--disable-pip-version-check", "--prefer-binary", "--no-compile"]
        wanted = f"{source}[{','.join(['synth', *extras])}]"
        yield _Pip([*pip, *options, wanted], "Downloading the engine's libraries")
