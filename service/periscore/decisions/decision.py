"""A decision as a worker holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from periscore.clock import from_seconds
from periscore.decisions.record import Record
from periscore.inference.reasons import Reason
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer


@dataclass(slots=True)
class Decision:
    """`score` and `p_value` are NaN when no feature is known.

    `known` counts the known features, and `cached` those of them that came from the cache.
    `ignored` has the values that only the shadow model reads. `digest` tells a daily row that
    was sent again from one that was corrected. `Record` describes the rest.
    """

    id: str
    merchant_id: str
    received: float
    as_of: float
    scorer: Scorer
    row: Row
    ignored: dict[str, Any]
    score: float
    p_value: float
    flagged: bool
    known: int
    cached: int
    degraded: list[str]
    fpr: float
    day: date | None = None
    money_at_risk: float | None = None
    rules: Sequence[int] = ()
    reasons: list[Reason] | None = None
    digest: str = ""

    @property
    def alerting(self) -> bool:
        """Whether the model or a rule asks for an analyst."""
        return self.flagged or bool(self.rules)

    def record(self, chance: float = 1.0) -> Record:
        columns, named = self.scorer.columns, self.row.named
        features = columns.by_name(self.row)
        return Record.model_construct(
            id=self.id,
            merchant_id=self.merchant_id,
            received_at=from_seconds(self.received),
            as_of=from_seconds(self.as_of),
            model=self.scorer.id,
            score=self.score,
            p_value=self.p_value,
            flagged=self.flagged,
            chance=chance,
            degraded=list(self.degraded),
            cached=[] if named is None else [n for n in features if not named[columns.index[n]]],
            features=features,
            fpr=self.fpr,
            day=self.day,
            money_at_risk=self.money_at_risk,
            rules=list(self.rules),
            reasons=self.reasons,
            digest=self.digest,
        )
