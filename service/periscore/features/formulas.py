"""From the totals in each window to the features. Files and the service both come through here.

Measures and windows are stacked, so that one merchant takes as few library calls as thousands.
"""

from dataclasses import dataclass

import numpy as np

from periscore.features import surprise
from periscore.features.activity import LOG_UNITS
from periscore.features.arrays import Flags, Real, Whole
from periscore.features.catalogue import WINDOWED, Feature
from periscore.features.definitions import MEASURES
from periscore.features.measure import PARTIES
from periscore.features.record import AMOUNT_UNITS
from periscore.features.surprise import LogAmounts
from periscore.features.totals import Totals
from periscore.features.windows import (
    CALENDAR,
    COMPARED,
    MEMORY_DAYS,
    MIN_PAST_DAYS,
    PAST_DAYS,
    PASTS,
    ROLLING,
    SURPRISED,
    USUAL,
    WINDOWS,
)

WINDOW = {name: index for index, name in enumerate(WINDOWS)}
PRESENT, PAST = [WINDOW[name] for name in COMPARED], [WINDOW[name] for name in PASTS]
RECENT, BEFORE = [WINDOW[name] for name in SURPRISED], [WINDOW["usual"]]
LENGTH = np.array([[CALENDAR[name].length] for name in COMPARED])
CLOSED_DAYS = np.array(
    [[CALENDAR[name].length - 1 if name in CALENDAR else 0] for name in SURPRISED]
)
IS_ROLLING = np.array([[name in ROLLING] for name in WINDOWS])

COMPARING = [measure for measure in MEASURES if measure.compared]
COMPARING_ROWS = np.array([[MEASURES.index(measure)] for measure in COMPARING])
IS_TOTAL, IS_SIZE = (
    np.array([[[measure.kind == kind]] for measure in COMPARING]) for kind in ("total", "size")
)
SHARES = [measure for measure in MEASURES if measure.surprising and measure.kind == "share"]
# While its memory fills, more payers look new than will later, so those days are not what is usual.
SETTLED = {"new_payer_share": ("settled_new", "settled_seen")}
SHARE_TOTALS = [SETTLED.get(measure.name, (measure.part, measure.whole)) for measure in SHARES]
OF_COUNTS = ("txn_count", "volume", "dispute_count", "payout_count")
OF_AMOUNTS = {
    "avg_ticket": surprise.of_mean,
    "ticket_spread": surprise.of_variance,
    "max_ticket": surprise.of_largest,
}
SURPRISING = (*OF_COUNTS, *OF_AMOUNTS, *(measure.name for measure in SHARES))

AMOUNTS = {"volume": "sales", "refunded": "refunds", "disputed": "disputes", "paid_out": "payouts"}
# The age from which a window's payers, channels and countries all have a full memory behind them.
REMEMBERS_FROM = np.array([[MEMORY_DAYS + window.days_back] for window in WINDOWS.values()])


def position(feature: Feature) -> int:
    """The feature's row among the values, then the comparisons, then the surprises."""
    values, comparisons = len(MEASURES) * len(WINDOWS), len(COMPARING) * len(COMPARED)
    if feature.form == "value":
        return MEASURES.index(feature.measure) * len(WINDOWS) + WINDOW[feature.window]
    if feature.form == "vs_past":
        row = COMPARING.index(feature.measure)
        return values + row * len(COMPARED) + COMPARED.index(feature.window)
    row = SURPRISING.index(feature.measure.name)
    return values + comparisons + row * len(SURPRISED) + SURPRISED.index(feature.window)


POSITIONS = np.array([position(feature) for feature in WINDOWED.values()])
NEW_PAYERS = [measure.name for measure in MEASURES].index("new_payer_share")
USUAL_TOTALS = [i for i, measure in enumerate(MEASURES) if measure.kind == "total"]


@dataclass(frozen=True)
class Moments:
    """`age` is in days since the merchant was first seen, and `day_passed` a share of the day."""

    age: Whole
    # Before the data begins.
    was_trading: Flags
    day_passed: Real


def log_spread(count: Real, logs: Real, squares: Real) -> Real:
    return np.sqrt(np.maximum(squares * count - logs**2, 0) / (count * (count - 1))) / LOG_UNITS


