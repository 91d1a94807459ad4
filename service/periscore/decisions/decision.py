"""A decision as a worker holds it, and as it is stored."""

from dataclasses import dataclass
from typing import Any

from pydantic import AwareDatetime, BaseModel

from periscore.clock import from_seconds
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer


class Record(BaseModel):
    """A row of `decisions`, and an entry of the spool.

    `features` has the known values before imputation, and `cached` names those from the cache.
    `chance` is the probability that a decision like this one is stored.
    """

    id: str
    merchant_id: str
    received_at: AwareDatetime
    as_of: AwareDatetime
    model: str
    score: float
    p_value: float
    flagged: bool
    chance: float
    degraded: list[str]
    cached: list[str]
    features: dict[str, float | str]


@dataclass(slots=True)
class Decision:
    """`score` and `p_value` are NaN when no feature is known."""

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
        )
