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
OF_AMOUNTS = ("txn_count", "volume", "avg_ticket", "ticket_spread", "max_ticket")

AMOUNTS = {"volume": "sales", "refunded": "refunds", "disputed": "disputes", "paid_out": "payouts"}
# The age from which a window's payers, channels and countries all have a full memory behind them.
REMEMBERS_FROM = np.array(
    [
        [MEMORY_DAYS + (1 if name in ROLLING else window.length + window.ago - 1)]
        for name, window in WINDOWS.items()
    ]
)
REMEMBERS_FROM[WINDOW["usual"]] = 0


def position(feature: Feature) -> int:
    """The feature's row among the values, then the comparisons, then the surprises."""
    values, comparisons = len(MEASURES) * len(WINDOWS), len(COMPARING) * len(COMPARED)
    if feature.form == "value":
        return MEASURES.index(feature.measure) * len(WINDOWS) + WINDOW[feature.window]
    if feature.form == "vs_past":
        row = COMPARING.index(feature.measure)
        return values + row * len(COMPARED) + COMPARED.index(feature.window)
    row = [*OF_AMOUNTS, *(measure.name for measure in SHARES)].index(feature.measure.name)
    return values + comparisons + row * len(SURPRISED) + SURPRISED.index(feature.window)


POSITIONS = np.array([position(feature) for feature in WINDOWED.values()])
USUAL_TOTALS = [i for i, measure in enumerate(MEASURES) if measure.kind == "total"]


@dataclass(frozen=True)
class Moments:
    """The days since each merchant was first seen, whether it was trading before the data begins,
    and the share of the day that has passed."""

    age: Whole
    was_trading: Flags
    day_passed: Real


def log_variance(count: Real, logs: Real, squares: Real) -> Real:
    return np.maximum(squares * count - logs**2, 0) / (count * (count - 1) * LOG_UNITS**2)


def derived(totals: Totals, moments: Moments) -> Totals:
    """Amounts in whole units, and the other parts and wholes that measures name."""
    found = {"one": np.ones_like(totals["txns"]), "largest": totals["largest"] / AMOUNT_UNITS}
    for amount, count in AMOUNTS.items():
        # The sum of no transactions is zero, but that of some without amounts is unknown.
        unknown = (totals[f"priced_{count}"] == 0) & (totals[count] > 0)
        found[amount] = np.where(unknown, np.nan, totals[amount] / AMOUNT_UNITS)
    found["turnover"] = found["volume"] + found["refunded"]
    sales = totals["priced_sales"]
    found["spread"] = np.sqrt(log_variance(sales, totals["logs"], totals["squared_logs"]))
    lacks_memory = moments.was_trading & (moments.age < REMEMBERS_FROM)
    for party in PARTIES:
        seen = totals[f"{party}_seen"]
        found[f"{party}_distinct"] = np.where(seen > 0, seen - totals[f"{party}_repeats"], np.nan)
        found[f"{party}_possible_pairs"] = seen * (seen - 1)
        found[f"{party}_new"] = np.where(lacks_memory, np.nan, totals[f"{party}_new"])
    found["payer_new"][BEFORE] = (
        totals["settled_new"] / totals["settled_seen"] * totals["payer_seen"]
    )[BEFORE]
    return totals | found


def comparisons(values: Real, age: Whole) -> Real:
    """Shares as differences from the past, the rest as ratios to it, and totals for each day."""
    present, past = values[COMPARING_ROWS, PRESENT], values[COMPARING_ROWS, PAST]
    past_days = np.minimum(age + 1 - LENGTH, PAST_DAYS)
    ratio = present * np.where(IS_TOTAL, past_days / LENGTH, 1) / past
    return np.where(
        past_days >= MIN_PAST_DAYS, np.where(IS_TOTAL | IS_SIZE, ratio, present - past), np.nan
    )


def surprises(totals: Totals, usual_days: Real, day_passed: Real) -> Real:
    """In the order of `OF_AMOUNTS` and then `SHARES`."""
    names = (
        "txns",
        "squared_daily_txns",
        "priced_txns",
        "txn_logs",
        "squared_txn_logs",
        "volume",
        "largest",
    )
    stacked = np.array([totals[name] for name in names])
    txns, _, priced, logs, squares, volume, largest = stacked[:, RECENT]
    usual_txns, daily_squares, usual_priced, usual_logs, usual_squares, usual_volume, _ = stacked[
        :, BEFORE
    ]
    days = np.where(IS_ROLLING[RECENT], 1, CLOSED_DAYS + day_passed)
    expected = (usual_txns + 0.5) * days / usual_days
    daily = np.fmax(surprise.daily_dispersion(usual_txns, daily_squares, usual_days), 1)
    dispersion = daily * (1 + days / usual_days)
    usual_mean = usual_logs / usual_priced / LOG_UNITS
    usual_variance = log_variance(usual_priced, usual_logs, usual_squares)
    # Volume is counted in usual transactions, and varies the more for their differing amounts.
    worth = volume * usual_txns / usual_volume
    of_amounts = [
        surprise.of_count(txns, expected, dispersion),
        surprise.of_count(worth, expected, dispersion + np.expm1(np.minimum(usual_variance, 3))),
        surprise.of_mean(
            logs / priced / LOG_UNITS,
            usual_mean,
            usual_variance,
            surprise.evidence(priced, usual_priced),
        ),
        surprise.of_variance(
            log_variance(priced, logs, squares),
            usual_variance,
            surprise.evidence(priced - 1, usual_priced - 1),
        ),
        surprise.of_largest(np.log1p(largest), priced, usual_mean, usual_variance),
    ]
    parts, wholes = np.array(
        [[totals[name] for name in names] for names in zip(*SHARE_TOTALS, strict=True)]
    )
    of_shares = surprise.of_share(
        parts[:, RECENT], wholes[:, RECENT], parts[:, BEFORE], wholes[:, BEFORE]
    )
    return np.concatenate([of_amounts, of_shares])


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
    values[USUAL_TOTALS, BEFORE] /= usual_days
    # A plain date cannot be placed within an hour.
    unknown = IS_ROLLING & (totals["untimed"] > 0)
    unknown[BEFORE] = np.isnan(usual_days)
    np.copyto(values, np.nan, where=unknown)
    np.copyto(surprised, np.nan, where=unknown[RECENT] | unknown[BEFORE])
    blocks = [block.reshape(-1, len(moments.age)) for block in (values, compared, surprised)]
    features = np.concatenate(blocks)[POSITIONS]
    features[np.isinf(features)] = np.nan
    return features
