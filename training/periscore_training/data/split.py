"""Holding rows out for calibration, a whole merchant at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from periscore.errors import PeriscoreError
from periscore_training.data.dataset import Rows

MIN_ORDINARY_ROWS = 20
MIN_MERCHANTS = 10
# Many rows of one merchant, or rows of unequal weight, tell less than their number suggests.
HELD_OUT, HELD_OUT_IF_REPEATED, MAX_HELD_OUT = 0.2, 0.3, 0.4
MAX_CALIBRATION_ROWS, MAX_FITTED_ROWS = 100_000, 400_000
# With this many calibration rows above the threshold, the real rate is within about a third.
ROWS_PAST_THRESHOLD = 30
# Leaving out fraudulent merchants' ordinary rows skews calibration once they are this common.
MAX_TAINTED_SHARE = 0.1
FOLDS = 5


@dataclass(frozen=True)
class Split:
    """`ordinary` is drawn by sampling weight, so that fitting needs none.

    Member `k` of an ensemble never sees the frauds of fold `k`. With too few fraudulent merchants
    to spare one, every fold is -1.
    """

    ordinary: Rows
    frauds: Rows
    folds: NDArray[np.int64]
    calibration: Rows
    held_out_frauds: Rows
    rows: int
    fraud_share: float


def held_out_rows(rows: Rows, fpr: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    merchants = np.unique(rows.merchant)
    if len(merchants) < MIN_MERCHANTS:
        order = np.lexsort((rng.random(len(rows)), np.nan_to_num(rows.day))).argsort()
        return (order >= len(rows) * (1 - HELD_OUT)) & ~rows.fraud
    tainted = np.isin(rows.merchant, rows.merchant[rows.fraud])
    if tainted[~rows.fraud].mean() <= MAX_TAINTED_SHARE:
        merchants = np.unique(rows.merchant[~tainted])
    alike = len(rows) > 2 * rows.merchants or np.ptp(rows.weight)
    share = HELD_OUT_IF_REPEATED if alike else HELD_OUT
    if rows.fraud.any():
        # Frauds limit what is learned, so a small table can spare ordinary rows for its threshold.
        share = min(max(share, ROWS_PAST_THRESHOLD / fpr / (~rows.fraud).sum()), MAX_HELD_OUT)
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


def split_rows(rows: Rows, fpr: float, rng: np.random.Generator) -> Split:
    assessed = ~np.isnan(rows.values).all(axis=1)
    if (count := int((assessed & ~rows.fraud).sum())) < MIN_ORDINARY_ROWS:
        raise PeriscoreError(
            f"Training needs at least {MIN_ORDINARY_ROWS} rows that are not labelled as fraud, "
            f"and there are {count}."
        )
    held = held_out_rows(rows, fpr, rng)
    calibration = latest(rows, np.flatnonzero(assessed & held & ~rows.fraud), fpr)
    fitted = np.flatnonzero(assessed & ~held & ~rows.fraud)
    if not len(calibration) or not len(fitted):
        raise PeriscoreError(
            "Too few merchants have ordinary rows to hold some out for calibration."
        )
    weight = rows.weight[fitted]
    if np.ptp(weight):
        fitted = rng.choice(fitted, 2 * len(fitted), p=weight / weight.sum())
    frauds = rows[assessed & ~held & rows.fraud]
    merchants, place = np.unique(frauds.merchant, return_inverse=True)
    folds = rng.permutation(len(merchants))[place] % FOLDS
    return Split(
        ordinary=rows[rng.permutation(fitted)[:MAX_FITTED_ROWS]],
        frauds=frauds,
        folds=folds if len(merchants) >= FOLDS else np.full_like(folds, -1),
        calibration=rows[
            rng.permutation(calibration)[: max(MAX_CALIBRATION_ROWS, round(100 / fpr))]
        ],
        held_out_frauds=rows[assessed & held & rows.fraud],
        rows=len(rows),
        fraud_share=float(np.average(rows.fraud, weights=rows.weight)),
    )
