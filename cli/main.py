"""The entry point, and the exit status of each kind of fault."""

import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

from ..errors import InputError
from . import commands
from .app import app


def main() -> NoReturn:
    # Our matrices are small, and threads that wait for more of them take cores from the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for module in iter_modules(commands.__path__):
        import_module(f".{module.name}", commands.__name__)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="asbuilt", standalone_mode=False)
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        # Typer's usage errors have no public class that is the same in all its versions.
        if usage := getattr(error, "format_message", None):
            _refuse(usage())
        raise
    sys.exit(status or 0)


def _refuse(message: str) -> NoReturn:
    print("asbuilt:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(2)
