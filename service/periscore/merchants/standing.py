"""Where a merchant stands, and what that means for its payouts."""

from dataclasses import dataclass
from typing import Literal, Self

StandingName = Literal["clear", "review", "fraud"]


@dataclass(frozen=True, slots=True)
class Standing:
    """`alert` is the id of its open alert, and `hold` that of the hold in force."""

    merchant_id: str
    standing: StandingName
    payouts: Literal["allow", "hold"]
    alert: int | None
    hold: int | None

    @classmethod
    def of(
        cls,
        merchant_id: str,
        standing: StandingName | None = None,
        alert_id: int | None = None,
        hold_id: int | None = None,
    ) -> Self:
        held = standing == "fraud" or hold_id is not None
        return cls(merchant_id, standing or "clear", "hold" if held else "allow", alert_id, hold_id)
