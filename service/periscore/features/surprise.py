"""How far a recent window lies from what is usual for the merchant, in standard deviations.

A plain ratio cannot tell 2 of 3 from 200 of 300. Each score here allows for how few transactions
there are on both sides. Arrays are of windows by moments, and the usual ones have one window.
"""

from typing import NamedTuple

import numpy as np

from periscore.features.arrays import Real

# A busy merchant's habits drift by more than chance, so no window counts as more than this many
# independent transactions.
MOST_EVIDENCE = 400
# Added to the variance of log amounts, so that a merchant with one price can add a second.
LEAST_VARIANCE = 0.02
# Beyond this, a few odd amounts in the past would excuse any volume.
MOST_VARIANCE = 3
# The least by which a day's trade varies beyond chance, as a share of it.
LEAST_DAILY_SWING = 0.2
# The largest of n normal values is about this times the root of 2 log n, for the n of a week.
LARGEST_SHRINKAGE = 0.8


class LogAmounts(NamedTuple):
    sales: Real
    mean: Real
    variance: Real
    largest: Real


def evidence(count: Real, usual_count: Real) -> Real:
    """The number of transactions that a comparison is worth. Missing if either side has none."""
    worth = 1 / (1 / count + 1 / usual_count + 1 / MOST_EVIDENCE)
    return np.where(worth > 0, worth, np.nan)


def log_ratio_times(value: Real, expected: Real) -> Real:
    """Zero where the value is, which is its limit."""
    return value * np.log(np.where(value > 0, value / expected, 1))


def signed_root(deviance: Real, change: Real) -> Real:
    return np.copysign(np.sqrt(np.abs(deviance)), change)


def of_share(part: Real, whole: Real, usual_part: Real, usual_whole: Real) -> Real:
    """The signed root of the binomial deviance. Half a case is added to what was never seen."""
    share, usual = part / whole, (usual_part + 0.5) / (usual_whole + 1)
    divergence = log_ratio_times(share, usual) + log_ratio_times(1 - share, 1 - usual)
    return signed_root(2 * evidence(whole, usual_whole) * divergence, share - usual)


def of_count(count: Real, usual_count: Real, exposure: Real, dispersion: Real) -> Real:
    """The signed root of the Poisson deviance, for counts that vary `dispersion` times as much.

    `exposure` is the window's length over that of the usual one.
    """
    expected = (usual_count + 0.5) * exposure
    deviance = 2 * (log_ratio_times(count, expected) - count + expected)
    return signed_root(deviance / (dispersion * (1 + exposure)), count - expected)


def least_dispersion(total: Real, days: Real) -> Real:
    return 1 + LEAST_DAILY_SWING**2 * total / days


def daily_dispersion(total: Real, squares: Real, days: Real) -> Real:
    """The variance of daily counts over their mean. It would be 1 for pure chance."""
    return np.fmax(squares / total - total / days, least_dispersion(total, days))


def amount_dispersion(usual: LogAmounts) -> Real:
    """What differing amounts add to the dispersion of a sum, counted in average amounts."""
    return np.expm1(np.minimum(usual.variance, MOST_VARIANCE))


def of_mean(recent: LogAmounts, usual: LogAmounts) -> Real:
    worth = evidence(recent.sales, usual.sales)
    return (recent.mean - usual.mean) * np.sqrt(worth / (usual.variance + LEAST_VARIANCE))


def of_variance(recent: LogAmounts, usual: LogAmounts) -> Real:
    """The cube root of a ratio of variances is nearly normal (Wilson and Hilferty)."""
    ratio = (recent.variance + LEAST_VARIANCE) / (usual.variance + LEAST_VARIANCE)
    scatter = 2 / (9 * evidence(recent.sales - 1, usual.sales - 1))
    score: Real = (np.cbrt(ratio) - 1 + scatter) / np.sqrt(scatter)
    return score


def of_largest(recent: LogAmounts, usual: LogAmounts) -> Real:
    """How far the largest lies above that expected of so many sales."""
    expected: Real = LARGEST_SHRINKAGE * np.sqrt(2 * np.log(recent.sales) * usual.variance)
    return (recent.largest - usual.mean - expected) / np.sqrt(usual.variance + LEAST_VARIANCE)
