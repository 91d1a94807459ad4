"""What a merchant's page shows of the ledger. However busy the merchant, the work is bounded."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

import polars as pl
from sqlalchemy import Connection, func, select

from periscore.database.tables.transactions import transactions
from periscore.features.record import AMOUNT_UNITS, TYPES, Status, TransactionType, prepare
from periscore.features.summary import daily_totals
from periscore.features.windows import REACH_DAYS
from periscore.inference.recipe import Recipe
from periscore.transactions import payers, store, unsummarised
from periscore.transactions.store import Span
from periscore.transactions.times import from_micros, to_micros
from periscore.zones import HOUR, zone_named

MOST_READ, MOST_FOR_PAYERS = 10_000, 2500
# What each type adds to, when it is approved.
TOTALS_OF = {
    "payment": ("sales", "volume"),
    "refund": ("refunds", "refunded"),
    "dispute": ("disputes", "disputed"),
    "payout": ("payouts", "paid_out"),
}


@dataclass
class Totals:
    start: datetime
    sales: int = 0
    volume: float = 0.0
    declines: int = 0
    refunds: int = 0
    refunded: float = 0.0
    disputes: int = 0
    disputed: float = 0.0
    payouts: int = 0
    paid_out: float = 0.0


class Payer(NamedTuple):
    payer: str
    payments: int
    declines: int
    volume: float


class Payers(NamedTuple):
    """`cut` says that only the latest `MOST_FOR_PAYERS` payments were read."""

    top: list[Payer]
    volume: float
    cut: bool


@dataclass(frozen=True)
class Kind:
    """`payer` is a hash as shown. `where` reads the columns of `features.record.prepare`."""

    type: TransactionType | None = None
    status: Status | None = None
    payer: str | None = None
    where: pl.Expr | None = None
    types: Collection[str] = TYPES

    def types_and_statuses(self) -> list[tuple[str, str]]:
        return [
            (kind, status)
            for kind, status in store.KINDS
            if kind in self.types and self.type in (None, kind) and self.status in (None, status)
        ]


class Entry(NamedTuple):
    """`amount` is in `currency`, and `converted` in that of the recipe."""

    id: str
    time: datetime
    timed: bool
    type: TransactionType
    status: Status
    amount: float | None
    currency: str | None
    converted: float | None
    payer: str | None
    channel: str | None
    country: str | None


class Listing(NamedTuple):
    items: list[Entry]
    matches: int
    cut: bool


def span(connection: Connection, merchant_id: str) -> tuple[datetime, datetime] | None:
    """The times of the merchant's first and latest transactions."""
    (extent,) = store.extents(connection, [merchant_id])
    return extent and (from_micros(extent[0]), from_micros(extent[1]))


def daily(connection: Connection, merchant_id: str, recipe: Recipe) -> list[Totals]:
    """The 60 local days up to the latest transaction, but for those that had none."""
    if not (last := unsummarised.read_last(connection, merchant_id, recipe)).merchants:
        return []
    days = daily_totals(last.merchants[0].base.summary, last.prepared(recipe))
    zone, found = zone_named(recipe.timezone), []
    for totals in days.filter(pl.col("day") > pl.col("day").max() - REACH_DAYS).iter_rows(
        named=True
    ):
        day = date(1970, 1, 1) + timedelta(days=totals.pop("day"))
        found.append(Totals(datetime.combine(day, time(), zone), **totals))
    return found


def hourly(
    connection: Connection, merchant_id: str, recipe: Recipe, until: datetime, hours: int = 48
) -> list[Totals]:
    """The hours on the local clock up to `until`, but for those that had no timed transaction."""
    zone, t = zone_named(recipe.timezone), transactions.c
    first = to_micros(until.astimezone(zone).replace(minute=0, second=0, microsecond=0))
    first -= (hours - 1) * HOUR
    hour = ((t.time - first) // HOUR).label("hour")
    groups = (
        select(hour, t.type, t.declined, t.currency, func.count(), func.sum(t.amount))
        .where(t.merchant_id == merchant_id, t.time.between(first, to_micros(until)), t.timed)
        .group_by(hour, t.type, t.declined, t.currency)
        .order_by(hour)
    )
    found: dict[int, dict[str, float]] = {}
    for place, code, declined, currency, count, amount in connection.execute(groups):
        rate = recipe.rates.get(currency, 0.0) if recipe.rates and currency else 1.0
        added = dict(zip(TOTALS_OF[TYPES[code]], (count, (amount or 0.0) * rate), strict=True))
        if declined:
            added = {"declines": count * (TYPES[code] in ("payment", "refund"))}
        totals = found.setdefault(int(place), {})
        totals.update({name: totals.get(name, 0) + value for name, value in added.items()})
    return [
        Totals(from_micros(first + place * HOUR).astimezone(zone), **totals)  # type: ignore[arg-type]
        for place, totals in found.items()
    ]


def window(merchant_id: str, since: datetime, until: datetime) -> Span:
    return Span(0, merchant_id, to_micros(since) - 1, to_micros(until))


def newest(
    connection: Connection, within: Span, recipe: Recipe, kind: Kind, most: int
) -> pl.DataFrame:
    """Prepared records, with their fields as sent, and `converted` in whole units."""
    records = store.read_newest(connection, within, most, kind.types_and_statuses())
    return prepare(records, recipe).with_columns(
        records["timed"],
        records["status"],
        own=records["amount"],
        converted=pl.col("amount") / AMOUNT_UNITS,
    )


def top_payers(
    connection: Connection,
    merchant_id: str,
    recipe: Recipe,
    since: datetime,
    until: datetime,
    limit: int = 10,
) -> Payers:
    within = window(merchant_id, since, until)
    payments = newest(connection, within, recipe, Kind("payment"), MOST_FOR_PAYERS)
    volume = pl.col("converted").filter(~pl.col("declined")).sum()
    top = (
        payments.drop_nulls("payer")
        .group_by("payer")
        .agg(payments=pl.len(), declines=pl.col("declined").sum(), volume=volume)
        .sort("volume", "payments", "payer", descending=True)
        .head(limit)
    )
    shown = [Payer(payers.shown(payer), *totals) for payer, *totals in top.rows()]
    return Payers(shown, payments.select(volume).item(), len(payments) == MOST_FOR_PAYERS)


def listing(
    connection: Connection,
    merchant_id: str,
    recipe: Recipe,
    since: datetime,
    until: datetime,
    kind: Kind = Kind(),
    *,
    order: Literal["newest", "largest"] = "newest",
    limit: int = 50,
    offset: int = 0,
) -> Listing:
    read = newest(connection, window(merchant_id, since, until), recipe, kind, MOST_READ)
    matches = read if kind.where is None else read.filter(kind.where)
    if kind.payer:
        same = [p for p in read["payer"].drop_nulls().unique() if payers.shown(p) == kind.payer]
        matches = matches.filter(pl.col("payer").is_in(same))
    keys = ["converted", "time", "id"] if order == "largest" else ["time", "id"]
    page = matches.sort(keys, descending=True, nulls_last=True).slice(offset, limit)
    entries = [Entry(*row) for row in page.with_columns(amount="own").select(Entry._fields).rows()]
    shown = [
        e._replace(payer=None if e.payer is None else payers.shown(int(e.payer))) for e in entries
    ]
    return Listing(shown, len(matches), len(read) == MOST_READ)
