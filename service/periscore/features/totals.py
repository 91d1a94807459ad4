"""The totals within each window of a moment, from running sums over periods."""

import numpy as np

from periscore.features.arrays import Real, Whole, on_line, run_starts, running
from periscore.features.measure import PARTIES
from periscore.features.parties import LENGTHS
from periscore.features.periods import ROW, TOTALS, Periods
from periscore.features.record import UNKNOWN
from periscore.features.windows import MEMORY_DAYS, ROLLING, WINDOWS, Days, Window

# One array of windows by moments for each total.
Totals = dict[str, Real]

# A window lies between two edges: the moment, the start of a rolling window, or a midnight.
MIDNIGHTS = sorted(
    {
        days
        for window in WINDOWS.values()
        if isinstance(window, Days)
        for days in (window.ago, window.ago + window.length)
        if days
    }
)
EDGES = [0, *ROLLING.values(), *MIDNIGHTS]
DAYS_BACK = np.array(MIDNIGHTS)[:, None]


def edges_of(window: Window) -> tuple[int, int]:
    if isinstance(window, Days):
        return EDGES.index(window.ago + window.length), EDGES.index(window.ago)
    return EDGES.index(window), 0


def linked_length(window: Window) -> int:
    """Links are counted for a few lengths only. No feature reads those of another window."""
    return window.length if isinstance(window, Days) and window.length in LENGTHS else 1


STARTS, ENDS = np.array([edges_of(window) for window in WINDOWS.values()]).T
LINKS = [f"{party}_{link}" for party in PARTIES for link in ("repeats", "pairs")]
LINKED = [linked_length(window) for window in WINDOWS.values()]
CAME_IN = np.array([[ROW[f"{link}_in_{days}"] for days in LINKED] for link in LINKS])
WENT_OUT = np.array(
    [[ROW.get(f"{link}_out_{days}", ROW[f"{link}_in_1"]) for days in LINKED] for link in LINKS]
)
PLAIN = [name for name in TOTALS if "_in_" not in name and "_out_" not in name]
# Summed as it is, this counts the transactions that repeat a payer of their own week.
PLAIN += ["payer_repeats_in_7"]
PLAIN_ROWS = np.array([ROW[name] for name in PLAIN])


def by_day(periods: Periods, first_day: Whole) -> dict[str, Whole]:
    """Totals that follow from the others, given each period's day."""
    txns = periods.totals[ROW["txns"]]
    before = running(txns)
    earlier_today = before[:-1] - before[periods.days.searchsorted(periods.days)]
    remembers = periods.day - first_day[periods.merchant] >= MEMORY_DAYS
    return {
        "active_days": run_starts(periods.days).astype(np.int64),
        "squared_daily_txns": txns * (2 * earlier_today + txns),
        "settled_new": periods.totals[ROW["payer_new"]] * remembers,
        "settled_seen": periods.totals[ROW["payer_seen"]] * remembers,
    }


class WindowTotals:
    def __init__(self, periods: Periods, first_day: Whole) -> None:
        self._periods = periods
        self._largest = np.append(periods.largest, UNKNOWN)
        self._running = running(periods.totals)
        derived = by_day(periods, first_day)
        self._derived_names = list(derived)
        self._derived = running(np.array(list(derived.values())))

    def at(self, period: Whole, minute: Whole) -> Totals:
        """For the moments that end these periods, in these minutes."""
        days, merchant = self._periods.days, self._periods.merchant[period]
        rolling = [on_line(merchant, window.first_minute(minute)) for window in ROLLING.values()]
        edges = np.concatenate(
            [
                [period + 1],
                self._periods.minutes.searchsorted(rolling),
                days.searchsorted(days[period] - DAYS_BACK, "right"),
                [self._periods.merchant.searchsorted(merchant, "right")],
            ]
        )
        sums = self._running.take(edges, axis=1)
        plain = np.concatenate([sums[PLAIN_ROWS], self._derived.take(edges, axis=1)])
        within = (plain.take(ENDS, axis=1) - plain.take(STARTS, axis=1)).astype(np.float64)
        # Links to periods that a summary has dropped came in and never go out.
        unmatched = sums[CAME_IN, -1] - sums[WENT_OUT, -1]
        linked = (sums[CAME_IN, ENDS] - sums[WENT_OUT, STARTS] - unmatched).astype(np.float64)
        return {
            **dict(zip(PLAIN + self._derived_names, within, strict=True)),
            **dict(zip(LINKS, linked, strict=True)),
            "largest": self._largest_within(edges[STARTS], edges[ENDS]),
        }

    def _largest_within(self, starts: Whole, ends: Whole) -> Real:
        # `reduceat` also reduces from each end to the next start, so keep one moment's together.
        bounds = np.array([starts, ends]).T.ravel()
        found = np.maximum.reduceat(self._largest, bounds)[::2].reshape(starts.shape[::-1]).T
        return np.where((ends > starts) & (found != UNKNOWN), found, np.nan)
