"""Features in words, for analysts. A name that is none of the measures' gives None."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from periscore.features.catalogue import WINDOWED, Feature
from periscore.features.definitions import AGES
from periscore.features.measure import Selection
from periscore.features.phrasing import duration, grammatical, spelled
from periscore.features.windows import (
    MINUTES_A_DAY,
    OLDEST_DAYS,
    PAST_DAYS,
    USUAL,
    WINDOWS,
    Days,
    Window,
)

Values = Mapping[str, object]

USUAL_DAYS = f"the {USUAL.length} days that ended {USUAL.ago} days earlier"
WHEN = {
    "1h": "in the last hour",
    "24h": "in the last 24 hours",
    "1d": "that day",
    **{f"{days}d": f"in the last {days} days" for days in (3, 7, 30)},
    "usual": f"before the last {USUAL.ago} days",
}
HOURS_IN = {"merchant_age_days": 24, "merchant_age_hours": 1}


@dataclass(frozen=True)
class Evidence:
    """The transactions behind a reason: those `selected`, from `start` up to the row's moment."""

    window: Window
    when: str
    selected: Selection

    def start(self, moment: datetime, zone: tzinfo) -> datetime:
        """`zone` is the one in which the features' days begin."""
        if isinstance(self.window, Days):
            day = moment.astimezone(zone).date() - timedelta(days=self.window.days_back)
            return datetime.combine(day, time(), zone).astimezone(UTC)
        minute = math.floor(moment.timestamp() / 60)
        return datetime.fromtimestamp(self.window.first_minute(minute) * 60, UTC)


def evidence(name: str) -> Evidence | None:
    """None also for a `_usual` feature, which no recent transaction is behind."""
    if (feature := WINDOWED.get(name)) and feature.window != "usual":
        return Evidence(WINDOWS[feature.window], WHEN[feature.window], feature.measure.behind)
    return None


def measure_of(name: str) -> str:
    """The same for all features that tell an analyst of one thing."""
    if feature := WINDOWED.get(name):
        return feature.measure.topic or feature.measure.name
    return "merchant_age" if name in AGES else name


def describe(name: str) -> str | None:
    if name == "mcc":
        return "The merchant's category code."
    if name in AGES:
        return f"{AGES[name]}."
    if not (feature := WINDOWED.get(name)):
        return None
    measure = feature.measure
    if feature.window == "usual":
        within = "per day in" if measure.kind == "total" else "in"
        return f"{measure.definition}, {within} {USUAL_DAYS}."
    text = f"{measure.definition}, {WHEN[feature.window]}"
    if feature.form == "surprise":
        return f"{text}: how unusual it is for this merchant. Beyond 3 or -3 is rare by chance."
    if feature.form == "vs_past":
        how = {"total": "as a multiple of its pace in", "size": "as a multiple of that in"}
        return f"{text}, {how.get(measure.kind, 'less that in')} the {PAST_DAYS} days before."
    return f"{text}."


def known(values: Values, name: str) -> float | None:
    value = values.get(name)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def days_in(window: Window) -> float:
    return window.length if isinstance(window, Days) else window.length / MINUTES_A_DAY


def own_past(feature: Feature, value: float, values: Values) -> str | None:
    """What the merchant itself did before, from the comparison that the feature makes."""
    measure = feature.measure
    usual = known(values, f"{measure.name}_usual")
    change = known(values, Feature(measure, feature.window, "vs_past").name)
    if change is not None and (feature.form == "vs_past" or usual is None):
        if measure.kind in ("share", "spread"):
            return f"{spelled(measure, value - change)} in the {PAST_DAYS} days before"
        if change > 0 and measure.kind == "size":
            return f"{spelled(measure, value / change)} in the {PAST_DAYS} days before"
        if change > 0:
            return f"usually {spelled(measure, value / change)}"
    if usual is None or feature.window == "usual":
        return None
    if measure.kind == "total":
        usual *= days_in(WINDOWS[feature.window])
    usually = "usually at most" if measure.part == "largest" else "usually"
    return f"{usually} {spelled(measure, usual)}"


def declines_beside(feature: Feature, values: Values) -> tuple[str, str]:
    """A burst reads differently when much of it is declined."""
    name = f"decline_rate_{feature.window}"
    rate, usual = known(values, name), known(values, "decline_rate_usual")
    if feature.measure.name != "txn_count" or rate is None or rate < max(0.2, 2 * (usual or 0)):
        return "", ""
    measure = WINDOWED[name].measure
    usually = "" if usual is None else f", and {spelled(measure, usual)}"
    return f", {spelled(measure, rate)} declined", usually


def age_sentence(hours: float) -> str:
    if hours >= OLDEST_DAYS * 24:
        return "It has been trading for a month or more."
    if hours <= 0:
        return "A new merchant: this is its first day."
    return f"A new merchant: its first transaction was {duration(hours * 60)} earlier."


def fact_of(feature: Feature, value: float, values: Values) -> str:
    measure, when = feature.measure, WHEN[feature.window]
    count = known(values, f"txn_count_{feature.window}")
    if feature.window == "usual":
        count, when = None, f"a day {when}" if measure.kind == "total" else when
    counted = "its" if count is None else f"{count:,.0f}"
    return grammatical(measure.says.format(value=spelled(measure, value), when=when, count=counted))


def sentence(name: str, values: Values, typical: Values) -> str | None:
    """What a row's `values` say of one feature. None if they do not hold enough for that.

    It is set against the merchant's own past if they show it, and otherwise against `typical`.
    """
    if name in AGES:
        value = known(values, name)
        return None if value is None else age_sentence(value * HOURS_IN[name])
    if not (feature := WINDOWED.get(name)):
        return None
    measure = feature.measure
    plain = Feature(measure, feature.window).name
    if (value := known(values, plain)) is None:
        return None
    fact = fact_of(feature, value, values)
    declined, usually_declined = declines_beside(feature, values)
    if past := own_past(feature, value, values):
        return f"{fact}{declined}; {past}{usually_declined}."
    if (other := known(typical, plain)) is not None:
        return f"{fact}{declined}; {spelled(measure, other)} for a typical merchant."
    return f"{fact}{declined}."
