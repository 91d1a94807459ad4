"""Many merchants in one array. They lie end to end, so far apart that no window spans two."""

import numpy as np
from numpy.typing import NDArray

Whole = NDArray[np.int64]
Real = NDArray[np.float64]
Flags = NDArray[np.bool_]

# More than the minutes from the year 1 to the year 9999.
APART = 2**34


def on_line(owner: Whole, position: Whole) -> Whole:
    """One sorted number for each pair of a merchant, or a party, and a day or a minute."""
    return owner * APART + position


def running(values: Whole | Flags) -> Whole:
    """Sums of all that comes before. They may wrap around; the difference of two is still right."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1), np.int64)
    np.add.accumulate(values, axis=-1, dtype=np.int64, out=sums[..., 1:])
    return sums


def run_starts(first: Whole, *others: Whole) -> Flags:
    """Where any of the arrays differs from its entry before."""
    starts = np.ones(len(first), np.bool_)
    starts[1:] = first[1:] != first[:-1]
    for other in others:
        starts[1:] |= other[1:] != other[:-1]
    return starts


def run_ends(starts: Flags) -> Flags:
    return np.concatenate([starts[1:], starts[:1]])


def ranges(starts: Whole, ends: Whole) -> Whole:
    """The indices from each start up to its end, joined."""
    lengths = ends - starts
    offsets: Whole = (ends - lengths.cumsum()).repeat(lengths)
    return offsets + np.arange(len(offsets))
