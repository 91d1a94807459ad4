"""Which of a merchant's transactions a page lists: those behind a reason, or those asked for."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

import polars as pl
from sqlalchemy import Connection

from periscore.features import descriptions
from periscore.features.activity import NIGHT_ENDS
from periscore.features.measure import SMALL_AMOUNT
from periscore.features.record import AMOUNT_UNITS, Status
from periscore.inference.recipe import Recipe
from periscore.transactions import reading
from periscore.transactions.reading import Kind, Listing

STATUS_IF_DECLINED: dict[bool | None, Status | None] = {
    True: "declined",
    False: "approved",
    None: None,
}
NOTABLE = {
    "small": (f"of at most {SMALL_AMOUNT}", pl.col("amount") <= SMALL_AMOUNT * AMOUNT_UNITS),
    "round": ("of round amounts", pl.col("round")),
    "night": ("at night", pl.col("hour") < NIGHT_ENDS),
}


@dataclass(frozen=True, kw_only=True)
class TransactionList:
    title: str
    since: datetime
    until: datetime
    kind: Kind
    order: Literal["newest", "largest"] = "newest"

    def read(
        self, connection: Connection, merchant_id: str, recipe: Recipe, limit: int, offset: int = 0
    ) -> Listing:
        return reading.listing(
            connection,
            merchant_id,
            recipe,
            since=self.since,
            until=self.until,
            kind=self.kind,
            order=self.order,
            limit=limit,
            offset=offset,
        )


def behind_feature(feature: str, moment: datetime, zone: tzinfo) -> TransactionList | None:
    """None for a feature that is not made from transactions."""
    if (evidence := descriptions.evidence(feature)) is None:
        return None
    selected = evidence.selected
    status = STATUS_IF_DECLINED[selected.declined]
    phrase, where = NOTABLE.get(selected.notable, (None, None))
    words = (status, " and ".join(f"{name}s" for name in selected.types), phrase, evidence.when)
    return TransactionList(
        title=" ".join(filter(None, words)).capitalize(),
        since=evidence.start(moment, zone),
        until=moment,
        kind=Kind(types=selected.types, status=status, where=where),
        order="largest" if selected.notable == "largest" else "newest",
    )
