"""A measure's value as a person would say it."""

import math
import re

from periscore.features.measure import Measure
from periscore.features.windows import MINUTES_A_DAY, USUAL
from periscore.wording import money

ONE_OF_SEVERAL = re.compile(r"(?<![\d,.])1 ((?:different )?\w+?)(ies|s)\b")
NONE_OF_SEVERAL = re.compile(r"^0 (?!of )")
LARGEST_LOG = 30
WHEN = {
    "1h": "in the last hour",
    "24h": "in the last 24 hours",
    "1d": "that day",
    **{f"{days}d": f"in the last {days} days" for days in (3, 7, 30)},
    "usual": f"before the last {USUAL.ago} days",
}


def duration(minutes: float) -> str:
    for unit, length in (
        ("days", MINUTES_A_DAY),
        ("hours", 60),
        ("minutes", 1),
        ("seconds", 1 / 60),
    ):
        if minutes >= 2 * length:
            return f"{minutes / length:.0f} {unit}"
    return "a second or so"


def spelled(measure: Measure, value: float, currency: str | None = None) -> str:
    if measure.unit == "minutes":
        return duration(value)
    if measure.unit == "factor":
        return f"{math.exp(min(value, LARGEST_LOG)):,.1f}"
    if measure.unit == "percent":
        percent = abs(round(value * 100, 2))
        return f"{percent:,.0f}%" if percent >= 10 else f"{percent:.2g}%"
    if measure.unit == "money":
        return money(value, currency, 0 if abs(value) >= 100 or value == 0 else 2)
    return "under 1" if 0 < value < 0.75 else f"{value:,.0f}"


def singular(match: re.Match[str]) -> str:
    return f"1 {match[1]}y" if match[2] == "ies" else f"1 {match[1]}"


def grammatical(text: str) -> str:
    """With the singular after 1, and "no" for none."""
    text = NONE_OF_SEVERAL.sub("no ", ONE_OF_SEVERAL.sub(singular, text))
    return text.replace(" were ", " was ", 1) if text.startswith("1 ") else text
