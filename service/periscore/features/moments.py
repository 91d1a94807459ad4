"""Which transactions get a row. Those of one instant share a row, which comes after them all."""

from functools import cache

import numpy as np

from periscore.features.activity import Activity
from periscore.features.arrays import Flags, Whole, on_line, run_ends, run_starts, running
from periscore.features.periods import ROW, Periods
from periscore.features.windows import CALENDAR, HOUR, Days, Window

# A count is on a new step when it has grown by this factor.
MONTH_GROWTH, DAY_GROWTH = 1.25, 2.0
# The hour's steps start here, since the day's already cover a few transactions.
BURST = 8
# A sale gets a row if it is more than one part in this many of the week's sales before it.
LARGE_SALE_PARTS = 4


def last_of_day(activity: Activity) -> Whole:
    return run_ends(run_starts(activity.merchant, activity.day)).nonzero()[0]


@cache
def ladder(growth: float) -> Whole:
    return np.unique(np.ceil(growth ** np.arange(32 / np.log2(growth)))).astype(np.int64)


def steps_up(counts: Whole, growth: float) -> Flags:
    before, after = ladder(growth).searchsorted(counts, "right")
    stepped: Flags = after > before
    return stepped


class Instants:
    """Each merchant's distinct times, and its totals on both sides of them."""

    def __init__(self, earlier: Periods, activity: Activity) -> None:
        self._earlier, self._activity = earlier, activity
        starts = run_starts(activity.merchant, activity.time)
        self._first, self.last = starts.nonzero()[0], run_ends(starts).nonzero()[0]

    def before_and_after(self, total: str, window: Window) -> Whole:
        """Two rows: the total in each instant's window, without the instant and with it."""
        activity, earlier = self._activity, self._earlier
        merchant = activity.merchant[self.last]
        if isinstance(window, Days):
            start = on_line(merchant, activity.day[self.last] - window.days_back)
            first, first_period = (
                activity.days.searchsorted(start),
                earlier.days.searchsorted(start),
            )
        else:
            start = on_line(merchant, window.first_minute(activity.minute[self.last]))
            first, first_period = (
                activity.minutes.searchsorted(start),
                earlier.minutes.searchsorted(start),
            )
        fresh, summed = running(activity.added(total)), running(earlier.totals[ROW[total]])
        carried: Whole = (
            summed[earlier.merchant.searchsorted(merchant, "right")] - summed[first_period]
        )
        added: Whole = fresh[np.array([self._first, self.last + 1])] - fresh[first]
        return carried + added


def thinned(earlier: Periods, activity: Activity) -> Whole:
    """The instants at which a merchant's activity has grown by a step. Nothing later is used."""
    instants = Instants(earlier, activity)
    around = instants.before_and_after
    kept = steps_up(around("records", CALENDAR["30d"]), MONTH_GROWTH)
    kept |= steps_up(around("records", HOUR) // BURST, DAY_GROWTH)
    for total in ("records", "disputes", "payouts"):
        kept |= steps_up(around(total, CALENDAR["1d"]), DAY_GROWTH)
    before, after = around("volume", CALENDAR["7d"])
    kept |= after - before > before // LARGE_SALE_PARTS
    return instants.last[kept]


def moments_of(earlier: Periods, activity: Activity, *, live: bool) -> Whole:
    """A daily row is the row at the day's last transaction."""
    return thinned(earlier, activity) if live else last_of_day(activity)
