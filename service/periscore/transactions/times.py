"""The ledger's times, which are microseconds since 1970."""

import time
from datetime import UTC, datetime, timedelta

from periscore.zones import HOUR

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
# Before and after every transaction.
START, END = -(2**62), 2**62
HISTORY_AFTER = 48 * HOUR


def present() -> int:
    return time.time_ns() // 1000


def horizon() -> int:
    """Anything earlier is history: it counts in features, and opens no alert by itself."""
    return present() - HISTORY_AFTER


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * MICROSECOND
