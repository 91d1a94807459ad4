"""Totals over each merchant's recent days, for many merchants at once.

Merchants lie end to end on one line of days, so far apart that no window spans two. Totals are
whole numbers, so a row is exactly the same whatever comes after it.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

Whole = NDArray[np.int64]
Real = NDArray[np.float64]

DAYS_APART = 100_000
# A party is new if it has not been seen for this long. A longer memory would make the feature
# depend on how much history the file happens to hold.
MEMORY_DAYS = 30


def running(values: Whole) -> Whole:
    """It may wrap around; the difference of two entries is still right."""
    return np.concatenate([[0], np.cumsum(values, dtype=np.int64)])


class Window:
    """For each place on the line, the `days` days that end `ago` days before it."""

    def __init__(self, line: Whole, days: int, ago: int = 0) -> None:
        self.days = days
        self.start = np.searchsorted(line, line - ago - days, side="right")
        self.end = np.searchsorted(line, line - ago, side="right")

    def total(self, cumulative: Whole) -> Real:
        return (cumulative[self.end] - cumulative[self.start]).astype(np.float64)

    def largest(self, values: Whole) -> Real:
        """NaN where the window has no value above the -1 that stands for none."""
        bounds = np.column_stack([self.start, self.end]).ravel()
        found = np.maximum.reduceat(np.append(values, -1), bounds)[::2]
        return np.where((self.end > self.start) & (found >= 0), found, np.nan)


class Parties:
    """How transactions spread over payers, channels or countries.

    A party's day changes a window's figure when it enters and again when it leaves. Summing those
    changes gives the exact figure for every window without visiting each.
    """

    def __init__(self, transactions: pl.DataFrame, column: str, line: Whole) -> None:
        visits = transactions.drop_nulls(column).group_by("place", column).len()
        merchant = pl.col("place") // DAYS_APART
        visits = visits.sort(merchant, column, "place")
        pair = visits.select(pl.struct(merchant, column).rle_id()).to_series().to_numpy()
        places = visits["place"].to_numpy()
        self._line = pair.astype(np.int64) * DAYS_APART + places % DAYS_APART
        self._count = visits["len"].to_numpy().astype(np.int64)
        self._running = running(self._count)
        self._row, self._rows = np.searchsorted(line, places), len(line)
        self._changes: dict[int, list[tuple[Whole, Whole]]] = {}
        self.transactions = self._by_row(self._count)
        new = np.diff(self._line, prepend=-DAYS_APART) > MEMORY_DAYS
        self.first_visits = self._by_row(self._count * new)

    def _by_row(self, values: Whole) -> Whole:
        totals = np.zeros(self._rows, np.int64)
        np.add.at(totals, self._row, values)
        return running(totals)

    def distinct_and_pairs(self, window: Window) -> tuple[Real, Real]:
        """The parties seen, and the ordered pairs of transactions that share one."""
        if window.days not in self._changes:
            own = np.arange(len(self._line))
            first = np.searchsorted(self._line, self._line - window.days, side="right")
            last = np.searchsorted(self._line, self._line + window.days)
            on_entry = self._running[own] - self._running[first]
            on_exit = self._running[last] - self._running[own + 1]
            figures: list[Callable[[Whole], Whole]] = [np.sign, lambda n: n * (n - 1)]
            self._changes[window.days] = [
                (
                    self._by_row(figure(on_entry + self._count) - figure(on_entry)),
                    self._by_row(figure(on_exit + self._count) - figure(on_exit)),
                )
                for figure in figures
            ]
        distinct, pairs = (
            (entered[window.end] - left[window.start]).astype(np.float64)
            for entered, left in self._changes[window.days]
        )
        return distinct, pairs
