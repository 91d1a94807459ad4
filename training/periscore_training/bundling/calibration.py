"""From the detector's score to the normal scale, using ordinary rows that were never fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Real = NDArray[np.float64]

# Knots are kept this far apart on the normal scale. In the tail that keeps every row.
KNOT_STEP = 0.02
# Between closer raw scores the curve would be so steep that rounding could move a row.
RAW_STEP = 1e-3
# The correction for hidden fraud never divides a p-value by more than this.
MAX_CORRECTION = 20


@dataclass(frozen=True)
class Curve:
    """Straight between its knots and flat below them. Above, it rises as a logarithm at `slope`."""

    raw: Real
    score: Real
    slope: float


def tail_shares(reference: Real, weight: Real, scores: Real) -> Real:
    """(1 + count) / (n + 1), counting the reference rows that score at least as high."""
    order = np.argsort(reference, kind="stable")
    at_least = np.append(np.cumsum(weight[order][::-1])[::-1], 0) / weight.min()
    shares: Real = (1 + at_least[np.searchsorted(reference[order], scores)]) / (1 + at_least[0])
    return shares


def without_hidden_fraud(shares: Real, fraud_shares: Real, hidden: float) -> Real:
    """Tail shares among honest rows, if `hidden` of the reference are frauds like the known ones."""
    caught = np.searchsorted(np.sort(fraud_shares), shares, side="right") / len(fraud_shares)
    honest: Real = np.clip((shares - hidden * caught) / (1 - hidden), shares / MAX_CORRECTION, 1)
    return honest


def fit_curve(reference: Real, weight: Real, fraud_shares: Real, hidden: float) -> Curve:
    raw = np.unique(reference)
    shares = tail_shares(reference, weight, raw)
    if hidden:
        honest = without_hidden_fraud(shares, fraud_shares, hidden)
        shares = np.maximum.accumulate(honest[::-1])[::-1]
    score = -ndtri(np.minimum(shares, 1 - 0.5 / (len(reference) + 1)))
    # A knot just below a jump keeps the line from rising early, which would flag tied rows.
    wanted = np.diff(np.floor(score / KNOT_STEP), prepend=-np.inf) > 0
    wanted |= np.diff(score, append=np.inf) > KNOT_STEP
    knots: list[int] = []
    for i in np.flatnonzero(wanted).tolist():
        if not knots or raw[i] - raw[knots[-1]] >= RAW_STEP * max(1, abs(raw[i]) / 10):
            knots.append(i)
    raw, score = raw[knots], score[knots]
    # Rows in a flat stretch would tie, so it is tilted down a little from its upper end.
    ramp = np.arange(len(score)) * 1e-3
    score = np.minimum.accumulate((score - ramp)[::-1])[::-1] + ramp
    upper = min(int(np.searchsorted(score, score[-1] - 1.5)), len(raw) - 2)
    slope = (score[-1] - score[upper]) / (raw[-1] - raw[upper]) if len(raw) > 1 else 1.0
    return Curve(raw, score, float(slope))
