"""One file of a table: its rows, without those that only lay it out, and with plain numbers."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl

from periscore.inference.frames import check_distinct, fold
from periscore.spreadsheet import ESCAPED_FORMULA
from periscore.tables.formats import Format
from periscore.tables.money_cells import marks_of, split_money
from periscore.tables.numbers import Mark, spellings

SAMPLE_CELLS = 200_000
# A row of dashes is a rule under the header, or says that the columns have no units.
BLANK = r"^[\s-]*$"
TOTALS = r"(?i)^\s*(grand )?(totals?|sum):?\s*$"


class Part:
    """`source` numbers the file or folder that the user named."""

    def __init__(
        self, name: str, source: int, content: Format, partitions: Mapping[str, str | None]
    ) -> None:
        self.name, self.source, self.rows = name, source, content.rows
        self._content = content
        check_distinct(content.schema)
        self._stored = {fold(column): column for column in content.schema}
        self._partitions = {fold(column): value for column, value in partitions.items()}
        added = {column: pl.String() for column in partitions if fold(column) not in self._stored}
        self.schema = {**content.schema, **added}

    def has(self, column: str) -> bool:
        return fold(column) in self._stored or fold(column) in self._partitions

    def batches(
        self,
        columns: Sequence[str],
        verbatim: Collection[str | None] = (),
        decimal: Mark | None = None,
        *,
        empty_rows: bool = False,
        money: Collection[str] = (),
    ) -> Iterator[pl.DataFrame]:
        """These columns under these names. One that the file lacks is empty.

        The currencies in the cells of `money` columns are moved to `marks_of` each.
        """
        stored = {name: self._stored[fold(name)] for name in columns if fold(name) in self._stored}
        batches = self._content.batches(list(stored.values() or self._stored.values()))
        is_grid = self._content.separator is not None
        spelled = None
        for batch in data_rows(batches, empty_rows=empty_rows) if is_grid else batches:
            if not len(batch):
                continue
            chosen = self._chosen(batch, columns, stored)
            chosen = unescaped(chosen) if is_grid else chosen
            for name in money:
                numbers, marks = split_money(chosen[name])
                chosen = chosen.with_columns(numbers.alias(name), marks.alias(marks_of(name)))
            if spelled is None:
                wanted = any(name not in verbatim for name in stored)
                unmarked = (chosen[name].alias(stored[name]) for name in money if name in stored)
                sample = batch.with_columns(unmarked).head(SAMPLE_CELLS // batch.width + 100)
                spelled = spellings(sample, self._content.separator, decimal) if wanted else {}
            respelled = [
                spelled[column].respell(chosen[name])
                for name, column in stored.items()
                if column in spelled and name not in verbatim
            ]
            yield chosen.with_columns(respelled) if respelled else chosen

    def _chosen(
        self, batch: pl.DataFrame, columns: Sequence[str], stored: dict[str, str]
    ) -> pl.DataFrame:
        if batch.columns == list(columns):
            return batch
        chosen = {}
        for name in columns:
            if name in stored:
                chosen[name] = batch[stored[name]]
            else:
                value = self._partitions.get(fold(name))
                chosen[name] = pl.repeat(value, len(batch), dtype=pl.String, eager=True)
        return pl.DataFrame(chosen)


def data_rows(batches: Iterator[pl.DataFrame], *, empty_rows: bool) -> Iterator[pl.DataFrame]:
    """Without blank rows, the headers of files that were joined, and a last row of totals."""
    cells = pl.all().fill_null("")
    blank = pl.all_horizontal(cells.str.contains(BLANK))
    if empty_rows:
        blank &= pl.any_horizontal(cells.str.contains("--", literal=True))
    last = None
    for batch in batches:
        # Looking at every cell is needed only where the first one is empty.
        suspect = batch.to_series().fill_null("").str.contains(BLANK)
        kept = batch.filter(~blank) if suspect.any() else batch
        if batch.width > 1 and (kept.to_series() == batch.columns[0]).any():
            kept = kept.filter(
                ~(pl.nth(0).eq_missing(batch.columns[0]) & pl.nth(1).eq_missing(batch.columns[1]))
            )
        if len(kept):
            if last is not None:
                yield last
            last = kept
    if last is not None:
        yield last.head(len(last) - last.to_series().tail(1).str.contains(TOTALS).any())


def unescaped(batch: pl.DataFrame) -> pl.DataFrame:
    """Undo the writer's guard against formulas, and quotes that follow a space."""
    marked = batch.select((pl.all().str.starts_with("'") | pl.all().str.starts_with(' "')).any())
    names = [cells.name for cells in marked if cells[0]]
    text = pl.nth([batch.get_column_index(name) for name in names])
    unquoted = text.str.replace(r'^ "(.*)"$', "${1}").str.replace(ESCAPED_FORMULA, "${1}")
    return batch.with_columns(unquoted) if names else batch
