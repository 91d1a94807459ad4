"""How far a recent window lies from what is usual for the merchant, in standard deviations.

A plain ratio cannot tell 2 of 3 from 200 of 300. Each score here allows for how few transactions
there are on both sides. Arrays are of windows by moments, and the usual ones have one window.
"""

import numpy as np

from periscore.features.arrays import Real

# A busy merchant's habits drift by more than chance, so no window counts as more than this many
# independent transactions.
MOST_EVIDENCE = 400
# Added to the variance of log amounts, so that a merchant with one price can add a second.
LEAST_VARIANCE = 0.02
# The least by which a day's trade varies beyond chance, as a share of it.
LEAST_DAILY_SWING = 0.2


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


def of_count(count: Real, expected: Real, dispersion: Real) -> Real:
    """The signed root of the Poisson deviance, for counts that vary `dispersion` times as much."""
    deviance = 2 * (log_ratio_times(count, expected) - count + expected)
    return signed_root(deviance / dispersion, count - expected)


def daily_dispersion(total: Real, squares: Real, days: Real) -> Real:
    """The variance of daily counts over their mean. It is 1 for pure chance."""
    mean = total / days
    return np.maximum((squares / days - mean**2) / mean, 1 + LEAST_DAILY_SWING**2 * mean)


def of_mean(mean: Real, usual_mean: Real, usual_variance: Real, worth: Real) -> Real:
    return (mean - usual_mean) * np.sqrt(worth / (usual_variance + LEAST_VARIANCE))


def of_variance(variance: Real, usual_variance: Real, worth: Real) -> Real:
    """The cube root of a ratio of variances is nearly normal (Wilson and Hilferty, 1931)."""
    ratio = (variance + LEAST_VARIANCE) / (usual_variance + LEAST_VARIANCE)
    scatter = 2 / (9 * worth)
    return (np.cbrt(ratio) - 1 + scatter) / np.sqrt(scatter)


def of_largest(largest: Real, count: Real, usual_mean: Real, usual_variance: Real) -> Real:
    """How far the largest log amount lies above that expected of so many."""
    expected = np.sqrt(2 * np.log(count)) * 0.8
    return (largest - usual_mean) / np.sqrt(usual_variance + LEAST_VARIANCE) - expected
