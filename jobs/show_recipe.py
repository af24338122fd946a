"""`asbuilt recipe`."""

from pathlib import Path

from ..errors import InputError
from ..formats.recipes import read_recipe, recipe_text
from ..synth.filaments.recipe import FilamentRecipe
from ..synth.micrographs.recipe import MicrographRecipe
from ..synth.steel.recipe import SteelRecipe

_RECIPES = (FilamentRecipe(), SteelRecipe(), MicrographRecipe())
_FOREIGN = ("asbuilt recipe lists them", "the preset")


def recipe(name: Path | str = "filaments") -> str:
    """Return a preset, or a recipe file with all that it leaves out, as TOML with comments."""
    for default in _RECIPES:
        if str(name).lower() in default.presets:
            return recipe_text(read_recipe(name, default))
    if not Path(name).is_file():
        names = ", ".join(preset for default in _RECIPES for preset in default.presets)
        raise InputError(f"{name}: neither a recipe file nor one of the presets: {names}")
    errors = []
    for default in _RECIPES:
        try:
            return recipe_text(read_recipe(name, default))
        except InputError as error:
            errors.append(error)
    # The generator that knows the file's settings has the real complaint.
    raise min(errors, key=lambda error: any(word in str(error) for word in _FOREIGN))
