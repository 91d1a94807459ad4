"""Features in words, for analysts. A name that is none of the measures' gives None."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from periscore.features.catalogue import WINDOWED
from periscore.features.definitions import AGES
from periscore.features.measure import Selection
from periscore.features.phrasing import WHEN
from periscore.features.windows import (
    PAST_DAYS,
    USUAL,
    WINDOWS,
    Days,
    Window,
)

USUAL_DAYS = f"the {USUAL.length} days that ended {USUAL.ago} days earlier"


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
