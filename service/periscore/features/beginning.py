"""The day on which a file or the ledger begins, which tells established merchants from new ones."""

from collections.abc import Iterable

from periscore.features.windows import OPENING_DAYS

# Trade is under way once this many of the next `OPENING_DAYS` have a transaction.
BUSY_DAYS = 4


def beginning(days: Iterable[int]) -> int:
    """From the UTC days that have transactions. A stray old date does not count, if trade follows."""
    ordered = sorted(set(days))
    runs = zip(ordered, ordered[BUSY_DAYS - 1 :], strict=False)
    return next((first for first, last in runs if last - first < OPENING_DAYS), ordered[0])
