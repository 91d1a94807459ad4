"""How transactions spread over payers, channels and countries, as totals that can be summed.

A distinct count cannot be summed over days, but links can. Two transactions with the same party
are a *pair*, and the later is a *repeat* of the one just before it. For each length of window, a
link shorter than that is counted as `in` on the day of its later end and as `out` on the day of its
earlier end. The links within a window are those that came in by its end, less those that went out
before its start; its distinct parties are its transactions less its repeats.

New transactions only add links, and only to earlier visits of their own parties.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from periscore.features.arrays import Flags, Whole, on_line, run_starts, running
from periscore.features.measure import PARTIES
from periscore.features.windows import CALENDAR, COMPARED, MEMORY_DAYS

LENGTHS = tuple(CALENDAR[name].length for name in COMPARED)
# A link within one day comes in and goes out on that day, so one total serves for both.
ENDS = (*(f"in_{days}" for days in LENGTHS), *(f"out_{days}" for days in LENGTHS[1:]))
PARTY_COUNTS = ("seen", "new", "placed", "minor", "frequent", *(f"repeats_{end}" for end in ENDS))
PARTY_SUMS = tuple(f"pairs_{end}" for end in ENDS)

KIND_BITS = 2
# Odd, so that the same party at two merchants gets two keys.
MERCHANT_STRIDE = 0x1E3779B97F4A7C15 << KIND_BITS


class Visits(NamedTuple):
    """So many `transactions` of one party with one merchant, on one day."""

    merchant: Whole
    key: Whole
    day: Whole
    transactions: Whole

    def take(self, which: Whole | Flags) -> "Visits":
        return Visits(*(values[which] for values in self))

    def then(self, later: "Visits") -> "Visits":
        return Visits(*map(np.concatenate, zip(self, later, strict=True)))

    @property
    def kind(self) -> Whole:
        """The index in `PARTIES`."""
        return self.key & ((1 << KIND_BITS) - 1)


def party_keys(hashes: Whole) -> Whole:
    """From a row of hashes for each of `PARTIES`, keys that also say which of them they are."""
    return (hashes << KIND_BITS) | np.arange(len(PARTIES))[:, None]


def by_party(visits: Visits, period: Whole) -> tuple[Visits, Whole, Whole]:
    """Each party's visits together, one for each period, with the period and the party's number.

    The visits of one party must already be in order of time.
    """
    identity = visits.key + visits.merchant * MERCHANT_STRIDE
    order = identity.argsort(kind="stable")
    identity, period = identity[order], period[order]
    starts = run_starts(identity, period).nonzero()[0]
    counts = np.add.reduceat(visits.transactions[order], starts)
    merged = visits.take(order[starts])._replace(transactions=counts)
    return merged, period[starts], run_starts(identity[starts]).cumsum()


def links(
    visits: Visits, party: Whole, fresh: Flags, remembered: Whole
) -> Iterator[tuple[str, Whole]]:
    """What each visit adds to `PARTY_COUNTS` and `PARTY_SUMS`, because the `fresh` ones were made.

    `remembered` counts the merchant's transactions with any party of the kind in the
    `MEMORY_DAYS` before the visit's day. A party is `minor` if it had less than half of them.
    """
    line, count = on_line(party, visits.day), visits.transactions
    added = count * fresh
    all_before, fresh_before = running(count), running(added)
    inner_pairs, inner_repeats = added * (count - 1), added - fresh
    next_is_fresh = np.concatenate([fresh[1:], fresh[:1]])
    earlier = {
        days: all_before[:-1] - all_before[line.searchsorted(line - days, "right")]
        for days in (*LENGTHS, MEMORY_DAYS + 1)
    }
    own = earlier[MEMORY_DAYS + 1] - earlier[1]
    yield "new", added * (own == 0)
    yield "placed", added * (remembered > 0)
    yield "minor", added * (2 * own < remembered)
    yield "frequent", np.minimum(np.maximum(earlier[7] + count - 2, 0), added)
    for days in LENGTHS:
        yield f"repeats_in_{days}", inner_repeats + (fresh & (earlier[days] > 0))
        yield f"pairs_in_{days}", inner_pairs + 2 * added * earlier[days]
    for days in LENGTHS[1:]:
        later = fresh_before[line.searchsorted(line + days)] - fresh_before[1:]
        yield f"repeats_out_{days}", inner_repeats + (next_is_fresh & (later > 0))
        yield f"pairs_out_{days}", inner_pairs + 2 * count * later
