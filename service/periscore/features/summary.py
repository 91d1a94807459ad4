"""The service's way to a row: a summary of each merchant's past, and its transactions since.

In both functions `prepared["merchant"]` is an index into `summaries`, and `prepared` is in order of
merchant and time. It holds at least one transaction for each merchant: all that are later than the
summary's last instant, or the whole history where the summary is None.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from periscore.features.activity import UNKNOWN, Activity, read_activity
from periscore.features.arrays import Flags, Real, Whole, run_starts
from periscore.features.history import NEVER, History
from periscore.features.moments import last_of_merchant, moments_of
from periscore.features.parties import Visits
from periscore.features.periods import ROW, SMALL_TOTALS, TOTALS, Periods, periods_of, visits_of
from periscore.features.record import AMOUNT_UNITS
from periscore.features.rows import features_at
from periscore.features.trades import Trade, current_codes, last_trades, later_trade
from periscore.features.windows import DAY, HOUR, MEMORY_DAYS, REACH_DAYS, WINDOWS

# Summaries of another format must be rebuilt. Polars may change its hashes between versions.
HASHES = [pl.Series([value]).hash().item() for value in ("periscore", 1)]
FORMAT = zlib.crc32(repr((1, TOTALS, WINDOWS, HASHES)).encode()) >> 1


class Rows(NamedTuple):
    """In order of merchant and time. `values` has a column for each of `FEATURES`.

    `money` has the sales, refunds and payouts of the last 30 days, and `unpriced` counts that
    window's transactions whose amount is unknown.
    """

    merchant: Whole
    time: Whole
    values: NDArray[np.float32]
    mcc: list[str | None]
    money: Real
    unpriced: Whole


class Summary(msgspec.Struct, array_like=True):
    """Arrays are little-endian bytes. `counts` and `sums` take the narrowest type that holds them."""

    first_time: int = NEVER
    first_day: int = NEVER
    last_time: int = -NEVER
    trade: Trade | None = None
    # The day, minute and largest sale of each period.
    places: memoryview = memoryview(b"")
    count_type: str = "u1"
    counts: memoryview = memoryview(b"")
    sum_type: str = "u1"
    sums: memoryview = memoryview(b"")
    keys: memoryview = memoryview(b"")
    # The day and the number of transactions of each visit.
    visits: memoryview = memoryview(b"")


DECODER = msgspec.msgpack.Decoder(Summary)


def joined(parts: list[memoryview], dtype: str, width: int) -> tuple[Whole, Whole]:
    """The merchant of each record in `parts`, and a row for each of the records' `width` numbers."""
    records = np.frombuffer(b"".join(parts), dtype).reshape(-1, width)
    counts = np.array([len(part) for part in parts]) // (width * records.itemsize)
    return np.arange(len(parts)).repeat(counts), records.T


def history_of(summaries: list[Summary]) -> History:
    merchant, (day, minute, largest) = joined([s.places for s in summaries], "<i8", 3)
    totals = np.empty((len(TOTALS), len(day)), np.int64)
    small, large = len(SMALL_TOTALS), len(TOTALS) - len(SMALL_TOTALS)
    counts = [np.frombuffer(s.counts, s.count_type).reshape(small, -1) for s in summaries]
    sums = [np.frombuffer(s.sums, s.sum_type).reshape(large, -1) for s in summaries]
    np.concatenate(counts, axis=1, out=totals[:small], casting="unsafe")
    np.concatenate(sums, axis=1, out=totals[small:], casting="unsafe")
    visitor, (key,) = joined([s.keys for s in summaries], "<i8", 1)
    _, visits = joined([s.visits for s in summaries], "<i4", 2)
    times = np.array([(s.first_time, s.first_day, s.last_time) for s in summaries]).T
    return History(
        Periods(merchant, day, minute, largest, totals), Visits(visitor, key, *visits), *times
    )


def decoded(summaries: Sequence[bytes | None]) -> list[Summary]:
    return [Summary() if summary is None else DECODER.decode(summary) for summary in summaries]


def trades_of(
    past: list[Summary], codes: pl.Series, activity: Activity, at: Whole
) -> list[Trade | None]:
    fresh = zip(activity.merchant[at].tolist(), last_trades(codes, activity, at), strict=True)
    return [later_trade(past[merchant].trade, trade) for merchant, trade in fresh]


