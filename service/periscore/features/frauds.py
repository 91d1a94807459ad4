"""Labels from a list of fraudulent merchants."""

import polars as pl

from periscore.features.layout import USUAL_LAYOUT, FileLayout
from periscore.inference.frames import refuse, to_categories
from periscore.tables.cells import to_merchants
from periscore.tables.reader import Table
from periscore.tables.roles import ID, LABEL, LISTED


class FraudList:
    """A merchant's rows are fraud from its `first_date`, or for `days`, up to its `date`."""

    def __init__(self, table: Table, days: int = 30, layout: FileLayout = USUAL_LAYOUT) -> None:
        self.table, self._days = table, days
        merchant = table.find(layout.merchant, ID, "merchant") or table.require(ID)
        last = table.find("date", "fraud_date", layout.time[0]) or table.require("date")
        first = table.find("first_date")

        def to_days(cells: pl.Series) -> pl.Series:
            return table.times(cells, layout.timezone, layout.clock).dt.date()

        def convert(batch: pl.DataFrame) -> pl.DataFrame:
            lasts = to_days(batch[last])
            firsts = lasts.clear(len(batch))
            if first:
                known = to_categories(batch[first]).is_not_null()
                if known.any():
                    # Empty cells borrow a neighbour's date, so that an error names the right row.
                    filled = batch[first].set(~known, None).forward_fill().backward_fill()
                    firsts = to_days(filled).set(~known, None)
                refuse(batch[first], firsts > lasts, f"is later than its {last}.")
            return pl.DataFrame({ID: to_merchants(batch[merchant]), "last": lasts, "first": firsts})

        columns = [name for name in (merchant, last, first) if name]
        self.dates = pl.concat(table.map(convert, columns, [merchant])).group_by(ID).min()

    def labelled(self, rows: pl.DataFrame, days: pl.Series) -> pl.DataFrame:
        """Later days are dropped: what a merchant does once it is caught says nothing of fraud."""
        dates = rows.select(ID).join(self.dates, ID, "left", maintain_order="left")
        before = (dates["last"] - days).dt.total_days()
        own = rows[LABEL] if LABEL in rows.columns else False
        certain = (days >= dates["first"]).fill_null(False) | own
        guessed = dates["first"].is_null() & (before <= self._days).fill_null(False) & ~certain
        labelled = rows.with_columns((certain | guessed).alias(LABEL), guessed.alias(LISTED))
        return labelled.filter(before.fill_null(0) >= 0)
