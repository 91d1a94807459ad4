"""What is known of some merchants' past, and how later transactions extend it."""

from dataclasses import dataclass

import numpy as np

from periscore.features.activity import Activity, Timeline
from periscore.features.arrays import Flags, Whole, on_line, ranges, run_starts
from periscore.features.parties import Visits
from periscore.features.periods import TOTALS, Periods, add_links, periods_of, visits_of
from periscore.features.record import UNKNOWN
from periscore.features.trades import Trade, last_trades
from periscore.features.windows import DAY, HOUR, MEMORY_DAYS, REACH_DAYS

NEVER = np.iinfo(np.int64).max // 2


def coarsest_cuts(rows: Timeline, last_minute: Whole) -> Flags:
    """Where a later moment's window could still start: midnights, and the last day's steps."""
    step = np.full(len(rows.minute), UNKNOWN)
    for window in (DAY, HOUR):
        within = rows.minute >= window.first_minute(last_minute)[rows.merchant]
        step = np.where(within, rows.minute // window.step, step)
    return run_starts(rows.merchant, rows.day, step)


@dataclass(frozen=True)
class MerchantHistory:
    """`visits` are in order of merchant, key and day. The other fields are each merchant's."""

    periods: Periods
    visits: Visits
    first_time: Whole
    first_day: Whole
    last_txn_time: Whole
    trades: list[Trade | None]

    @classmethod
    def empty(cls, merchants: int) -> "MerchantHistory":
        none, never = np.zeros(0, np.int64), np.full(merchants, NEVER)
        periods = Periods(none, none, none, none, np.zeros((len(TOTALS), 0), np.int64))
        return cls(
            periods, Visits(none, none, none, none), never, never, -never, [None] * merchants
        )

    def earlier_visits(self, fresh: Visits) -> Visits:
        """Those of the same parties, found by bisection however many others there are."""
        if not len(self.visits.key):
            return self.visits
        merchants = np.arange(len(self.first_time) + 1)
        own = self.visits.merchant.searchsorted(merchants).tolist()
        asked = fresh.merchant.searchsorted(merchants).tolist()
        sought = np.array([fresh.key, fresh.key + 1]).T
        found = [
            self.visits.key[own[i] : own[i + 1]].searchsorted(sought[asked[i] : asked[i + 1]])
            for i in range(len(self.first_time))
        ]
        starts, ends = np.concatenate(found).T + np.array(own)[fresh.merchant]
        seen = ends > starts
        starts, once = np.unique(starts[seen], return_index=True)
        return self.visits.take(ranges(starts, ends[seen][once]))

    def extended(self, activity: Activity, cuts: Flags) -> tuple[Periods, Whole]:
        """All periods, and the one of each transaction. A new period starts at each of `cuts`."""
        periods = periods_of(activity, cuts.nonzero()[0])
        period = cuts.cumsum() - 1
        if len(self.periods.day):
            periods = self.periods.then(periods)
            period += self.periods.merchant.searchsorted(activity.merchant, "right")
        is_fresh = np.zeros(len(periods.day), np.bool_)
        is_fresh[period] = True
        fresh, transaction = visits_of(activity)
        earlier = self.earlier_visits(fresh)
        earlier_period = periods.days.searchsorted(on_line(earlier.merchant, earlier.day))
        visited = np.concatenate([earlier_period, period[transaction]])
        add_links(periods, earlier.then(fresh), visited, is_fresh)
        return periods, period

    def openings(self, activity: Activity) -> tuple[Whole, Whole]:
        """The time and the day of each merchant's first transaction."""
        first = run_starts(activity.merchant)
        return (
            np.minimum(self.first_time, activity.time[first]),
            np.minimum(self.first_day, activity.day[first]),
        )

    def remembered_visits(self, activity: Activity) -> Visits:
        visits = self.visits.then(visits_of(activity)[0])
        oldest = activity.day[activity.last] - MEMORY_DAYS
        visits = visits.take(visits.day >= oldest[visits.merchant])
        visits = visits.take(np.lexsort([visits.key, visits.merchant]))
        starts = run_starts(visits.merchant, visits.key, visits.day).nonzero()[0]
        return visits.take(starts)._replace(
            transactions=np.add.reduceat(visits.transactions, starts)
        )

    def after(self, activity: Activity) -> "MerchantHistory":
        """With these transactions, summed as coarsely as later moments allow."""
        last_day, last_minute = activity.day[activity.last], activity.minute[activity.last]
        periods, _ = self.extended(activity, coarsest_cuts(activity, last_minute))
        periods = periods.merged(coarsest_cuts(periods, last_minute).nonzero()[0])
        in_reach = periods.day > (last_day - REACH_DAYS)[periods.merchant]
        first_time, first_day = self.openings(activity)
        return MerchantHistory(
            periods=periods.take(in_reach.nonzero()[0]),
            visits=self.remembered_visits(activity),
            first_time=first_time,
            first_day=first_day,
            last_txn_time=activity.last_txn_time,
            trades=last_trades(self.trades, activity, activity.last),
        )
