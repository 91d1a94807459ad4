"""Numbers and times as a person would say them."""

import math
from collections.abc import Mapping
from datetime import date, datetime

from periscore.clock import now

UNITS = (("d", 86_400), ("h", 3600), ("min", 60))
SCALES = (("bn", 1e9), ("M", 1e6), ("k", 1e3))


def percent(share: float | None, digits: int | None = None) -> str:
    """Without `digits`, three significant ones and never an exponent."""
    if share is None or not math.isfinite(share):
        return "unknown"
    if digits is not None:
        return f"{share:.{digits}%}"
    whole_digits = math.floor(math.log10(abs(share) * 100)) + 1 if share else 1
    text = f"{share * 100:,.{max(3 - whole_digits, 1 if whole_digits < 3 else 0)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text) + "%"


def count(number: float) -> str:
    return f"{number:,.0f}"


def plural(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def money(amount: float | None, currency: str | None = None, digits: int = 0) -> str:
    return "unknown" if amount is None else f"{amount:z,.{digits}f} {currency or ''}".rstrip()


def currency_of(rates: Mapping[str, float]) -> str | None:
    """The currency that the rates convert to, if they name it."""
    at_par = [code for code, rate in rates.items() if rate == 1]
    return at_par[0] if len(at_par) == 1 else None


def short(number: float) -> str:
    """For a chart's axis: 1.5k, 20M."""
    for suffix, size in SCALES:
        if abs(number) >= size:
            return f"{number / size:.4g}{suffix}"
    return f"{number:.4g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    for unit, size in UNITS:
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def age(moment: datetime) -> str:
    return duration((now() - moment).total_seconds())


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def day(when: date) -> str:
    return f"{when:%b} {when.day}"
