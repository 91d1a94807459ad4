"""What an analyst had before them, and whether another decision is only more of the same."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from periscore.decisions.record import Record
from periscore.features.descriptions import measure_of
from periscore.inference.reasons import Reason

# On the normal scale. From the default threshold it is a five times rarer score.
CLEAR_RISE = 0.5
MONEY_RISE = 1.5
# A week's sales show a bust-out sooner than a month's.
WEEK_OF_SALES = "volume_7d"
# A value this many times as far from the typical one is news, though its measure is not.
VALUE_RISE = 2
# A reason with this share of the strongest one's effect is a main reason.
MAIN_REASON = 0.5


class Seen(TypedDict):
    """The worst of some decisions. `score` is null if the model had flagged none of them.

    `measures` are what their reasons spoke of, or null where those were not stored. `distances`
    has each reason's furthest value from the typical one.
    """

    score: float | None
    amounts: dict[str, float]
    measures: list[str] | None
    distances: dict[str, float]
    rules: list[int]


def amounts(record: Record) -> dict[str, float]:
    both = {"money_at_risk": record.money, WEEK_OF_SALES: record.features.get(WEEK_OF_SALES)}
    return {name: amount for name, amount in both.items() if isinstance(amount, float)}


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


def news_in(record: Record, seen: Seen) -> str | None:
    """What the decision shows that was not seen, in a few words. None if it is more of the same."""
    if record.flagged and (seen["score"] is None or record.score >= seen["score"] + CLEAR_RISE):
        return f"a score of {record.score:.2f}"
    if not set(record.rules) <= set(seen["rules"]):
        return "another rule met"
    for name, amount in amounts(record).items():
        if amount > MONEY_RISE * max(seen["amounts"].get(name, 0), 0):
            return "much more money"
    if record.flagged and record.reasons and seen["measures"] is not None:
        for reason in record.reasons:
            if reason["effect"] < MAIN_REASON * record.reasons[0]["effect"]:
                break
            if measure_of(reason["feature"]) not in seen["measures"]:
                return "another reason"
            if distance(reason) > VALUE_RISE * seen["distances"].get(
                reason["feature"], float("inf")
            ):
                return "a much more unusual value"
    return None
