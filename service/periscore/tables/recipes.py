"""Where a table of features keeps its recipe: in Parquet's metadata, or else in a file beside it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from periscore.errors import PeriscoreError
from periscore.inference.recipe import Recipe

RECIPE_KEY, RECIPE_SUFFIX = "periscore.recipe", ".recipe.json"
# All that the first release's tables say of their making.
TIMEZONE_KEY = "periscore.timezone"


def recipe_beside(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz") + RECIPE_SUFFIX)


def note_of(path: Path, key: str) -> str | None:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return None
    return pl.read_parquet_metadata(path).get(key)


def stored_recipe(path: Path) -> Recipe | None:
    beside = recipe_beside(path)
    text = note_of(path, RECIPE_KEY) or (beside.read_text("utf-8") if beside.is_file() else None)
    if text is None:
        zone = note_of(path, TIMEZONE_KEY)
        return Recipe(version=0, timezone=zone) if zone else None
    try:
        return Recipe.model_validate_json(text)
    except ValidationError:
        raise PeriscoreError("its recipe is damaged. Run `periscore features` again.") from None


def recipe_of(paths: Sequence[Path]) -> Recipe | None:
    """What `write_table` was given for these files, which must agree where they have one."""
    recipes = [(path, recipe) for path in paths if (recipe := stored_recipe(path))]
    for path, recipe in recipes[1:]:
        if differences := recipe.differences(recipes[0][1]):
            raise PeriscoreError(
                f"the features of {recipes[0][0]} and {path} differ in {', '.join(differences)}. "
                "Make them with the same options."
            )
    return recipes[0][1] if recipes else None
