"""What an analyst had before them, and whether another decision is only more of the same."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import TypedDict

from periscore.decisions.record import Record
from periscore.features.descriptions import measure_of
from periscore.inference.reasons import Reason

# On the normal scale. From the default threshold it is a five times rarer score.
CLEAR_RISE = 0.5
MONEY_RISE = 1.5
# A week's sales show a bust-out sooner than a month's.
WEEK_OF_SALES = "volume_7d"
# A user's own columns do not say which is money, so any number that grows this much may be.
NUMBER_RISE = 3
# A value this many times as far from the typical one is news, though its measure is not.
VALUE_RISE = 2
# A reason with this share of the strongest one's effect is a main reason.
MAIN_REASON = 0.5


class Seen(TypedDict):
    """The worst of some decisions. `score` is null if the model had flagged none of them.

    `measures` are what their reasons spoke of, or null where those were not stored. `distances`
    has each reason's furthest value from the typical one. `amounts` are the highest sums of money
    or, where the decisions name none, the highest of every number.
    """

    score: float | None
    amounts: dict[str, float]
    measures: list[str] | None
    distances: dict[str, float]
    rules: list[int]


def numbers(values: Mapping[str, object]) -> dict[str, float]:
    return {name: value for name, value in values.items() if isinstance(value, float)}


def money_in(record: Record) -> dict[str, float]:
    week = record.features.get(WEEK_OF_SALES)
    return numbers({"money_at_risk": record.money, WEEK_OF_SALES: week})


def amounts(record: Record) -> dict[str, float]:
    return money_in(record) or numbers(record.features)


def distance(reason: Reason) -> float:
    value, typical = reason["value"], reason["typical"]
    return (
        0.0 if isinstance(value, str) or isinstance(typical, str) else abs(value - (typical or 0))
    )


def seen_in(records: Sequence[Record]) -> Seen:
    reasons = [reason for record in records for reason in record.reasons or ()]
    explained = any(record.reasons is not None for record in records)
    # Sorted, so that the largest value under each name is the one that a dict keeps.
    return Seen(
        score=max((record.score for record in records if record.flagged), default=None),
        amounts=dict(sorted(pair for record in records for pair in amounts(record).items())),
        measures=sorted({measure_of(r["feature"]) for r in reasons}) if explained else None,
        distances=dict(sorted((reason["feature"], distance(reason)) for reason in reasons)),
        rules=sorted({rule for record in records for rule in record.rules}),
    )


def news_in(record: Record, seen: Seen, hold_rate: float | None) -> str | None:
    """What the decision shows that was not seen, in a few words. None if it is more of the same."""
    if record.flagged and is_higher(record, seen["score"], hold_rate):
        return f"a score of {record.score:.2f}"
    if not set(record.rules) <= set(seen["rules"]):
        return "another rule met"
    return growth_in(record, seen["amounts"]) or new_reason_in(record, seen)


def is_higher(record: Record, score: float | None, hold_rate: float | None) -> bool:
    """Clearly higher than a score, or past the hold rate where that one was not."""
    if score is None or record.score >= score + CLEAR_RISE:
        return True
    return record.score > score and record.p_value <= (hold_rate or 0) < NormalDist().cdf(-score)


def growth_in(record: Record, seen: Mapping[str, float]) -> str | None:
    if money := money_in(record):
        grown = any(money[name] > MONEY_RISE * max(seen.get(name, 0), 0) for name in money)
        return "much more money" if grown else None
    for name, value in numbers(record.features).items():
        # From 1 at least, so that no share counts.
        if name in seen and value > NUMBER_RISE * max(seen[name], 1):
            return f"a much higher {name}"
    return None


def new_reason_in(record: Record, seen: Seen) -> str | None:
    if not (record.flagged and record.reasons) or seen["measures"] is None:
        return None
    for reason in record.reasons:
        if reason["effect"] < MAIN_REASON * record.reasons[0]["effect"]:
            break
        if measure_of(reason["feature"]) not in seen["measures"]:
            return "another reason"
        furthest = seen["distances"].get(reason["feature"])
        if furthest is not None and distance(reason) > VALUE_RISE * furthest:
            return "a much more unusual value"
    return None
