"""What a rule would have done over the last 30 days."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from periscore.clock import now
from periscore.database.engine import Database
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.inference.values import category
from periscore.merchants import store as merchants
from periscore.rules.matching import as_number, numbers_meet, texts_meet
from periscore.rules.rule import Draft

Basis = Literal["transactions", "decisions"]

DAYS = 30
MOST_DECISIONS = 50_000
EXAMPLES = 10


class Sample(Protocol):
    @property
    def rows(self) -> pl.DataFrame: ...
    @property
    def merchants(self) -> int: ...
    @property
    def of_merchants(self) -> int: ...


class History(Protocol):
    """The ledger."""

    @property
    def feeds_the_model(self) -> bool: ...
    async def recent_rows(self, days: int) -> Sample: ...


@dataclass
class Preview:
    """How many merchants would have met the rule, on how many days, and what became of them.

    Unless `exact`, the counts are weighted up from a sample, in which `found` merchants met it.
    `not_alerted` had no alert in those days, so they are the work that the rule adds.
    """

    basis: Basis
    exact: bool
    found: int
    merchants: int
    merchant_days: int
    fraud: int
    legitimate: int
    not_alerted: int
    examples: list[str]


class Evidence(NamedTuple):
    """`rows` have merchant_id, day, weight and the rule's features, each of those with a prefix."""

    basis: Basis
    exact: bool
    rows: pl.DataFrame


def column_of(feature: str) -> str:
    return f"feature {feature}"


async def preview(database: Database, ledger: History, draft: Draft) -> Preview:
    """The draft must have been through `check`."""
    sample = await ledger.recent_rows(DAYS) if ledger.feeds_the_model else None

    def read(connection: Connection) -> Preview:
        if sample and len(sample.rows):
            return summarise(connection, draft, from_ledger(connection, draft, sample))
        return summarise(connection, draft, from_decisions(connection, draft))

    return await database.read(read)


def from_ledger(connection: Connection, draft: Draft, sample: Sample) -> Evidence:
    rows, ids = sample.rows, sample.rows["merchant_id"]
    attributes = merchants.attributes_of(connection, ids.unique().to_list())
    columns = {}
    for condition in draft.when:
        name, is_text = condition.feature, isinstance(condition.value, str)
        dtype = pl.String if is_text else pl.Float64
        values = (
            rows[name].cast(dtype)
            if name in rows.columns
            else pl.Series([None] * len(rows), dtype=dtype)
        )
        declared = {id_: own[name] for id_, own in attributes.items() if own.get(name) is not None}
        if declared:
            by_merchant = dict(
                zip(declared, typed(list(declared.values()), is_text=is_text), strict=True)
            )
            values = ids.replace_strict(by_merchant, default=None, return_dtype=dtype).fill_null(
                values
            )
        columns[column_of(name)] = values
    weight = pl.lit(sample.of_merchants / sample.merchants)
    frame = rows.select("merchant_id", day=pl.col("time").dt.date(), weight=weight, **columns)
    return Evidence("transactions", sample.merchants == sample.of_merchants, frame)


def from_decisions(connection: Connection, draft: Draft) -> Evidence:
    """Every flag is stored, and of the rest a sample, each with its chance of being kept."""
    recent = (decisions.c.as_of >= now() - timedelta(days=DAYS), decisions.c.chance > 0)
    texts = {condition.feature: isinstance(condition.value, str) for condition in draft.when}
    values = (decisions.c.features[name] for name in texts)
    query = select(*decisions.c["merchant_id", "as_of", "day", "chance"], *values).where(*recent)
    # Ids are random, so the first ones are a fair sample.
    rows = connection.execute(query.order_by(decisions.c.id).limit(MOST_DECISIONS)).all()
    scale = 1.0
    if len(rows) == MOST_DECISIONS:
        scale = connection.scalars(select(func.count()).where(*recent)).one() / len(rows)
    frame = pl.DataFrame(
        {
            "merchant_id": pl.Series([row.merchant_id for row in rows], dtype=pl.String),
            "day": pl.Series([row.day or row.as_of.date() for row in rows], dtype=pl.Date),
            "weight": pl.Series([scale / row.chance for row in rows], dtype=pl.Float64),
            **{
                column_of(name): typed([row[i] for row in rows], is_text=is_text)
                for i, (name, is_text) in enumerate(texts.items(), 4)
            },
        }
    )
    return Evidence("decisions", False, frame)


def typed(values: Sequence[Any], *, is_text: bool) -> pl.Series:
    if is_text:
        return pl.Series(list(map(category, values)), dtype=pl.String)
    return pl.Series(list(map(as_number, values)), dtype=pl.Float64)


def meeting(draft: Draft, rows: pl.DataFrame) -> NDArray[np.bool_]:
    met = np.ones(len(rows), np.bool_)
    for condition in draft.when:
        values = rows[column_of(condition.feature)]
        if isinstance(condition.value, str):
            met &= texts_meet(condition, values.to_list())
        else:
            met &= numbers_meet(condition, values.cast(pl.Float32).to_numpy())
    return met


def summarise(connection: Connection, draft: Draft, evidence: Evidence) -> Preview:
    """A merchant counts at its lowest weight: one that was ever sure to be stored counts once."""
    rows = evidence.rows.filter(meeting(draft, evidence.rows))
    days = rows.group_by("merchant_id", "day").agg(pl.col("weight").min())
    each = days.group_by("merchant_id").agg(pl.col("weight").min(), days=pl.len())
    each = each.sort("days", "merchant_id", descending=[True, False])
    weights = dict(each.select("merchant_id", "weight").iter_rows())
    outcomes = outcomes_of(connection, list(weights))
    totals = Counter[str | None]()
    for merchant_id, weight in weights.items():
        totals[outcomes.get(merchant_id)] += weight
    return Preview(
        basis=evidence.basis,
        exact=evidence.exact,
        found=len(weights),
        merchants=round(totals.total()),
        merchant_days=round(days["weight"].sum()),
        fraud=round(totals["fraud"]),
        legitimate=round(totals["legitimate"]),
        not_alerted=round(totals[None]),
        examples=list(weights)[:EXAMPLES],
    )


def outcomes_of(connection: Connection, ids: list[str]) -> dict[str, str]:
    """Fraud, or else the status of the merchant's last alert in the period, if it had one."""
    found: dict[str, str] = {}
    query = select(alerts.c.merchant_id, alerts.c.status).order_by(alerts.c.id)
    query = query.where(
        alerts.c.status != "withdrawn", alerts.c.last_as_of >= now() - timedelta(days=DAYS)
    )
    for start in range(0, len(ids), merchants.IDS_AT_ONCE):
        some = alerts.c.merchant_id.in_(ids[start : start + merchants.IDS_AT_ONCE])
        found.update((id_, status) for id_, status in connection.execute(query.where(some)))
    known = merchants.get_many(connection, ids).values()
    return found | {merchant.id: "fraud" for merchant in known if merchant.standing == "fraud"}
