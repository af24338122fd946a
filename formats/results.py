"""`result.json`, the record of an inspection. Needs only numpy, so Blender can import it."""

import json
import math
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

SCHEMA = 1
Json = dict[str, Any]


def version() -> str:
    """Return Asbuilt's version; the manifest is in both the wheel and the extension."""
    manifest = Path(__file__).parents[1] / "blender_manifest.toml"
    return tomllib.loads(manifest.read_text("utf-8"))["version"]


def plain(value: Any) -> Any:
    """Return `value` in JSON's own types. NaN and infinity become None."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def write_result(folder: Path, job: str, model: Json | None, settings: Json, body: Json) -> Json:
    """Write `folder/result.json` and return what it holds."""
    head = {"schema": SCHEMA, "job": job, "version": version()}
    result = plain(head | {"model": model, "settings": settings} | body)
    (folder / "result.json").write_text(json.dumps(result, indent=1, ensure_ascii=False), "utf-8")
    return result


def read_result(folder: Path) -> Json:
    """Return the contents of `folder/result.json`."""
    path = folder / "result.json"
    try:
        result = json.loads(path.read_text("utf-8"))
        newer = result["schema"] > SCHEMA
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: missing, or not a result of Asbuilt") from error
    if newer:
        raise InputError(f"{path}: written by a newer Asbuilt; upgrade to open it")
    return result
