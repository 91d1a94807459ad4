"""Merchant-months: the cases behind every figure that is promised for 30 days."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periscore_training.data.dataset import Rows

MONTH_DAYS = 30


class Months:
    """Each merchant's rows in each 30-day window in which it has any.

    The windows cover the rows' span, and overlap where it is no whole number of months. Rows with
    no dates make one window, whose `days` is None.
    """

    def __init__(self, rows: Rows, chosen: NDArray[np.bool_] | None = None) -> None:
        own = np.arange(len(rows)) if chosen is None else np.flatnonzero(chosen)
        self.days: int | None = None
        windows = [own]
        if rows.dated and len(own):
            own = own[np.argsort(rows.day[own], kind="stable")]
            day = np.floor(rows.day[own])
            span = int(day[-1] - day[0]) + 1
            self.days = min(span, MONTH_DAYS)
            starts = np.linspace(day[0], day[-1] + 1 - self.days, math.ceil(span / MONTH_DAYS))
            edges = np.searchsorted(day, starts.round()[:, None] + [0, self.days])
            windows = [own[first:end] for first, end in edges]
        windows = [own[np.argsort(rows.merchant[own], kind="stable")] for own in windows]
        opens = [np.diff(rows.merchant[own], prepend=-1) != 0 for own in windows]
        self.windows = len(windows)
        self._rows, self._firsts = np.concatenate(windows), np.flatnonzero(np.concatenate(opens))
        self.merchant = self.first(rows.merchant)

    def __len__(self) -> int:
        return len(self._firsts)

    def first(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self._rows[self._firsts]]

    def peaks(self, values: NDArray[Any]) -> NDArray[Any]:
        """The highest value of each merchant-month. Missing values count only if all are."""
        found: NDArray[Any] = np.fmax.reduceat(values[self._rows], self._firsts)
        return found

    def totals(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values[self._rows], self._firsts)
