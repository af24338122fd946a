"""The faults that a user can put right."""

import importlib.util


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the file and the cause."""


def require(module: str, extra: str) -> None:
    """Refuse to go on when `module`, which the optional `extra` installs, is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f'this needs the "{extra}" extra: run pip install ".[{extra}]" in Asbuilt\'s folder'
        )
