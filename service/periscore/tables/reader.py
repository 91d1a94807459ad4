"""The one reader behind every command."""

import csv
import io
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

import polars as pl
from pyarrow import ArrowException
from python_calamine import CalamineError

from periscore.errors import PeriscoreError, suggestion
from periscore.inference.frames import CellError, fold
from periscore.inference.recipe import Recipe
from periscore.tables.formats import InMemory, files_at
from periscore.tables.header import EmptyError
from periscore.tables.numbers import Mark
from periscore.tables.parts import Part
from periscore.tables.recipes import recipe_of
from periscore.tables.times import TimeColumn, to_clock, to_moments

UNREADABLE = (
    *(pl.exceptions.PolarsError, ArrowException, CalamineError, csv.Error, ExpatError),
    *(OSError, EOFError, zlib.error, BadZipFile),
)


class TableError(PeriscoreError):
    """An error that already names its file."""


@dataclass(frozen=True)
class Conventions:
    """What a user says when a file is ambiguous."""

    decimal: Mark | None = None
    day_first: bool | None = None
    encoding: str = "UTF-8"


class Table:
    """Files, folders or a frame, read in batches with tidy headers and plainly spelled numbers."""

    def __init__(
        self, source: str | Path | Sequence[Path] | Any, conventions: Conventions | None = None
    ) -> None:
        self._conventions = conventions or Conventions()
        check_encoding(self._conventions.encoding)
        named = [source] if isinstance(source, str | Path) else source
        is_paths = isinstance(named, list | tuple) and all(isinstance(p, str | Path) for p in named)
        self.paths = [Path(path) for path in named] if is_paths else []
        self.name = ", ".join(map(str, self.paths[:3])) + ", ..." * bool(self.paths[3:])
        self._files: dict[Path, Path] = {}
        if self.paths:
            self._parts = list(self._open_parts())
        else:
            self.name = "The frame"
            with self.blamed():
                self._parts = [Part(self.name, 0, InMemory(source), {})]
        if not self._parts:
            raise TableError(f"{self.name}: is empty")
        self._names: dict[str, str] = {}
        kinds: dict[str, set[pl.DataType]] = {}
        for part in self._parts:
            for column, dtype in part.schema.items():
                name = self._names.setdefault(fold(column), column.strip())
                kinds.setdefault(name, set()).add(dtype)
        self.schema = {name: common_type(dtypes) for name, dtypes in kinds.items()}
        self.columns = list(self.schema)
        self.time_column = cache(self._time_column)

    def _open_parts(self) -> Iterator[Part]:
        for number, source in enumerate(self.paths):
            with self.blamed(str(source)):
                files = [
                    file for file in files_at(source) if file.path.resolve() not in self._files
                ]
            for file in files:
                self._files[file.path.resolve()] = file.path
                with self.blamed(str(file.path)), suppress(EmptyError):
                    content = file.open(self._conventions.encoding)
                    if content.schema:
                        yield Part(str(file.path), number, content, file.partitions)

    @contextmanager
    def blamed(self, name: str | None = None) -> Iterator[None]:
        """Errors inside name this table, or one of its files."""
        name = name or self.name
        try:
            yield
        except TableError:
            raise
        except PeriscoreError as error:
            raise TableError(f"{name}: {error}") from None
        except UnicodeError:
            raise TableError(
                f"{name}: cannot be read: it is not {self._conventions.encoding} text. Name its "
                "encoding with --encoding, such as cp1252 or utf-16, or save it as CSV UTF-8."
            ) from None
        except UNREADABLE as error:
            reason = str(error).strip().partition("\n")[0][:300]
            raise TableError(f"{name}: cannot be read: {reason}") from None

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, as the table spells it."""
        return next((self._names[fold(name)] for name in names if fold(name) in self._names), None)

    def require(self, name: str) -> str:
        """A column that each of the table's files has."""
        column = self.find(name)
        for part in self._parts:
            if column is None or not part.has(column):
                names = [name.strip() for name in part.schema]
                hint = suggestion(name, names) or f" It has {', '.join(names[:12])}."
                raise TableError(f"{part.name}: has no column {name!r}.{hint}")
        return column or name

    def choose(self, given: str | None, *usual: str) -> str | None:
        """The column that the user named, which must exist, or else one with a usual name."""
        return (self.find(given) or self.require(given)) if given else self.find(*usual)

    @property
    def rows(self) -> int | None:
        """Known only where counting is free."""
        counts = [part.rows for part in self._parts if part.rows is not None]
        return sum(counts) if len(counts) == len(self._parts) else None

    @cached_property
    def recipe(self) -> Recipe | None:
        """How `periscore features` made this table. None if it did not."""
        with self.blamed():
            return recipe_of(list(self._files.values()))

    def map[T](
        self,
        convert: Callable[[pl.DataFrame], T],
        columns: Sequence[str] | None = None,
        verbatim: Collection[str | None] = (),
        *,
        empty_rows: bool = False,
    ) -> Iterator[T]:
        """Convert each batch of these columns. Numbers are not respelled in `verbatim` ones."""
        converted = self.map_sources(convert, columns, verbatim, empty_rows=empty_rows)
        return (result for _source, result in converted)

    def map_sources[T](
        self,
        convert: Callable[[pl.DataFrame], T],
        columns: Sequence[str] | None = None,
        verbatim: Collection[str | None] = (),
        *,
        empty_rows: bool = False,
        money: Collection[str] = (),
    ) -> Iterator[tuple[int, T]]:
        """As `map`, with the number of the file or folder that each batch came from.

        See `Part.batches` for `money`.
        """
        columns = list(dict.fromkeys(columns or self.columns))
        decimal, any_rows = self._conventions.decimal, False
        for part in self._parts:
            done = 0
            with self.blamed(part.name):
                try:
                    for batch in part.batches(
                        columns, verbatim, decimal, empty_rows=empty_rows, money=money
                    ):
                        yield part.source, convert(self._in_common_types(batch, money))
                        done, any_rows = done + len(batch), True
                except CellError as error:
                    error.rows_before = done
                    raise
        if not any_rows:
            raise TableError(f"{self.name}: has no rows")

    def _in_common_types(self, batch: pl.DataFrame, money: Collection[str]) -> pl.DataFrame:
        if len(self._parts) == 1:
            return batch
        return batch.with_columns(
            cells.cast(self.schema[cells.name], strict=False)
            for cells in batch
            if cells.name not in money and cells.dtype != self.schema.get(cells.name, cells.dtype)
        )

    def times(self, cells: pl.Series, zone: str = "UTC", clock: str | None = None) -> pl.Series:
        """A batch's column as wall-clock times in `zone`. See `to_moments`."""
        moments = to_moments([cells], self.time_column(cells.name), zone, clock)
        times = to_clock(moments.instants, zone)
        return times.zip_with(moments.timed, times.dt.truncate("1d")).alias(cells.name)

    def _time_column(self, name: str) -> TimeColumn:
        def whole() -> Iterator[pl.Series]:
            return self.map(pl.DataFrame.to_series, [name])

        return TimeColumn(name, whole, self._conventions.day_first)


def check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise PeriscoreError(
            f"{encoding!r} is not an encoding. Use a name like cp1252 or utf-16."
        ) from None


def common_type(dtypes: set[pl.DataType]) -> pl.DataType:
    """The type for a column that the files of one table store in different ways."""
    dtypes = {dtype for dtype in dtypes if dtype != pl.Null} or dtypes
    if len(dtypes) == 1:
        return next(iter(dtypes))
    if all(dtype.is_integer() for dtype in dtypes):
        return pl.Int128() if pl.UInt64() in dtypes else pl.Int64()
    return pl.Float64() if all(dtype.is_numeric() for dtype in dtypes) else pl.String()
