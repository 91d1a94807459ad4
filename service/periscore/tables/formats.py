"""Which files make up a table, and which reader each one takes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import from_any
from periscore.tables.limits import batch_rows
from periscore.tables.parquet import Parquet
from periscore.tables.recipes import RECIPE_SUFFIX
from periscore.tables.text import Delimited, JsonLines
from periscore.tables.workbook import Workbook

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# What writers and editors leave beside a table's parts.
IGNORED_STARTS, IGNORED_ENDS = (".", "_", "~$"), (RECIPE_SUFFIX, ".crc", ".md")


class Format(Protocol):
    """`separator` is None for formats that have no blank or total rows."""

    schema: pl.Schema
    separator: str | None

    @property
    def rows(self) -> int | None:
        """Known only where counting is free."""

    def batches(self, columns: Sequence[str], /) -> Iterator[pl.DataFrame]:
        """At least these columns."""


class InMemory:
    separator: str | None = None

    def __init__(self, frame: Any) -> None:
        self._frame = from_any(frame)
        self.schema, self.rows = self._frame.schema, len(self._frame)

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self._frame.iter_slices(batch_rows(len(columns)))


READERS: dict[str, Callable[[Path, str], Format]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], Delimited),
    **dict.fromkeys([".parquet", ".pq"], Parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JsonLines),
    ".xlsx": Workbook,
}


class File(NamedTuple):
    """`partitions` are the columns that folders named like `day=2027-01-31` give its rows."""

    path: Path
    extension: str
    partitions: dict[str, str | None]

    def open(self, encoding: str) -> Format:
        if self.extension not in READERS:
            raise PeriscoreError(f"has an unknown extension. Use one of {', '.join(READERS)}.")
        return READERS[self.extension](self.path, encoding)


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_at(source: Path) -> list[File]:
    """The file itself, or the parts of a folder in the order of their names."""
    if not source.is_dir():
        if not source.is_file():
            raise PeriscoreError("is not a file" if source.exists() else "does not exist")
        return [File(source, extension(source), {})]
    if (source / "_delta_log").exists():
        raise PeriscoreError("is a Delta table, whose folder keeps deleted rows. Export it first.")
    files = []
    for path in sorted(source.rglob("*")):
        *folders, name = steps = path.relative_to(source).parts
        hidden = any(step.startswith(IGNORED_STARTS) and "=" not in step for step in steps)
        if not hidden and not name.endswith(IGNORED_ENDS) and path.is_file():
            pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
            partitions = {unquote(k): None if v == NULL_PARTITION else unquote(v) for k, v in pairs}
            files.append(File(path, extension(path) or extension(source), partitions))
    if not files:
        raise PeriscoreError("is a folder with no files")
    return files
