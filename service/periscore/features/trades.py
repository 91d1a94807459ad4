"""A merchant's trade at a moment: the `mcc` of the last day that had one, within a month."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from periscore.features.activity import Activity
from periscore.features.arrays import Whole, run_starts
from periscore.features.windows import MEMORY_DAYS

# The day and the code. Of several codes on one day the greatest counts, whatever their order.
Trade = tuple[int, str]


def last_trades(codes: pl.Series, activity: Activity, at: Whole) -> list[Trade | None]:
    """As of each of the transactions `at`."""
    ranks = np.nan_to_num(codes.rank("dense").to_numpy()).astype(np.int64)
    days = run_starts(activity.merchant, activity.day).cumsum()
    order = np.where(ranks > 0, days * (len(ranks) + 1) + ranks, 0)
    leads = order == np.maximum.accumulate(order)
    source = np.maximum.accumulate(np.where(leads, np.arange(len(order)), 0))[at]
    is_own = (activity.merchant[source] == activity.merchant[at]).tolist()
    found = zip(is_own, activity.day[source].tolist(), codes.gather(source).to_list(), strict=True)
    return [(day, code) if own and code is not None else None for own, day, code in found]


def later_trade(earlier: Trade | None, later: Trade | None) -> Trade | None:
    return max(earlier, later) if earlier and later else earlier or later


def current_codes(trades: Sequence[Trade | None], days: Whole) -> list[str | None]:
    return [
        trade[1] if trade and day - trade[0] <= MEMORY_DAYS else None
        for trade, day in zip(trades, days.tolist(), strict=True)
    ]
