"""Which transactions get a row. Those of one instant share a row, which comes after them all."""

import numpy as np

from periscore.features.activity import COUNTS, Activity
from periscore.features.arrays import Flags, Whole, on_line, run_ends, run_starts, running
from periscore.features.windows import HOUR, OLDEST_DAYS

# A count or a volume is on a new step when it has grown by these factors.
MONTH_GROWTH, DAY_GROWTH = 1.25, 2.0
# The hour's steps start here, since the day's already cover a few transactions.
BURST = 8


def last_of_merchant(activity: Activity) -> Whole:
    return run_ends(run_starts(activity.merchant)).nonzero()[0]


def last_of_day(activity: Activity) -> Whole:
    return run_ends(run_starts(activity.merchant, activity.day)).nonzero()[0]


def steps_up(before: Whole, after: Whole, growth: float) -> Flags:
    ladder = np.unique(np.ceil(growth ** np.arange(np.log(2.0**62) / np.log(growth))))
    steps = ladder.astype(np.int64)
    return steps.searchsorted(after, "right") > steps.searchsorted(before, "right")


def thinned(activity: Activity) -> Whole:
    """The instants at which a merchant's activity has grown by a step. Nothing later is used."""
    starts = run_starts(activity.merchant, activity.time)
    first, last = starts.nonzero()[0], run_ends(starts).nonzero()[0]
    days = on_line(activity.merchant, activity.day)
    today = days.searchsorted(days[last])
    month = days.searchsorted(days[last] - OLDEST_DAYS, "right")
    hour = activity.window_starts(HOUR, last)
    kept = steps_up(first - month, last + 1 - month, MONTH_GROWTH)
    kept |= steps_up(first - today, last + 1 - today, DAY_GROWTH)
    kept |= steps_up((first - hour) // BURST, (last + 1 - hour) // BURST, DAY_GROWTH)
    sold = running(np.maximum(activity.sale, 0))
    week = days.searchsorted(days[last] - 7, "right")
    kept |= (sold[last + 1] - sold[first]) * 4 > sold[first] - sold[week]
    for name in ("disputes", "payouts"):
        count = running(activity.counts[COUNTS.index(name)].astype(np.int64))
        kept |= steps_up(count[first] - count[today], count[last + 1] - count[today], DAY_GROWTH)
    return last[kept]
