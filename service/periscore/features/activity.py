"""What each transaction adds to its merchant's totals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from periscore.features.arrays import Flags, Whole, on_line, run_starts
from periscore.features.measure import PARTIES, SMALL_AMOUNT
from periscore.features.record import AMOUNT_UNITS, TYPES
from periscore.features.windows import Minutes

MICROSECONDS_A_MINUTE = 60_000_000
NIGHT_ENDS = 6
LOG_UNITS = 1000
UNKNOWN = -1

COUNTS = (
    *(
        "records",
        "untimed",
        "unpriced",
        "txns",
        "timed_txns",
        "night",
        "declines",
        "small_declines",
    ),
    *("sales", "priced_sales", "round", "priced_txns", "refunds", "priced_refunds"),
    *("disputes", "priced_disputes", "payouts", "priced_payouts"),
)
# Whole numbers, so that a total is exactly the same in whatever order and parts it was summed.
SUMS = (
    *("volume", "refunded", "disputed", "paid_out"),
    *("logs", "squared_logs", "txn_logs", "squared_txn_logs"),
)

READ = {
    "merchant": pl.col("merchant").cast(pl.Int64),
    "time": pl.col("time").to_physical(),
    "day": pl.col("day").cast(pl.Int64),
    "hour": pl.col("hour").cast(pl.Int64).fill_null(UNKNOWN),
    "amount": pl.col("amount").fill_null(UNKNOWN),
    "round": pl.col("round").fill_null(False),
    "type": pl.col("type").to_physical(),
    "declined": pl.col("declined"),
    **{party: pl.col(party).hash().reinterpret(signed=True) for party in PARTIES},
    **{f"has_{party}": pl.col(party).is_not_null() for party in PARTIES},
}


@dataclass(frozen=True)
class Activity:
    """Transactions in order of merchant and time. Merchants are numbered from 0 without gaps.

    `counts` and `sums` have a row for each of `COUNTS` and `SUMS`, and `parties` and `has_party`
    one for each of `PARTIES`. `sale` is the amount of a sale, and otherwise `UNKNOWN`.
    """

    merchant: Whole
    time: Whole
    minute: Whole
    day: Whole
    hour: Whole
    sale: Whole
    counts: Flags
    sums: Whole
    parties: Whole
    has_party: Flags

    @cached_property
    def days(self) -> Whole:
        return on_line(self.merchant, self.day)

    @cached_property
    def minutes(self) -> Whole:
        return on_line(self.merchant, self.minute)

    def window_starts(self, window: Minutes, moments: Whole) -> Whole:
        """The first transaction in the window of each of the transactions `moments`."""
        first = window.first_minute(self.minute[moments])
        return self.minutes.searchsorted(on_line(self.merchant[moments], first))


def read_activity(prepared: pl.DataFrame) -> Activity:
    """Payments and refunds are `txns`. A sale is a payment that was not declined."""
    cells = {column.name: column.to_numpy() for column in prepared.select(**READ)}
    amount, hour, declined = cells["amount"], cells["hour"], cells["declined"]
    is_a = {name: cells["type"] == code for code, name in enumerate(TYPES)}
    txn = is_a["payment"] | is_a["refund"]
    sold, refund, dispute, payout = (is_a[name] & ~declined for name in TYPES)
    priced, timed = amount != UNKNOWN, hour != UNKNOWN
    small = priced & (amount <= SMALL_AMOUNT * AMOUNT_UNITS)
    counts = {
        "records": np.ones_like(timed),
        "untimed": ~timed,
        "unpriced": ~priced,
        "txns": txn,
        "timed_txns": txn & timed,
        "night": txn & timed & (hour < NIGHT_ENDS),
        "declines": txn & declined,
        "small_declines": is_a["payment"] & declined & small,
        "sales": sold,
        "priced_sales": sold & priced,
        "round": sold & cells["round"],
        "priced_txns": txn & priced,
        "refunds": refund,
        "priced_refunds": refund & priced,
        "disputes": dispute,
        "priced_disputes": dispute & priced,
        "payouts": payout,
        "priced_payouts": payout & priced,
    }
    known = amount * priced
    logged = np.rint(np.log1p(known / AMOUNT_UNITS) * LOG_UNITS).astype(np.int64)
    squared = logged * logged
    sums = {
        "volume": known * sold,
        "refunded": known * refund,
        "disputed": known * dispute,
        "paid_out": known * payout,
        "logs": logged * sold,
        "squared_logs": squared * sold,
        "txn_logs": logged * txn,
        "squared_txn_logs": squared * txn,
    }
    merchant = run_starts(cells["merchant"]).cumsum() - 1
    # A few zones have set their clocks back across midnight. The new day then goes on.
    day = np.maximum.accumulate(on_line(merchant, cells["day"])) - on_line(
        merchant, np.zeros_like(merchant)
    )
    return Activity(
        merchant=merchant,
        time=cells["time"],
        minute=cells["time"] // MICROSECONDS_A_MINUTE,
        day=day,
        hour=hour,
        sale=np.where(sold, amount, UNKNOWN),
        counts=np.array([counts[name] for name in COUNTS]),
        sums=np.array([sums[name] for name in SUMS]),
        parties=np.array([cells[party] for party in PARTIES]),
        has_party=np.array([cells[f"has_{party}"] for party in PARTIES]) & txn,
    )
