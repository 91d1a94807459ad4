"""Times are aware and in UTC everywhere."""

from datetime import UTC, date, datetime, time


def now() -> datetime:
    return datetime.now(UTC)


def from_seconds(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
