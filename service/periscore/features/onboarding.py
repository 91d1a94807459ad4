"""Columns that describe merchants, such as what they declared when they signed up."""

import polars as pl

from periscore.features.catalogue import FEATURES
from periscore.inference.frames import fold, parse_numbers, to_categories
from periscore.tables.cells import to_countries, to_merchants
from periscore.tables.reader import Table, TableError
from periscore.tables.roles import ID, LABEL, LISTED, TIME

TRADE = "mcc"
TAKEN = frozenset(map(fold, (*FEATURES, ID, TIME, "time", LABEL, LISTED)))


def to_attribute(cells: pl.Series) -> pl.Series:
    """Numbers where a whole column of text has nothing else, and no code with a leading zero."""
    if cells.dtype != pl.String and cells.name != TRADE:
        return cells
    numbers, stray = parse_numbers(cells)
    text = to_categories(cells) if cells.name == TRADE else cells.str.strip_chars()
    if "country" in fold(cells.name):
        return text.set(to_countries(cells).is_null(), None)
    if cells.name == TRADE or stray.any() or text.str.contains(r"^0\d|^\d{16}").any():
        return text
    return numbers


class Onboarding:
    def __init__(self, table: Table, merchant_column: str = ID) -> None:
        self.table = table
        merchant = table.find(ID, merchant_column) or table.require(ID)
        names = {c: TRADE if fold(c) == TRADE else c for c in table.columns if c != merchant}
        if taken := [name for name in names if fold(name) in TAKEN]:
            raise TableError(
                f"{table.name}: the table of features has its own column {taken[0]!r}. Rename this one."
            )

        def convert(batch: pl.DataFrame) -> pl.DataFrame:
            return batch.rename(names).with_columns(to_merchants(batch[merchant]).alias(ID))

        self.names = tuple(names.values())
        whole = pl.concat(table.map(convert, verbatim=[merchant]))
        with table.blamed():
            rows = pl.DataFrame([whole[ID], *(to_attribute(whole[name]) for name in self.names)])
        self.rows = rows.unique(maintain_order=True)
        if len(twice := self.rows.filter(pl.col(ID).is_duplicated())):
            raise TableError(f"{table.name}: has different rows for {twice[0, ID]!r}. Keep one.")

    def joined(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A merchant's declared trade counts before that on its transactions."""
        own = rows.select(ID).join(self.rows, ID, "left", maintain_order="left").drop(ID)
        if TRADE in own.columns and TRADE in rows.columns:
            own = own.with_columns(own[TRADE].fill_null(rows[TRADE]))
        return rows.with_columns(own)
