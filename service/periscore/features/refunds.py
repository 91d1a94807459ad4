"""The refund column, which exports use in three ways."""

import polars as pl

from periscore.inference.frames import fold, parse_numbers, refuse, to_categories
from periscore.tables.cells import YES_OR_NO, to_flags

TYPE_OF_FLAG = {word: "refund" if yes else None for word, yes in YES_OR_NO.items()}


class RefundColumn:
    """It says that a row is a refund, how much of a sale was refunded, or that all of it was."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._marks_sales = fold(name) == "refunded"
        # Unless the name tells, the first cells that are not zero do.
        self._holds_amounts: bool | None = "amount" in fold(name) or None

    def types(self, batch: pl.DataFrame) -> pl.Series:
        """A word for each row whose type this column gives. Call it before `parts`."""
        cells = batch[self._name]
        numbers, stray = parse_numbers(cells)
        is_amount = (numbers != 0) & (numbers != 1)
        if self._holds_amounts is None and (stray.any() or (numbers != 0).any()):
            self._holds_amounts = not stray.any() and is_amount.any()
        if not self._holds_amounts:
            reason = "is neither yes nor no. For amounts, put 'amount' in the column's name."
            refuse(cells, is_amount, reason)
        if self._holds_amounts or self._marks_sales:
            return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        return to_categories(cells, lambda word: TYPE_OF_FLAG.get(word.lower(), word))

    def parts(self, batch: pl.DataFrame, amounts: pl.Series) -> pl.Series:
        """The cells that hold the refunded part of each sale."""
        cells = batch[self._name]
        if self._holds_amounts:
            return cells
        if not self._marks_sales:
            return amounts.clear(len(cells))
        refunded = to_flags(cells, YES_OR_NO, "does not say whether the sale was refunded.")
        return amounts.set(~refunded.fill_null(False), None)
