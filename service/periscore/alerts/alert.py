"""An alert, and an entry in its history."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Verdict = Literal["fraud", "legitimate", "unsure"]
Status = Literal["open", "fraud", "legitimate", "unsure"]


@dataclass(slots=True)
class Alert:
    """`score`, `p_value` and `decision_id` are its worst decision's; `model` is its first one's."""

    id: int
    merchant_id: str
    status: Status
    score: float
    p_value: float
    hits: int
    model: str
    decision_id: str
    opened_at: datetime
    first_as_of: datetime
    last_as_of: datetime
    assignee: str | None = None
    closed_at: datetime | None = None
    closed_by: str | None = None
    quiet_until: datetime | None = None
    version: int = 0


@dataclass(slots=True)
class Event:
    at: datetime
    actor: str
    action: Literal["opened", "verdict", "label", "claimed", "released", "note"]
    value: str | None = None
    note: str | None = None
