"""A figure and its interval, in words."""

from collections.abc import Callable
from functools import partial

from periscore.inference.manifest import Estimate
from periscore.wording import duration, percent


def with_interval(estimate: Estimate | None, spell: Callable[[float], str]) -> str:
    if estimate is None:
        return "unknown"
    value, low, high = (spell(number) for _, number in estimate)
    return f"{value} (95% interval {low} to {high})"


def in_percent(estimate: Estimate | None, digits: int = 0) -> str:
    return with_interval(estimate, partial(percent, digits=digits))


def in_hours(estimate: Estimate | None) -> str:
    return with_interval(estimate, lambda hours: duration(hours * 3600))


def in_points(estimate: Estimate) -> str:
    return with_interval(estimate, lambda share: f"{share * 100:+.1f}")
