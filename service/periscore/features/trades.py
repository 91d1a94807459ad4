"""A merchant's trade at a moment: the `mcc` of the last day that had one, within a month."""

from collections.abc import Sequence

import numpy as np

from periscore.features.activity import Activity
from periscore.features.arrays import Whole, run_starts
from periscore.features.windows import MEMORY_DAYS

# The day and the code. Of several codes on one day the greatest counts, whatever their order.
Trade = tuple[int, str]


def last_trades(
    earlier: Sequence[Trade | None], activity: Activity, at: Whole
) -> list[Trade | None]:
    """As of each of the transactions `at`, given each merchant's trade before any of them."""
    days = run_starts(activity.days).cumsum()
    order = np.where(activity.mcc_rank > 0, days * (len(days) + 1) + activity.mcc_rank, 0)
    leads = order == np.maximum.accumulate(order)
    source = np.maximum.accumulate(np.where(leads, np.arange(len(order)), 0))[at]
    is_known = (activity.merchant[source] == activity.merchant[at]) & (order[source] > 0)
    codes = map(["", *activity.mcc_codes].__getitem__, activity.mcc_rank[source].tolist())
    fresh = zip(activity.day[source].tolist(), codes, strict=True)
    trades = [earlier[merchant] for merchant in activity.merchant[at].tolist()]
    return [
        max(trade or later, later) if known else trade
        for trade, later, known in zip(trades, fresh, is_known.tolist(), strict=True)
    ]


def current_codes(trades: Sequence[Trade | None], days: Whole) -> list[str | None]:
    return [
        trade[1] if trade and day - trade[0] <= MEMORY_DAYS else None
        for trade, day in zip(trades, days.tolist(), strict=True)
    ]