def derived(totals: Totals, moments: Moments) -> Totals:
    """Amounts in whole units, and the other parts and wholes that measures name."""
    found = {"one": np.ones_like(totals["txns"]), "largest": totals["largest"] / AMOUNT_UNITS}
    for amount, count in AMOUNTS.items():
        # The sum of no transactions is zero, but that of some without amounts is unknown.
        unknown = (totals[f"priced_{count}"] == 0) & (totals[count] > 0)
        found[amount] = np.where(unknown, np.nan, totals[amount] / AMOUNT_UNITS)
    found["turnover"] = found["volume"] + found["refunded"]
    found["balance"] = found["volume"] - found["refunded"] - found["paid_out"]
    found["spread"] = log_spread(totals["priced_sales"], totals["logs"], totals["squared_logs"])
    gaps, gap_logs = totals["gaps"], totals["gap_logs"]
    found["typical_gap"] = np.expm1(gap_logs / gaps / LOG_UNITS)
    found["gap_spread"] = log_spread(gaps, gap_logs, totals["squared_gap_logs"])
    lacks_memory = moments.was_trading & (moments.age < REMEMBERS_FROM)
    for party in PARTIES:
        seen = totals[f"{party}_seen"]
        found[f"{party}_distinct"] = np.where(seen > 0, seen - totals[f"{party}_repeats"], np.nan)
        found[f"{party}_possible_pairs"] = seen * (seen - 1)
        found[f"{party}_new"] = np.where(lacks_memory, np.nan, totals[f"{party}_new"])
    return totals | found


def comparisons(values: Real, age: Whole) -> Real:
    """Shares as differences from the past, the rest as ratios to it, and totals for each day."""
    present, past = values[COMPARING_ROWS, PRESENT], values[COMPARING_ROWS, PAST]
    past_days = np.minimum(age + 1 - LENGTH, PAST_DAYS)
    ratio = present * np.where(IS_TOTAL, past_days / LENGTH, 1) / past
    return np.where(
        past_days >= MIN_PAST_DAYS, np.where(IS_TOTAL | IS_SIZE, ratio, present - past), np.nan
    )


def log_amounts(totals: Totals) -> tuple[LogAmounts, LogAmounts]:
    """In the recent windows, and in the usual one."""
    sales = totals["priced_sales"]
    mean, largest = totals["logs"] / sales / LOG_UNITS, np.log1p(totals["largest"])
    stacked = np.array([sales, mean, totals["spread"] ** 2, largest])
    return LogAmounts(*stacked[:, RECENT]), LogAmounts(*stacked[:, BEFORE])


def surprises(totals: Totals, usual_days: Real, day_passed: Real) -> Real:
    """In the order of `SURPRISING`."""
    recent, usual = log_amounts(totals)
    txns = totals["txns"][BEFORE]
    daily = surprise.daily_dispersion(txns, totals["squared_daily_txns"][BEFORE], usual_days)
    # Volume is counted in usual transactions.
    worth = totals["volume"] * txns / totals["volume"][BEFORE]
    counts = np.array([totals["txns"], worth, totals["disputes"], totals["payouts"]])
    dispersions = [
        daily,
        daily + surprise.amount_dispersion(usual),
        *surprise.least_dispersion(counts[2:, BEFORE], usual_days),
    ]
    exposure = np.where(IS_ROLLING[RECENT], 1, CLOSED_DAYS + day_passed) / usual_days
    parts = np.array([totals[part] for part, _ in SHARE_TOTALS])
    wholes = np.array([totals[whole] for _, whole in SHARE_TOTALS])
    return np.concatenate(
        [
            surprise.of_count(
                counts[:, RECENT], counts[:, BEFORE], exposure, np.array(dispersions)
            ),
            [of(recent, usual) for of in OF_AMOUNTS.values()],
            surprise.of_share(
                parts[:, RECENT], wholes[:, RECENT], parts[:, BEFORE], wholes[:, BEFORE]
            ),
        ]
    )


def windowed_features(totals: Totals, moments: Moments) -> Real:
    """A row for each of `WINDOWED`. What is undefined is NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = derived(totals, moments)
        parts = np.array([totals[measure.part] for measure in MEASURES])
        values = parts / np.array([totals[measure.whole] for measure in MEASURES])
        compared = comparisons(values, moments.age)
        usual_days = np.minimum(moments.age + 1 - USUAL.ago, USUAL.length)
        usual_days = np.where(usual_days >= MIN_PAST_DAYS, usual_days, np.nan)
        surprised = surprises(totals, usual_days, moments.day_passed)
        values[NEW_PAYERS, BEFORE] = totals["settled_new"][BEFORE] / totals["settled_seen"][BEFORE]
    values[USUAL_TOTALS, BEFORE] /= usual_days
    # A plain date cannot be placed within an hour.
    unknown = IS_ROLLING & (totals["untimed"] > 0)
    unknown[BEFORE] = np.isnan(usual_days)
    np.copyto(values, np.nan, where=unknown)
    np.copyto(surprised, np.nan, where=unknown[RECENT] | unknown[BEFORE])
    blocks = [block.reshape(-1, len(moments.age)) for block in (values, compared, surprised)]
    features: Real = np.concatenate(blocks)[POSITIONS]
    features[np.isinf(features)] = np.nan
    return features
