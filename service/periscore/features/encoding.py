"""A history as bytes, one summary for each merchant."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np

from periscore.features.arrays import Whole
from periscore.features.history import NEVER, MerchantHistory
from periscore.features.parties import Visits
from periscore.features.periods import SMALL_TOTALS, TOTALS, Periods
from periscore.features.trades import Trade
from periscore.features.windows import WINDOWS

# Raise it when the meaning of a stored number changes.
REVISION = 3
# Summaries of another format must be rebuilt.
FORMAT = zlib.crc32(repr((REVISION, TOTALS, WINDOWS)).encode()) >> 1

SMALL, LARGE = len(SMALL_TOTALS), len(TOTALS) - len(SMALL_TOTALS)
NOTHING = memoryview(b"")


class Summary(msgspec.Struct, array_like=True):
    """Arrays are little-endian bytes. `counts` and `sums` take the narrowest type that holds them."""

    first_time: int = NEVER
    first_day: int = NEVER
    last_txn_time: int = -NEVER
    trade: Trade | None = None
    # The day, minute and largest sale of each period.
    places: memoryview = NOTHING
    count_type: str = "u1"
    counts: memoryview = NOTHING
    sum_type: str = "u1"
    sums: memoryview = NOTHING
    keys: memoryview = NOTHING
    # The day and the number of transactions of each visit.
    visits: memoryview = NOTHING


DECODER = msgspec.msgpack.Decoder(Summary)


def joined(parts: list[memoryview], dtype: str, width: int) -> tuple[Whole, Whole]:
    """The part of each record, and a row for each of the records' `width` numbers."""
    records = np.frombuffer(b"".join(parts), dtype).reshape(-1, width)
    counts = np.array([len(part) for part in parts]) // (width * records.itemsize)
    return np.arange(len(parts)).repeat(counts), records.T


def decode(encoded: Sequence[bytes | None]) -> MerchantHistory:
    summaries = [Summary() if data is None else DECODER.decode(data) for data in encoded]
    merchant, (day, minute, largest) = joined([s.places for s in summaries], "<i8", 3)
    totals = np.empty((len(TOTALS), len(day)), np.int64)
    counts = [np.frombuffer(s.counts, s.count_type).reshape(SMALL, -1) for s in summaries]
    sums = [np.frombuffer(s.sums, s.sum_type).reshape(LARGE, -1) for s in summaries]
    np.concatenate(counts, axis=1, out=totals[:SMALL], casting="unsafe")
    np.concatenate(sums, axis=1, out=totals[SMALL:], casting="unsafe")
    visitor, (key,) = joined([s.keys for s in summaries], "<i8", 1)
    visit_day, transactions = (
        np.frombuffer(b"".join(s.visits for s in summaries), "<i4").reshape(-1, 2).T
    )
    times = np.array([(s.first_time, s.first_day, s.last_txn_time) for s in summaries])
    return MerchantHistory(
        periods=Periods(merchant, day, minute, largest, totals),
        visits=Visits(visitor, key, visit_day, transactions),
        first_time=times[:, 0],
        first_day=times[:, 1],
        last_txn_time=times[:, 2],
        trades=[s.trade for s in summaries],
    )


def narrowed(totals: Whole) -> tuple[str, memoryview]:
    unsigned = totals.view(np.uint64)
    dtype = np.min_scalar_type(unsigned.max()).newbyteorder("<")
    return dtype.str, memoryview(unsigned.astype(dtype).tobytes())


def slices(merchant: Whole, merchants: int) -> list[slice]:
    starts = merchant.searchsorted(np.arange(merchants + 1)).tolist()
    return [slice(start, end) for start, end in pairwise(starts)]


def encode(history: MerchantHistory) -> list[bytes]:
    periods, visits, merchants = history.periods, history.visits, len(history.trades)
    places = np.column_stack([periods.day, periods.minute, periods.largest]).astype("<i8")
    visited = np.column_stack([visits.day, visits.transactions]).astype("<i4")
    owned = zip(
        slices(periods.merchant, merchants), slices(visits.merchant, merchants), strict=True
    )
    encoded = []
    for merchant, (own, seen) in enumerate(owned):
        count_type, counts = narrowed(periods.totals[:SMALL, own])
        sum_type, sums = narrowed(periods.totals[SMALL:, own])
        summary = Summary(
            first_time=int(history.first_time[merchant]),
            first_day=int(history.first_day[merchant]),
            last_txn_time=int(history.last_txn_time[merchant]),
            trade=history.trades[merchant],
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
