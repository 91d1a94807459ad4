"""A merchant's history as totals over consecutive periods, none of which crosses midnight.

Any window is a run of periods, so history can be summed as coarsely as its windows allow. A file's
whole history and a summary with the transactions since then take this same form.
"""

from dataclasses import dataclass

import numpy as np

from periscore.features.activity import COUNTS, SUMS, Activity, Timeline
from periscore.features.arrays import Flags, Whole, running
from periscore.features.measure import PARTIES
from periscore.features.parties import PARTY_COUNTS, PARTY_SUMS, Visits, by_party, links, party_keys
from periscore.features.windows import MEMORY_DAYS

# Counts come first: they are small, and a summary stores them in fewer bytes.
SMALL_TOTALS = (*COUNTS, *(f"{party}_{name}" for name in PARTY_COUNTS for party in PARTIES))
TOTALS = (*SMALL_TOTALS, *SUMS, *(f"{party}_{name}" for name in PARTY_SUMS for party in PARTIES))
ROW = {name: row for row, name in enumerate(TOTALS)}
SUM_ROWS = slice(ROW[SUMS[0]], ROW[SUMS[-1]] + 1)
PARTY_ROWS = {
    name: slice(ROW[f"{PARTIES[0]}_{name}"], ROW[f"{PARTIES[-1]}_{name}"] + 1)
    for name in (*PARTY_COUNTS, *PARTY_SUMS)
}


@dataclass(frozen=True)
class Periods(Timeline):
    """`totals` has a row for each of `TOTALS`.

    `minute` is that of the period's first transaction, and `largest` its largest sale.
    """

    largest: Whole
    totals: Whole

    def take(self, which: Whole) -> "Periods":
        return Periods(
            merchant=self.merchant[which],
            day=self.day[which],
            minute=self.minute[which],
            largest=self.largest[which],
            totals=self.totals.take(which, axis=1),
        )

    def merged(self, starts: Whole) -> "Periods":
        return Periods(
            merchant=self.merchant[starts],
            day=self.day[starts],
            minute=self.minute[starts],
            largest=np.maximum.reduceat(self.largest, starts),
            totals=np.add.reduceat(self.totals, starts, axis=1),
        )

    def then(self, later: "Periods") -> "Periods":
        """Each merchant's later periods after its own."""
        joined = Periods(
            merchant=np.concatenate([self.merchant, later.merchant]),
            day=np.concatenate([self.day, later.day]),
            minute=np.concatenate([self.minute, later.minute]),
            largest=np.concatenate([self.largest, later.largest]),
            totals=np.concatenate([self.totals, later.totals], axis=1),
        )
        return joined.take(joined.merchant.argsort(kind="stable"))


def periods_of(activity: Activity, starts: Whole) -> Periods:
    """Without the links between parties, which depend on what came before."""
    totals = np.zeros((len(TOTALS), len(starts)), np.int64)
    totals[: len(COUNTS)] = np.add.reduceat(activity.counts, starts, axis=1, dtype=np.int64)
    totals[PARTY_ROWS["seen"]] = np.add.reduceat(activity.has_party, starts, axis=1, dtype=np.int64)
    totals[SUM_ROWS] = np.add.reduceat(activity.sums, starts, axis=1)
    return Periods(
        merchant=activity.merchant[starts],
        day=activity.day[starts],
        minute=activity.minute[starts],
        largest=np.maximum.reduceat(activity.sale, starts),
        totals=totals,
    )


def visits_of(activity: Activity) -> tuple[Visits, Whole]:
    """A visit for each party of each transaction, in the transactions' order, and whose it is."""
    transaction, kind = activity.has_party.T.nonzero()
    visits = Visits(
        merchant=activity.merchant[transaction],
        key=party_keys(activity.parties)[kind, transaction],
        day=activity.day[transaction],
        transactions=np.ones(len(transaction), np.int64),
    )
    return visits, transaction


def add_links(periods: Periods, visits: Visits, period: Whole, fresh_periods: Flags) -> None:
    """Complete the totals, given the fresh visits after the earlier ones of the same parties."""
    visits, period, party = by_party(visits, period)
    kind = visits.kind
    seen_before = running(periods.totals[PARTY_ROWS["seen"]])
    today, memory = periods.days.searchsorted([periods.days, periods.days - MEMORY_DAYS])
    cells = kind * len(periods.day) + period
    remembered = (seen_before.take(today, axis=1) - seen_before.take(memory, axis=1)).take(cells)
    for name, added in links(visits, party, fresh_periods[period], remembered):
        np.add.at(periods.totals[PARTY_ROWS[name]].reshape(-1), cells, added)
