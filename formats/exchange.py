"""Messages between Blender and the engine: JSON, with arrays as `.npy` files in a shared folder.

Needs only numpy, so Blender can import it.
"""

import dataclasses
import json
import uuid
from pathlib import Path
from typing import Any

import numpy as np

_ARRAY, _PATH = "$npy", "$path"


def encode(message: Any, folder: Path) -> str:
    """Return `message` as one line of JSON, having saved its arrays in `folder`."""

    def substitute(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"{uuid.uuid4().hex}.npy"
            np.save(folder / name, value)
            return {_ARRAY: name}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Path):
            return {_PATH: str(value)}
        if dataclasses.is_dataclass(value):
            return vars(value)
        raise TypeError(f"a message cannot hold a {type(value).__name__}")

    return json.dumps(message, default=substitute)


def decode(line: str, folder: Path) -> Any:
    """Return the message in `line`. Its arrays are loaded from `folder` and their files removed."""

    def restore(fields: dict[str, Any]) -> Any:
        if _PATH in fields:
            return Path(fields[_PATH])
        if _ARRAY not in fields:
            return fields
        path = folder / Path(fields[_ARRAY]).name
        array = np.load(path)
        path.unlink()
        return array

    return json.loads(line, object_hook=restore)
