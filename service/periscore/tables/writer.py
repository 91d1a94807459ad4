"""Writing a table from batches: in bounded memory, and all or nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from pydantic import ValidationError

from periscore.errors import PeriscoreError
from periscore.files import replacing
from periscore.inference.recipe import Recipe
from periscore.spreadsheet import FORMULA, as_text

SEPARATORS = {".csv": ",", ".tsv": "\t"}
EXTENSIONS = (".parquet", ".jsonl", *SEPARATORS)
ROW_GROUP = 32_768
# Parquet keeps the recipe among its metadata. Other formats have it in a file beside them.
RECIPE_KEY, RECIPE_SUFFIX = "periscore.recipe", ".recipe.json"
# All that the first release's tables say of their making.
TIMEZONE_KEY = "periscore.timezone"


def check_output(path: Path, *inputs: Path | None) -> None:
    if path.suffix.lower() not in EXTENSIONS:
        raise PeriscoreError(
            f"{path}: has an unknown extension. Use one of {', '.join(EXTENSIONS)}."
        )
    if path.is_dir():
        raise PeriscoreError(f"{path}: is a folder")
    for source in filter(None, inputs):
        if source.resolve() == path.resolve():
            raise PeriscoreError(f"{path}: is also the input, which writing it would destroy")
        if source.resolve() in path.resolve().parents:
            raise PeriscoreError(f"{path}: is inside {source}, and would be read as a part of it")


def write_table(batches: Iterable[pl.DataFrame], path: Path, recipe: Recipe | None = None) -> int:
    """Returns the number of rows."""
    check_output(path)
    extension, rows = path.suffix.lower(), 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            yield batch

    with replacing(path) as draft:
        if extension == ".parquet":
            write_parquet(counted(), draft, recipe)
        else:
            write_text(counted(), draft, extension)
        if recipe and extension != ".parquet":
            with replacing(recipe_beside(path)) as note:
                note.write_text(recipe.model_dump_json(indent=2) + "\n", "utf-8")
        else:
            recipe_beside(path).unlink(missing_ok=True)
    return rows


def write_parquet(batches: Iterable[pl.DataFrame], path: Path, recipe: Recipe | None) -> None:
    path.touch()
    with ExitStack() as stack:
        writer = None
        for batch in batches:
            table = batch.to_arrow()
            if writer is None:
                schema = table.schema.with_metadata(
                    {RECIPE_KEY: recipe.model_dump_json()} if recipe else {}
                )
                texts = [name for name, dtype in batch.schema.items() if not dtype.is_numeric()]
                writer = stack.enter_context(
                    pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=texts)
                )
            if len(table):
                writer.write_table(table, ROW_GROUP)


def write_text(batches: Iterable[pl.DataFrame], path: Path, extension: str) -> None:
    with path.open("wb") as file:
        for i, batch in enumerate(batches):
            if extension == ".jsonl":
                batch.write_ndjson(file)
            else:
                safe = batch.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}"))
                safe.rename(as_text).write_csv(
                    file, include_header=i == 0, separator=SEPARATORS[extension]
                )


def recipe_beside(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz") + RECIPE_SUFFIX)


def note_of(path: Path | None, key: str) -> str | None:
    if path is None or path.suffix.lower() not in (".parquet", ".pq"):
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
