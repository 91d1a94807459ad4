"""The one reader behind every command."""

import csv
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from python_calamine import CalamineError

from periscore.errors import PeriscoreError, suggestion
from periscore.inference.frames import CellError, check_distinct, fold, from_any
from periscore.spreadsheet import ESCAPED_FORMULA
from periscore.tables.formats import Opened, open_file
from periscore.tables.numbers import Mark, Spelling, spellings
from periscore.tables.times import find_day_first, to_times

T = TypeVar("T")

BATCH_CELLS = 4_000_000
SAMPLE_CELLS = 200_000
# A row of dashes is a rule under the header, or says that the columns have no units.
BLANK = r"^[\s-]*$"
TOTALS = r"(?i)^\s*(grand )?(totals?|sum):?\s*$"
UNREADABLE = (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, csv.Error, CalamineError)


class TableError(PeriscoreError):
    """An error that already names its file."""


@dataclass(frozen=True)
class Conventions:
    """What a user says when a file is ambiguous."""

    decimal: Mark | None = None
    day_first: bool | None = None


class Table:
    """A file or a frame, read in batches with tidy headers and plainly spelled numbers."""

    def __init__(self, source: str | Path | Any, conventions: Conventions | None = None) -> None:
        self.path = Path(source) if isinstance(source, str | Path) else None
        self.name = str(self.path or "The frame")
        self._conventions = conventions or Conventions()
        with self.blamed():
            frame, self._separator = (
                open_file(self.path) if self.path else Opened(from_any(source).lazy())
            )
            names = frame.collect_schema().names()
            check_distinct(names)
            self._frame = frame.rename({name: name.strip() for name in names})
            self.schema = self._frame.collect_schema()
        self.columns = self.schema.names()
        self._day_first = cache(self._find_day_first)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Errors inside name this table."""
        try:
            yield
        except TableError:
            raise
        except PeriscoreError as error:
            raise TableError(f"{self.name}: {error}") from None
        except (UnicodeDecodeError, *UNREADABLE) as error:
            reason = str(error).strip().partition("\n")[0][:300]
            if "utf-8" in reason.lower() or "utf8" in reason.lower():
                reason = "it is not UTF-8 text. Save it as CSV UTF-8."
            raise TableError(f"{self.name}: cannot be read: {reason}") from None

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, as the table spells it."""
        folded = {fold(column): column for column in self.columns}
        return next((folded[fold(name)] for name in names if fold(name) in folded), None)

    def require(self, name: str) -> str:
        if (column := self.find(name)) is None:
            hint = suggestion(name, self.columns) or f" It has {', '.join(self.columns[:12])}."
            raise TableError(f"{self.name}: has no column {name!r}.{hint}")
        return column

    def choose(self, given: str | None, *usual: str) -> str | None:
        """The column that the user named, which must exist, or else one with a usual name."""
        return self.require(given) if given else self.find(*usual)

    @cached_property
    def rows(self) -> int | None:
        """Known only where counting is free."""
        free = self.path is None or self.path.suffix.lower() == ".parquet"
        with self.blamed():
            return int(self._frame.select(pl.len()).collect().item()) if free else None

    @cached_property
    def _spellings(self) -> dict[str, Spelling]:
        if pl.String not in self.schema.dtypes():
            return {}
        sample = self._frame.select(pl.col(pl.String)).head(SAMPLE_CELLS // len(self.columns) + 100)
        return spellings(sample.collect(), self._separator, self._conventions.decimal)

    def map(
        self,
        convert: Callable[[pl.DataFrame], T],
        columns: Sequence[str] | None = None,
        verbatim: Collection[str | None] = (),
    ) -> Iterator[T]:
        """Convert each batch of these columns. Numbers are not respelled in `verbatim` ones."""
        columns = list(dict.fromkeys(columns or self.columns))
        done = 0
        with self.blamed():
            spelled = {
                n: s for n, s in self._spellings.items() if n in columns and n not in verbatim
            }
            try:
                for batch in self._batches(columns):
                    yield convert(
                        batch.with_columns(s.respell(batch[n]) for n, s in spelled.items())
                    )
                    done += len(batch)
            except CellError as error:
                error.rows_before = done
                raise
            if not done:
                raise PeriscoreError("has no rows")

    def _batches(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        frame, width = self._frame, len(columns)
        if self._separator is None:
            yield from frame.select(columns).collect_batches(
                chunk_size=BATCH_CELLS // (width + 4) + 1
            )
            return
        blank = pl.all_horizontal(pl.all().fill_null("").str.contains(BLANK))
        size = BATCH_CELLS // (len(self.columns) + 4) + 1
        last = None
        for batch in frame.collect_batches(chunk_size=size):
            # Looking at every cell is needed only where the first one is empty.
            suspect = batch.to_series().fill_null("").str.contains(BLANK)
            kept = batch.filter(~blank) if suspect.any() else batch
            if len(kept):
                if last is not None:
                    yield self._unescaped(last.select(columns))
                last = kept
        if last is not None:
            total = last.to_series().tail(1).str.contains(TOTALS).any()
            if len(last := last.head(len(last) - total)):
                yield self._unescaped(last.select(columns))

    @staticmethod
    def _unescaped(batch: pl.DataFrame) -> pl.DataFrame:
        """Undo the writer's guard against formulas, and quotes that follow a space."""
        marked = batch.select(
            (pl.all().str.starts_with("'") | pl.all().str.starts_with(' "')).any()
        )
        names = [cells.name for cells in marked if cells[0]]
        text = pl.nth([batch.get_column_index(name) for name in names])
        unquoted = text.str.replace(r'^ "(.*)"$', "${1}").str.replace(ESCAPED_FORMULA, "${1}")
        return batch.with_columns(unquoted) if names else batch

    def times(self, cells: pl.Series, zone: str = "UTC", clock: str | None = None) -> pl.Series:
        """A batch's column as wall-clock times in `zone`. See `to_times`."""
        return to_times(cells, zone, clock or zone, lambda: self._day_first(cells.name))

    def _find_day_first(self, column: str) -> bool:
        given = self._conventions.day_first
        return find_day_first(self._frame, column) if given is None else given
