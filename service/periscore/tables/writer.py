"""Writing a table from batches: in bounded memory, and all or nothing."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from periscore.errors import PeriscoreError
from periscore.files import replacing
from periscore.inference.recipe import Recipe
from periscore.spreadsheet import FORMULA, as_text
from periscore.tables.recipes import RECIPE_KEY, recipe_beside

SEPARATORS = {".csv": ",", ".tsv": "\t"}
EXTENSIONS = (".parquet", ".jsonl", *SEPARATORS)
ROW_GROUP = 32_768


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
