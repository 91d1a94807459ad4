"""What a feature's value says of a merchant, as a sentence for an analyst."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from periscore.features.catalogue import WINDOWED, Feature
from periscore.features.definitions import AGES
from periscore.features.measure import SMALL_AMOUNT
from periscore.features.phrasing import WHEN, duration, grammatical, spelled
from periscore.features.windows import MINUTES_A_DAY, OLDEST_DAYS, PAST_DAYS, WINDOWS, Days, Window
from periscore.wording import money

Values = Mapping[str, object]

HOURS_IN = {"merchant_age_days": 24, "merchant_age_hours": 1}


class Comparison(NamedTuple):
    """What a figure is set against. `says` has a place for the `value`."""

    value: float
    says: str


def known(values: Values, name: str) -> float | None:
    value = values.get(name)
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def days_in(window: Window) -> float:
    return window.length if isinstance(window, Days) else window.length / MINUTES_A_DAY


def own_past(feature: Feature, value: float, values: Values) -> Comparison | None:
    """What the merchant itself did before, from the comparison that the feature makes."""
    measure, before = feature.measure, f"{{}} in the {PAST_DAYS} days before"
    usual = known(values, f"{measure.name}_usual")
    change = known(values, Feature(measure, feature.window, "vs_past").name)
    if change is not None and (feature.form == "vs_past" or usual is None):
        if measure.kind in ("share", "spread"):
            return Comparison(value - change, before)
        if change > 0:
            return Comparison(value / change, before if measure.kind == "size" else "usually {}")
    if usual is None or feature.window == "usual":
        return None
    if measure.kind == "total":
        usual *= days_in(WINDOWS[feature.window])
    return Comparison(usual, "usually at most {}" if measure.part == "largest" else "usually {}")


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


def word_for_transactions(window: str, values: Values) -> str:
    """They are payments where the row shows that none is a refund."""
    around = "24h" if window == "1h" else window
    none = 0 in (known(values, f"refund_rate_{around}"), known(values, f"txn_count_{window}"))
    return "payments" if none else "transactions"


def fact_of(feature: Feature, value: float, values: Values, currency: str | None) -> str:
    measure, when = feature.measure, WHEN[feature.window]
    count = known(values, f"txn_count_{feature.window}")
    if feature.window == "usual":
        count, when = None, f"a day {when}" if measure.kind == "total" else when
    fact = measure.says.format(
        value=spelled(measure, value, currency),
        when=when,
        count="its" if count is None else f"{count:,.0f}",
        payments=word_for_transactions(feature.window, values),
        small=money(SMALL_AMOUNT, currency),
    )
    return grammatical(fact)


def meaning(feature: Feature, value: float, compared_with: float, values: Values) -> str | None:
    """What makes the figure matter, where it does not speak for itself."""
    measure, age = feature.measure, known(values, "merchant_age_days")
    if measure.name == "txn_count" and value == 0 < compared_with and feature.window != "1h":
        if known(values, "dispute_count_7d"):
            return "Disputes arrive while it has gone quiet"
        if known(values, "payout_count_24h"):
            return "It is paid out while it has gone quiet"
        return "It has gone quiet"
    if measure.part.endswith("_new") and age is not None and age < OLDEST_DAYS:
        return "A new merchant"
    if value == compared_with:
        return None
    return measure.higher if value > compared_with else measure.lower


def sentence(name: str, values: Values, typical: Values, currency: str | None = None) -> str | None:
    """What a row's `values` say of one feature. None if they do not hold enough for that.

    It is set against the merchant's own past if they show it, and otherwise against `typical`.
    """
    if name in AGES:
        value = known(values, name)
        return None if value is None else age_sentence(value * HOURS_IN[name])
    if not (feature := WINDOWED.get(name)):
        return None
    plain = Feature(feature.measure, feature.window).name
    if (value := known(values, plain)) is None:
        return None
    declined, usually_declined = declines_beside(feature, values)
    text = fact_of(feature, value, values, currency) + declined
    comparison = own_past(feature, value, values)
    if not comparison and (other := known(typical, plain)) is not None:
        comparison, usually_declined = Comparison(other, "{} for a typical merchant"), ""
    if comparison:
        figure = spelled(feature.measure, comparison.value, currency)
        text += f"; {comparison.says.format(figure)}{usually_declined}"
        if lead := meaning(feature, value, comparison.value, values):
            text = f"{lead}: {text[0].lower()}{text[1:]}"
    return f"{text[0].upper()}{text[1:]}."
