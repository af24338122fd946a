"""Recipes: the ranges that a generator draws from, as a dataclass and as a TOML file.

A recipe is a frozen dataclass whose fields come from `between`, `number`, `chance` and `one_of`,
or are such dataclasses themselves, which become tables. Its `presets` give overrides by name.
"""

import math
import tomllib
from dataclasses import dataclass, field, fields, is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from .results import Json

SCHEMA = 1
_MOST_BYTES = 1 << 20
Recipe = TypeVar("Recipe")


@dataclass(frozen=True)
class Range:
    """Values from `low` to `high`, even in themselves or, with `log`, in their logarithm."""

    low: float
    high: float
    log: bool = False

    def draw(self, rng: np.random.Generator) -> float:
        if self.log and self.low > 0:
            return float(np.exp(rng.uniform(np.log(self.low), np.log(self.high))))
        return float(rng.uniform(self.low, self.high))

    def sometimes(self, chance: float, rng: np.random.Generator) -> float:
        """Return a value with the given chance, and otherwise 0."""
        return self.draw(rng) if rng.random() < chance else 0.0


def between(
    low: float, high: float, meaning: str, limits: tuple[float, float], log: bool = False
) -> Any:
    """Declare a `Range`. A file gives it as [low, high], or as one number."""
    return field(default=Range(low, high, log), metadata={"meaning": meaning, "limits": limits})


def number(value: float, meaning: str, limits: tuple[float, float]) -> Any:
    """Declare one number."""
    return field(default=value, metadata={"meaning": meaning, "limits": limits})


def chance(share: float, meaning: str) -> Any:
    """Declare a probability."""
    return number(share, meaning, (0, 1))


def one_of(values: tuple[float, ...], meaning: str, limits: tuple[float, float]) -> Any:
    """Declare a tuple of equally likely values."""
    return field(default=values, metadata={"meaning": f"{meaning}; one of these", "limits": limits})


def read_recipe(source: Path | str | None, default: Recipe) -> Recipe:
    """Return `default`, changed by a preset's name or by a TOML file.

    A file may name a preset to start from, as in `preset = "clay"`.
    """
    presets: dict[str, Json] = getattr(default, "presets", {})
    if source is None:
        return default
    if str(source).lower() in presets:
        return _changed(default, presets[str(source).lower()], str(source))
    path, names = Path(source), ", ".join(presets)
    if not path.is_file():
        raise InputError(f"{path}: neither a recipe file nor one of the presets: {names}")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: is too large for a recipe")
    try:
        parsed = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a TOML file in UTF-8: {error}") from error
    if not (table := _folded(parsed, str(path))):
        raise InputError(f"{path}: has no settings")
    if table.pop("schema", SCHEMA) != SCHEMA:
        raise InputError(f"{path}: written by a newer Asbuilt; upgrade to open it")
    if (preset := table.pop("preset", None)) is not None:
        if str(preset).lower() not in presets:
            raise InputError(f'{path}: the preset "{preset}" is not one of {names}')
        default = read_recipe(preset, default)
    return _changed(default, table, str(path))


def recipe_values(recipe: Any) -> Json:
    """Return a recipe as its file would be parsed."""
    return {item.name: _plain(getattr(recipe, item.name)) for item in fields(recipe)}


def recipe_text(recipe: Any) -> str:
    """Return a TOML file with every value of a recipe and its meaning."""
    head = ["# [low, high] is a range to draw from, and one number fixes it.", f"schema = {SCHEMA}"]
    return "\n".join([*head, *_lines(recipe, "")]) + "\n"


def _lines(recipe: Any, prefix: str) -> list[str]:
    lines, tables = [], []
    for item in fields(recipe):
        value = getattr(recipe, item.name)
        if _is_table(value):
            tables += ["", f"[{prefix}{item.name}]", *_lines(value, f"{prefix}{item.name}.")]
        else:
            setting = f"{item.name} = {_plain(value)}"
            lines.append(f"{setting:<37} # {item.metadata['meaning']}")
    return lines + tables


def _is_table(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, Range)


def _plain(value: Any) -> Any:
    if isinstance(value, Range):
        return [value.low, value.high]
    if _is_table(value):
        return recipe_values(value)
    return list(value) if isinstance(value, tuple) else value


def _folded(table: Json, source: str) -> Json:
    """Return a table with its keys in lower case and with underscores."""
    folded = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(folded) < len(table):
        raise InputError(f"{source}: gives a setting twice, in different spellings")
    return folded


def _changed(recipe: Any, table: Json, source: str, prefix: str = "") -> Any:
    known = {item.name: item for item in fields(recipe)}
    changes = {}
    for key, value in _folded(table, source).items():
        where = f"{source}: {prefix}{key}"
        if key not in known:
            near = get_close_matches(key, _names(recipe), 1)
            hint = f"did you mean {prefix}{near[0]}?" if near else "asbuilt recipe lists them"
            raise InputError(f"{where} is not a setting; {hint}")
        old = getattr(recipe, key)
        if not _is_table(old):
            changes[key] = _checked(value, old, known[key].metadata["limits"], where)
        elif isinstance(value, dict):
            changes[key] = _changed(old, value, source, f"{prefix}{key}.")
        else:
            raise InputError(f"{where} must be a table, under [{prefix}{key}]")
    return replace(recipe, **changes)


def _names(recipe: Any) -> list[str]:
    names = []
    for name, value in vars(recipe).items():
        names += (
            [name, *(f"{name}.{inner}" for inner in _names(value))] if _is_table(value) else [name]
        )
    return names


def _checked(value: Any, old: Any, limits: tuple[float, float], where: str) -> Any:
    numbers = value if isinstance(value, list) else [value]
    if not numbers or any(type(number) not in (int, float) for number in numbers):
        raise InputError(f"{where} must be numbers without quotes, not {value!r}")
    if not all(math.isfinite(n) and limits[0] <= n <= limits[1] for n in numbers):
        raise InputError(f"{where} must be from {limits[0]:g} to {limits[1]:g}, not {value}")
    if isinstance(old, tuple):
        return tuple(numbers)
    if not isinstance(old, Range):
        if len(numbers) > 1:
            raise InputError(f"{where} must be one number, not {value}")
        return numbers[0]
    if len(numbers) > 2 or numbers[0] > numbers[-1]:
        raise InputError(f"{where} must be one number or [low, high], not {value}")
    return replace(old, low=numbers[0], high=numbers[-1])
