"""A decision as it is stored."""

from datetime import date

from pydantic import AwareDatetime, BaseModel, Field

from periscore.inference.reasons import Reason

# Stands for the money at risk where features are sent and transactions are not.
MONTH_OF_SALES = "volume_30d"


class Record(BaseModel):
    """A row of `decisions`, and an entry of the spool, so a new field needs a default.

    `features` has the known values before imputation, and `cached` names those from the cache.
    `chance` is the probability that a decision like this one is stored, and `fpr` the rate that
    was in force. A decision with a `day` is the merchant's row for that day: a corrected row has
    the same id, and replaces it. `rules` are the ids of the rules that it met. `digest` names a
    version of a day's row on its way to the database, and is not stored there.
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
    fpr: float | None = None
    day: date | None = None
    money_at_risk: float | None = None
    rules: list[int] = []
    reasons: list[Reason] | None = None
    digest: str = Field("", exclude_if=lambda digest: not digest)

    @property
    def sent(self) -> dict[str, float | str]:
        return {name: value for name, value in self.features.items() if name not in self.cached}

    @property
    def alerting(self) -> bool:
        """Whether the model or a rule asks for an analyst."""
        return self.flagged or bool(self.rules)

    @property
    def money(self) -> float | None:
        sales = self.features.get(MONTH_OF_SALES)
        if self.money_at_risk is None and isinstance(sales, float):
            return sales
        return self.money_at_risk