def rows_since(
    summaries: Sequence[bytes | None], prepared: pl.DataFrame, begins: int, since: Whole, live: bool
) -> Rows:
    """Each merchant's rows that a table would have from its time `since` on, and its latest.

    `begins` is the ledger's first day.
    """
    past, activity = decoded(summaries), read_activity(prepared)
    history, at = history_of(past), last_of_merchant(activity)
    is_due = activity.time >= since[activity.merchant]
    if (is_due & (activity.time < activity.time[at][activity.merchant])).any():
        moments = moments_of(history.periods, activity, live=live)
        at = np.union1d(at, moments[is_due[moments]])
    features, money = features_at(history, activity, at, begins)
    trades = trades_of(past, prepared["mcc"], activity, at)
    return Rows(
        merchant=activity.merchant[at],
        time=activity.time[at],
        values=np.ascontiguousarray(features.T),
        mcc=current_codes(trades, activity.day[at]),
        money=money[:-1].T / AMOUNT_UNITS,
        unpriced=money[-1].astype(np.int64),
    )


def latest_rows(summaries: Sequence[bytes | None], prepared: pl.DataFrame, begins: int) -> Rows:
    return rows_since(summaries, prepared, begins, np.full(len(summaries), NEVER), live=False)


def daily_totals(summary: bytes | None, prepared: pl.DataFrame) -> pl.DataFrame:
    """One merchant's counts and amounts, for each day of the summary and the transactions."""
    activity = read_activity(prepared)
    fresh = periods_of(activity, run_starts(activity.day).nonzero()[0])
    periods = history_of(decoded([summary])).periods.then(fresh)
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


def coarsest_cuts(history: Activity | Periods, last_minute: Whole) -> Flags:
    """Where a later moment's window could still start: midnights, and the last day's steps."""
    minute, step = history.minute, np.full(len(history.minute), UNKNOWN)
    for window in (DAY, HOUR):
        within = minute >= window.first_minute(last_minute)[history.merchant]
        step = np.where(
            within,
            np.maximum(
                minute - minute % window.step, window.first_minute(last_minute)[history.merchant]
            ),
            step,
        )
    return run_starts(history.merchant, history.day, step)


def remembered_visits(history: History, activity: Activity, last_day: Whole) -> Visits:
    visits = history.visits.then(visits_of(activity)[0])
    visits = visits.take(visits.day >= (last_day - MEMORY_DAYS)[visits.merchant])
    visits = visits.take(np.lexsort([visits.key, visits.merchant]))
    starts = run_starts(visits.merchant, visits.key, visits.day).nonzero()[0]
    return visits.take(starts)._replace(transactions=np.add.reduceat(visits.transactions, starts))


def narrowed(totals: Whole) -> tuple[str, memoryview]:
    unsigned = totals.view(np.uint64)
    dtype = np.min_scalar_type(unsigned.max()).newbyteorder("<")
    return dtype.str, memoryview(unsigned.astype(dtype).tobytes())


def summarise(summaries: Sequence[bytes | None], prepared: pl.DataFrame) -> list[bytes]:
    """New summaries, which also hold these transactions."""
    past, activity = decoded(summaries), read_activity(prepared)
    history, last = history_of(past), last_of_merchant(activity)
    last_day, last_minute = activity.day[last], activity.minute[last]
    periods, _ = history.extended(activity, coarsest_cuts(activity, last_minute))
    periods = periods.merged(coarsest_cuts(periods, last_minute).nonzero()[0])
    periods = periods.take((periods.day > (last_day - REACH_DAYS)[periods.merchant]).nonzero()[0])
    visits = remembered_visits(history, activity, last_day)
    first_time, first_day = history.openings(activity)
    trades = trades_of(past, prepared["mcc"], activity, last)

    places = np.column_stack([periods.day, periods.minute, periods.largest]).astype("<i8")
    visited = np.column_stack([visits.day, visits.transactions]).astype("<i4")
    merchants = np.arange(len(past) + 1)
    own_periods = pairwise(periods.merchant.searchsorted(merchants).tolist())
    own_visits = pairwise(visits.merchant.searchsorted(merchants).tolist())
    encoded = []
    for i, (period_range, visit_range) in enumerate(zip(own_periods, own_visits, strict=True)):
        own, seen = slice(*period_range), slice(*visit_range)
        count_type, counts = narrowed(periods.totals[: len(SMALL_TOTALS), own])
        sum_type, sums = narrowed(periods.totals[len(SMALL_TOTALS) :, own])
        summary = Summary(
            first_time=int(first_time[i]),
            first_day=int(first_day[i]),
            last_time=int(activity.time[last[i]]),
            trade=trades[i],
            places=memoryview(places[own].tobytes()),
            count_type=count_type,
            counts=counts,
            sum_type=sum_type,
            sums=sums,
            keys=memoryview(visits.key[seen].astype("<i8").tobytes()),
            visits=memoryview(visited[seen].tobytes()),
        )
        encoded.append(msgspec.msgpack.encode(summary))
    return encoded
