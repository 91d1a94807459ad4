"""Holding rows out for calibration, a whole merchant at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from periscore.errors import PeriscoreError
from periscore_training.data.balance import fraud_draw, ordinary_draw
from periscore_training.data.dataset import Rows, Schema
from periscore_training.data.measured import has_past, is_measured
from periscore_training.data.months import MONTH_DAYS
from periscore_training.promise import Promise, obstacle

MIN_ORDINARY_ROWS = 20
MIN_MERCHANTS = 10
# Many rows of one merchant, or rows of unequal weight, tell less than their number suggests.
HELD_OUT, HELD_OUT_IF_REPEATED, MAX_HELD_OUT = 0.2, 0.3, 0.4
MAX_CALIBRATION_ROWS, MAX_FITTED_ROWS = 100_000, 400_000
# With this many calibration rows above the threshold, the real rate is within about a third.
ROWS_PAST_THRESHOLD = 30
# Merchant-months are few, so they are taken from at least this many of the latest days.
MIN_CALIBRATION_DAYS = 120
ENOUGH_MERCHANTS, MAX_HONEST_ROWS = 1000, 300_000
# Leaving out fraudulent merchants' ordinary rows skews calibration once they are this common.
MAX_TAINTED_SHARE = 0.1
FOLDS = 5


@dataclass(frozen=True)
class Split:
    """`ordinary` and `frauds` are drawn from the table so that fitting needs no weights.

    Member `k` of an ensemble never sees the frauds of fold `k`. With too few fraudulent merchants
    to spare one, every fold is -1. `every_fraud` has each fraud row once, held out or not.
    `honest` has whole months of held-out merchants with no fraud, where the table has such.
    `fitted_months` has the same of the merchants that are fitted, where the table is of measures.
    """

    ordinary: Rows
    frauds: Rows
    folds: NDArray[np.int64]
    calibration: Rows
    honest: Rows | None
    fitted_months: Rows
    every_fraud: Rows
    every_fold: NDArray[np.int64]
    fraud_is_held_out: NDArray[np.bool_]
    promise: Promise
    rows: int
    fraud_share: float


def held_out_rows(rows: Rows, promise: Promise, rng: np.random.Generator) -> NDArray[np.bool_]:
    merchants = np.unique(rows.merchant)
    if len(merchants) < MIN_MERCHANTS:
        order = np.lexsort((rng.random(len(rows)), np.nan_to_num(rows.day))).argsort()
        return (order >= len(rows) * (1 - HELD_OUT)) & ~rows.fraud
    tainted = rows.of_fraudulent_merchant
    spared = promise.per_merchant and len(np.unique(rows.merchant[~tainted])) >= MIN_MERCHANTS
    if spared or tainted[~rows.fraud].mean() <= MAX_TAINTED_SHARE:
        merchants = np.unique(rows.merchant[~tainted])
    alike = len(rows) > 2 * rows.merchants or np.ptp(rows.weight)
    share = HELD_OUT_IF_REPEATED if alike else HELD_OUT
    if promise.per_merchant:
        share = MAX_HELD_OUT
    elif rows.fraud.any():
        # Frauds limit what is learned, so a small table can spare ordinary rows for its threshold.
        wanted = ROWS_PAST_THRESHOLD / promise.rate / (~rows.fraud).sum()
        share = min(max(share, wanted), MAX_HELD_OUT)
    return np.isin(
        rows.merchant, rng.permutation(merchants)[: max(round(share * len(merchants)), 1)]
    )


def latest(rows: Rows, chosen: NDArray[np.intp], fpr: float) -> NDArray[np.intp]:
    """The later half, since what the model meets next is most like what came last."""
    days = rows.day[chosen]
    keep = max(len(chosen) // 2, round(ROWS_PAST_THRESHOLD / fpr))
    # Weighted rows are a thin sample already.
    if np.isnan(days).any() or keep >= len(chosen) or np.ptp(rows.weight[chosen]):
        return chosen
    return chosen.compress(days >= np.sort(days)[-keep])


def whole_months(
    rows: Rows, chosen: NDArray[np.intp], settled: NDArray[np.bool_], rng: np.random.Generator
) -> NDArray[np.intp]:
    """The latest months of as many merchants as are cheap to score, in random order."""
    later = chosen[settled[chosen]]
    if len(later) and np.ptp(rows.day[later]) >= MONTH_DAYS:
        chosen = later
    days = rows.day[chosen]
    later = chosen[days >= min(np.median(days), days.max() - MIN_CALIBRATION_DAYS)]
    if len(np.unique(rows.merchant[later])) >= ENOUGH_MERCHANTS:
        chosen = later
    merchants, counts = np.unique(rows.merchant[chosen], return_counts=True)
    order = rng.permutation(len(merchants))
    fitting = np.searchsorted(np.cumsum(counts[order]), MAX_HONEST_ROWS)
    kept = merchants[order[: max(fitting, ENOUGH_MERCHANTS)]]
    return rng.permutation(chosen[np.isin(rows.merchant[chosen], kept)])


def doubtful(schema: Schema, rows: Rows) -> NDArray[np.bool_]:
    """Rows that are not labelled as fraud, and are no example of honest trade either."""
    unsure = np.isin(rows.merchant, rows.merchant[rows.listed])
    if is_measured(schema.features):
        # The measures' windows still hold the fraud on the days after it.
        unsure |= rows.since_fraud
    return unsure & ~rows.fraud


def split_rows(schema: Schema, rows: Rows, promise: Promise, rng: np.random.Generator) -> Split:
    assessed = ~np.isnan(rows.values).all(axis=1)
    assessed &= ~doubtful(schema, rows)
    if (count := int((assessed & ~rows.fraud).sum())) < MIN_ORDINARY_ROWS:
        raise PeriscoreError(
            f"Training needs at least {MIN_ORDINARY_ROWS} rows that are not labelled as fraud, "
            f"and there are {count}."
        )
    held = held_out_rows(rows, promise, rng)
    spared = np.flatnonzero(assessed & held & ~rows.fraud)
    fitted = np.flatnonzero(assessed & ~held & ~rows.fraud)
    if not len(spared) or not len(fitted):
        raise PeriscoreError(
            "Too few merchants have ordinary rows to hold some out for calibration."
        )
    frauds, is_held_out = rows[assessed & rows.fraud], held[assessed & rows.fraud]
    learned = np.flatnonzero(~is_held_out)
    merchants, place = np.unique(frauds.merchant[learned], return_inverse=True)
    folds = np.full(len(frauds), -1)
    if len(merchants) >= FOLDS:
        folds[learned] = rng.permutation(len(merchants))[place] % FOLDS
    diluted = np.isin(frauds.merchant, rows.merchant[~rows.since_fraud])
    diluted &= is_measured(schema.features) and rows.dated
    learned = learned[fraud_draw(frauds[learned], diluted[learned], rng)]
    ordinary = rows[ordinary_draw(rows, fitted, rng)[:MAX_FITTED_ROWS]]
    fitted_months, honest, untainted = ordinary, None, spared[~rows.of_fraudulent_merchant[spared]]
    if not obstacle(schema, rows):
        settled = has_past(schema.features, rows.values)
        honest = rows[whole_months(rows, untainted if len(untainted) else spared, settled, rng)]
        if is_measured(schema.features):
            fitted_months = rows[whole_months(rows, fitted, settled, rng)]
    if promise.per_merchant and honest:
        calibration = honest
    else:
        most = max(MAX_CALIBRATION_ROWS, round(100 / promise.rate))
        calibration = rows[rng.permutation(latest(rows, spared, promise.rate))[:most]]
    return Split(
        ordinary=ordinary,
        frauds=frauds[learned],
        folds=folds[learned],
        calibration=calibration,
        honest=honest,
        fitted_months=fitted_months,
        every_fraud=frauds,
        every_fold=folds,
        fraud_is_held_out=is_held_out,
        promise=promise,
        rows=len(rows),
        fraud_share=float(np.average(rows.fraud, weights=rows.weight)),
    )
