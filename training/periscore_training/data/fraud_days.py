"""Learning which days were fraud, where only the day on which a merchant was caught is known.

Most days before a catch are innocent. Trees learn what the listed days of some merchants have in
common, and then pick the run of days that looks most like fraud for each of the others.
"""

from dataclasses import replace

import lightgbm
import numpy as np
from numpy.typing import NDArray

from periscore_training.data.dataset import Rows

FOLDS, ROUNDS, TREES = 3, 2, 60
ORDINARY_ROWS = 20_000
# At first a day counts for less the earlier it lies before the merchant's last, by this many days.
FADING_DAYS = 7
# The frauds weigh this much in all, beside ordinary rows that weigh one.
FRAUD_MASS = 0.05
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.15,
    "num_leaves": 6,
    "lambda_l2": 10,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}

Real = NDArray[np.float64]


def best_run(evidence: Real) -> slice:
    """The run with the highest sum. It is never empty."""
    before = np.cumsum(evidence) - evidence
    end = int(np.argmax(before + evidence - np.minimum.accumulate(before)))
    return slice(int(np.argmin(before[: end + 1])), end + 1)


def in_best_runs(frauds: Rows, evidence: Real) -> NDArray[np.bool_]:
    """A day's rows count as one, so that a busy day does not decide alone."""
    chosen = np.zeros(len(frauds), bool)
    order = np.argsort(frauds.merchant, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(frauds.merchant[order])) + 1):
        day = np.unique(np.floor(frauds.day[own]), return_inverse=True)[1]
        run = best_run(np.bincount(day, evidence[own]) / np.bincount(day))
        chosen[own] = (run.start <= day) & (day < run.stop)
    return chosen


def evidence_from_others(
    frauds: Rows, weight: Real, ordinary: Rows, fold: NDArray[np.int64]
) -> Real:
    """Each row's log likelihood ratio, from trees that never saw its merchant."""
    weight = weight / np.bincount(frauds.merchant, weight)[frauds.merchant]
    evidence = np.empty(len(frauds))
    for own in (fold == number for number in range(FOLDS)):
        others = ~own & (weight > 0)
        mass = weight[others] / weight[others].sum() * FRAUD_MASS * len(ordinary)
        data = lightgbm.Dataset(
            np.vstack([frauds.values[others], ordinary.values]),
            np.arange(len(mass) + len(ordinary)) < len(mass),
            weight=np.append(mass, np.ones(len(ordinary))),
            params=PARAMETERS,
        )
        trees = lightgbm.train(PARAMETERS, data, TREES)
        logits = trees.predict(frauds.values[own], raw_score=True, num_threads=1)
        evidence[own] = np.asarray(logits) - np.log(FRAUD_MASS)
    return evidence


def with_fraud_days(rows: Rows, rng: np.random.Generator) -> Rows:
    """The rows, with `fraud` kept only for those listed ones that seem to be."""
    honest = np.flatnonzero(~rows.of_fraudulent_merchant)
    if not rows.listed.any() or not rows.dated or not len(honest):
        return rows
    frauds, ordinary = rows[rows.fraud], rows[rng.permutation(honest)[:ORDINARY_ROWS]]
    merchants, place = np.unique(frauds.merchant, return_inverse=True)
    last = np.full(len(merchants), -np.inf)
    np.maximum.at(last, place, frauds.day)
    earliness = np.where(frauds.listed, (last[place] - frauds.day) / FADING_DAYS, 0)
    chosen, weight = earliness < 1, np.exp(-earliness)
    if len(merchants) >= 2 * FOLDS:
        fold = rng.permutation(len(merchants))[place] % FOLDS
        for _ in range(ROUNDS):
            evidence = evidence_from_others(frauds, weight, ordinary, fold)
            chosen = in_best_runs(frauds, evidence) | ~frauds.listed
            weight = chosen.astype(np.float64)
    fraud = rows.fraud.copy()
    fraud[rows.fraud] = chosen
    return replace(rows, fraud=fraud)
