"""The service's way to a row: a summary of each merchant's past, and its transactions since.

Throughout, `prepared.merchant` is an index into `summaries`, and `prepared` is in order of
merchant and time. It holds at least one transaction for each merchant: all that are later than the
summary's last instant, or the whole history where the summary is None.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from periscore.features.activity import read_activity
from periscore.features.arrays import Flags, Real, Whole, run_starts
from periscore.features.encoding import FORMAT, decode, encode
from periscore.features.moments import moments_of
from periscore.features.periods import ROW, periods_of
from periscore.features.prepared import PreparedArrays
from periscore.features.record import AMOUNT_UNITS
from periscore.features.rows import measured

__all__ = ["FORMAT", "MeasuredRows", "daily_totals", "rows_since", "summarise"]


class MeasuredRows(NamedTuple):
    """In order of merchant and time. `values` has a column for each of `FEATURES`.

    `money` has the sales, refunds and payouts of the last 30 days, and `unpriced` counts that
    window's transactions whose amount is unknown. `in_table` says that a table has the row too.
    """

    merchant: Whole
    time: Whole
    values: NDArray[np.float32]
    mcc: list[str | None]
    money: Real
    unpriced: Whole
    in_table: Flags


def summarise(summaries: Sequence[bytes | None], prepared: PreparedArrays) -> list[bytes]:
    """New summaries, which also hold these transactions."""
    history = decode(summaries)
    return encode(history.after(read_activity(prepared, history.last_txn_time)))


def rows_since(
    summaries: Sequence[bytes | None],
    prepared: PreparedArrays,
    begins: int,
    since: Whole,
    live: bool,
) -> MeasuredRows:
    """Each merchant's rows that a table would have from its time `since` on, and its latest.

    `begins` is the ledger's first day.
    """
    history = decode(summaries)
    activity = read_activity(prepared, history.last_txn_time)
    in_table = np.zeros(len(activity.time), np.bool_)
    in_table[moments_of(history.periods, activity, live=live)] = True
    wanted = in_table & (activity.time >= since[activity.merchant])
    wanted[activity.last] = True
    at = wanted.nonzero()[0]
    features, mcc, money = measured(history, activity, at, begins)
    return MeasuredRows(
        merchant=activity.merchant[at],
        time=activity.time[at],
        values=np.ascontiguousarray(features.T),
        mcc=mcc,
        money=money[:-1].T / AMOUNT_UNITS,
        unpriced=money[-1].astype(np.int64),
        in_table=in_table[at],
    )


def daily_totals(summary: bytes | None, prepared: PreparedArrays) -> pl.DataFrame:
    """One merchant's counts and amounts, for each day of the summary and the transactions."""
    history = decode([summary])
    activity = read_activity(prepared, history.last_txn_time)
    fresh = periods_of(activity, run_starts(activity.day).nonzero()[0])
    periods = history.periods.then(fresh)
    days = periods.merged(run_starts(periods.day).nonzero()[0])
    counts = ("sales", "declines", "refunds", "disputes", "payouts")
    amounts = ("volume", "refunded", "disputed", "paid_out")
    return pl.DataFrame(
        {
            "day": days.day,
            **{name: days.totals[ROW[name]] for name in counts},
            **{name: days.totals[ROW[name]] / AMOUNT_UNITS for name in amounts},
        }
    )
