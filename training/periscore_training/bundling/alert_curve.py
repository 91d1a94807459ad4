"""How many honest merchants a threshold on rows alerts in 30 days."""

import math

import numpy as np

from periscore.inference.manifest import AlertCurve
from periscore_training.bundling.calibration import Real, without_hidden_fraud
from periscore_training.data.months import MONTH_DAYS, Months

POINTS = 60
SMALLEST_P_VALUE = 1e-30


def over_a_month(share: float, days: int) -> float:
    """From a shorter span, as if its alerts were independent of the next one's. That errs high."""
    return 1 - math.pow(1 - share, MONTH_DAYS / days)


def fit_alert_curve(months: Months, p_values: Real, frauds: Real, hidden: float) -> AlertCurve:
    """`frauds` has each fraudulent merchant's lowest p-value, for taking out a `hidden` share."""
    lowest = np.sort(-months.peaks(-p_values)).clip(SMALLEST_P_VALUE)
    ranks = np.geomspace(1, len(lowest), POINTS).round().astype(int)
    fpr = np.unique(lowest[ranks - 1])

    def alerted(at: Real) -> Real:
        return np.searchsorted(lowest, at, side="right") / (len(lowest) + 1)

    shares = alerted(fpr)
    if hidden:
        shares = without_hidden_fraud(shares, alerted(frauds), hidden)
    shares = np.maximum.accumulate(
        [over_a_month(share, months.days or MONTH_DAYS) for share in shares]
    )
    rising = np.diff(shares, prepend=0) > 0
    return AlertCurve(fpr=fpr[rising].tolist(), alert_rate=shares[rising].tolist())
