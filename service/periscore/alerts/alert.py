"""An alert, and an entry in its history."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from periscore.alerts.seen import Seen
from periscore.decisions.record import Record
from periscore.inference.reasons import Reason

Verdict = Literal["fraud", "legitimate", "unsure"]
Status = Literal["open", "fraud", "legitimate", "unsure", "withdrawn"]
Source = Literal["model", "rule", "person"]
Action = Literal[
    "opened",
    "verdict",
    "label",
    "claimed",
    "released",
    "note",
    "corrected",
    "withdrawn",
    "reopened",
    "restored",
    "reinstated",
]

SERVICE = "periscore"
# Flags this far apart belong to different episodes of fraud.
EPISODE_GAP = timedelta(days=30)


@dataclass(slots=True)
class Alert:
    """One episode of a merchant.

    `score`, `p_value`, `decision_id` and `reasons` are its worst decision's, `model` its first
    one's and `money_at_risk` the highest. An alert opened by hand has none until a decision joins.
    `reason` is the main one in words, and `rules` are the ids of those that were met. `repeat_of`
    names an earlier alert about the same fraud. `judged_at` is the time of its first verdict, and
    `label_id` the label that closed it. `version` rises with every change.
    """

    id: int
    merchant_id: str
    status: Status
    score: float | None
    p_value: float | None
    hits: int
    model: str | None
    decision_id: str | None
    opened_at: datetime
    first_as_of: datetime
    last_as_of: datetime
    assignee: str | None = None
    closed_at: datetime | None = None
    closed_by: str | None = None
    quiet_until: datetime | None = None
    version: int = 0
    source: Source = "model"
    money_at_risk: float | None = None
    reason: str | None = None
    reasons: list[Reason] = field(default_factory=list)
    rules: list[int] = field(default_factory=list)
    repeat_of: int | None = None
    judged_at: datetime | None = None
    label_id: int | None = None
    reinstated_at: datetime | None = None
    seen: Seen | None = None

    @property
    def is_fraud(self) -> bool:
        """Whether it gives its merchant a standing of fraud."""
        return self.status == "fraud" and not self.reinstated_at

    def is_near(self, first: datetime, last: datetime) -> bool:
        """Whether flags between two times could be of this episode."""
        return self.first_as_of - EPISODE_GAP < last and first < self.last_as_of + EPISODE_GAP

    def was_fraud_at(self, moment: datetime) -> bool:
        return self.status == "fraud" and (not self.reinstated_at or moment < self.reinstated_at)

    def take_in(self, record: Record) -> None:
        self.hits += 1
        self.model = self.model or record.model
        self.first_as_of = min(self.first_as_of, record.as_of)
        self.last_as_of = max(self.last_as_of, record.as_of)
        self.rules = sorted({*self.rules, *record.rules})
        if (money := record.money) is not None:
            known = self.money_at_risk
            self.money_at_risk = money if known is None else max(money, known)
        if self.score is None or record.score > self.score:
            self.score, self.p_value, self.decision_id = record.score, record.p_value, record.id
            self.reasons = record.reasons or []
            if record.flagged and self.reasons and self.source != "person":
                self.reason = self.reasons[0]["text"]


def new_alert(merchant_id: str, source: Source, opened_at: datetime, as_of: datetime) -> Alert:
    """It has no id until it is saved."""
    return Alert(
        id=0,
        merchant_id=merchant_id,
        status="open",
        score=None,
        p_value=None,
        hits=0,
        model=None,
        decision_id=None,
        opened_at=opened_at,
        first_as_of=as_of,
        last_as_of=as_of,
        source=source,
    )


@dataclass(slots=True)
class Event:
    """`version` is the alert's afterwards, and `seen_version` the one that a verdict was given on.

    A verdict that was undone, or a label that was taken back, is `undone`.
    """

    at: datetime
    actor: str
    action: Action
    value: str | None = None
    note: str | None = None
    version: int = 0
    seen_version: int | None = None
    label_id: int | None = None
    undone: bool = False
