"""What each transaction adds to its merchant's totals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from periscore.features.arrays import APART, Flags, Real, Whole, on_line, run_ends, run_starts
from periscore.features.measure import QUICK_HOURS, SMALL_AMOUNT
from periscore.features.prepared import PreparedArrays
from periscore.features.record import AMOUNT_UNITS, TYPES, UNKNOWN
from periscore.features.windows import MEMORY_DAYS, MINUTES_A_DAY, Minutes

MICROSECONDS_A_MINUTE = 60_000_000
NIGHT_ENDS, NOON, EVENING_STARTS = 6, 12, 18
LOG_UNITS = 1000

COUNTS = (
    *("records", "untimed", "unpriced", "txns", "timed_txns", "night"),
    *("declines", "small_declines", "sales", "priced_sales", "round", "refunds", "priced_refunds"),
    *("disputes", "priced_disputes", "payouts", "priced_payouts"),
    *("timed_payouts", "quick_payouts", "morning", "evening", "gaps"),
)
# Whole numbers, so that a total is exactly the same in whatever order and parts it was summed.
SUMS = (
    *("volume", "refunded", "disputed", "paid_out"),
    *("logs", "squared_logs", "gap_logs", "squared_gap_logs"),
)


@dataclass(frozen=True)
class Timeline:
    """Entries in order of merchant and time. `days` and `minutes` can be searched across merchants."""

    merchant: Whole
    day: Whole
    minute: Whole

    @cached_property
    def days(self) -> Whole:
        return on_line(self.merchant, self.day)

    @cached_property
    def minutes(self) -> Whole:
        return on_line(self.merchant, self.minute)


@dataclass(frozen=True)
class Activity(Timeline):
    """Transactions in order of merchant and time. Merchants are numbered from 0 without gaps.

    `counts` and `sums` have a row for each of `COUNTS` and `SUMS`, and `parties` and `has_party`
    one for each of `PARTIES`. `sale` is the amount of a sale, and otherwise `UNKNOWN`.
    """

    time: Whole
    hour: Whole
    sale: Whole
    counts: Flags
    sums: Whole
    parties: Whole
    has_party: Flags
    mcc_codes: list[str]
    mcc_rank: Whole
    # Each merchant's last payment or refund whose hour is known, here or earlier.
    last_txn_time: Whole

    @cached_property
    def last(self) -> Whole:
        """Each merchant's last transaction."""
        return run_ends(run_starts(self.merchant)).nonzero()[0]

    def added(self, total: str) -> Whole | Flags:
        """What each transaction adds to one of `COUNTS` or `SUMS`."""
        row: Whole | Flags = (
            self.sums[SUMS.index(total)] if total in SUMS else self.counts[COUNTS.index(total)]
        )
        return row

    def window_starts(self, window: Minutes, moments: Whole) -> Whole:
        """The first transaction in the window of each of the transactions `moments`."""
        first = window.first_minute(self.minute[moments])
        return self.minutes.searchsorted(on_line(self.merchant[moments], first))


def logged(values: Real) -> Whole:
    logs: Real = np.rint(np.log1p(values) * LOG_UNITS)
    return logs.astype(np.int64)


def gaps(merchant: Whole, time: Whole, counted: Flags, earlier: Whole) -> tuple[Real, Whole]:
    """The minutes since the merchant's last counted instant before each time, and its last of all."""
    position = np.arange(len(time))
    latest = np.maximum.accumulate(np.where(counted, position, 0))
    is_own = counted[latest] & (merchant[latest] == merchant)
    so_far = np.where(is_own, time[latest], earlier[merchant])
    starts = run_starts(merchant)
    before = np.where(starts, earlier[merchant], so_far[position - 1])
    instant = np.maximum.accumulate(np.where(run_starts(merchant, time), position, 0))
    return (time - before[instant]) / MICROSECONDS_A_MINUTE, so_far[run_ends(starts)]


def read_activity(prepared: PreparedArrays, last_txn_time: Whole) -> Activity:
    """Payments and refunds are `txns`. A sale is a payment that was not declined."""
    amount, hour, declined = prepared.amount, prepared.hour, prepared.declined
    merchant = run_starts(prepared.merchant).cumsum() - 1
    is_a = {name: prepared.type == code for code, name in enumerate(TYPES)}
    txn = is_a["payment"] | is_a["refund"]
    sold, refund, dispute, payout = (is_a[name] & ~declined for name in TYPES)
    priced, timed = amount != UNKNOWN, hour != UNKNOWN
    small = priced & (amount <= SMALL_AMOUNT * AMOUNT_UNITS)
    gap, last_txn_time = gaps(merchant, prepared.time, txn & timed, last_txn_time)
    has_gap = txn & timed & (gap < MEMORY_DAYS * MINUTES_A_DAY)
    counts = {
        "records": np.ones_like(timed),
        "untimed": ~timed,
        "unpriced": ~priced,
        "txns": txn,
        "timed_txns": txn & timed,
        "night": txn & timed & (hour < NIGHT_ENDS),
        "morning": txn & (hour >= NIGHT_ENDS) & (hour < NOON),
        "evening": txn & (hour >= EVENING_STARTS),
        "gaps": has_gap,
        "declines": txn & declined,
        "small_declines": is_a["payment"] & declined & small,
        "sales": sold,
        "priced_sales": sold & priced,
        "round": sold & prepared.round,
        "refunds": refund,
        "priced_refunds": refund & priced,
        "disputes": dispute,
        "priced_disputes": dispute & priced,
        "payouts": payout,
        "priced_payouts": payout & priced,
        "timed_payouts": payout & timed,
        "quick_payouts": payout & timed & (gap <= QUICK_HOURS * 60),
    }
    known = amount * priced
    logs, gap_logs = logged(known * sold / AMOUNT_UNITS), logged(np.where(has_gap, gap, 0))
    sums = {
        "volume": known * sold,
        "refunded": known * refund,
        "disputed": known * dispute,
        "paid_out": known * payout,
        "logs": logs,
        "squared_logs": logs * logs,
        "gap_logs": gap_logs,
        "squared_gap_logs": gap_logs * gap_logs,
    }
    # A few zones have set their clocks back across midnight. The new day then goes on.
    day = np.maximum.accumulate(on_line(merchant, prepared.day)) - merchant * APART
    return Activity(
        merchant=merchant,
        time=prepared.time,
        minute=prepared.time // MICROSECONDS_A_MINUTE,
        day=day,
        hour=hour,
        sale=np.where(sold, amount, UNKNOWN),
        counts=np.array([counts[name] for name in COUNTS]),
        sums=np.array([sums[name] for name in SUMS]),
        parties=prepared.parties,
        has_party=prepared.has_party & txn,
        mcc_codes=prepared.mcc_codes,
        mcc_rank=prepared.mcc_rank,
        last_txn_time=last_txn_time,
    )
