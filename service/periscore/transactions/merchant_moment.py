"""A merchant at one moment, as the ledger and the model see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from periscore.decisions.decision import Decision
from periscore.features.summary import MeasuredRows
from periscore.inference.values import Value
from periscore.transactions.model_inputs import by_name
from periscore.transactions.times import from_micros


@dataclass(frozen=True)
class MerchantMoment:
    """`features` are all that are known. `decision` is None without a model that can be fed.

    `not_paid_out` is None where the last 30 days had no payout.
    """

    as_of: datetime
    features: dict[str, Value]
    money_at_risk: float
    not_paid_out: float | None
    degraded: list[str]
    decision: Decision | None

    @classmethod
    def of_last(cls, rows: MeasuredRows, decisions: Sequence[Decision]) -> MerchantMoment:
        decision = decisions[-1] if decisions else None
        at_risk, paid_out = money_at_risk(rows, -1), float(rows.money[-1, 2])
        unscored = ["model", *["currency"] * bool(rows.unpriced[-1])]
        return cls(
            as_of=from_micros(int(rows.time[-1])),
            features=by_name(rows, -1),
            money_at_risk=at_risk,
            not_paid_out=round(max(at_risk - paid_out, 0.0), 4) if paid_out else None,
            degraded=decision.degraded if decision else unscored,
            decision=decision,
        )


def money_at_risk(rows: MeasuredRows, row: int) -> float:
    sales, refunds, _ = rows.money[row].tolist()
    return float(round(max(sales - refunds, 0.0), 4))
