"""SQL for what is monitored: traffic, each merchant's daily high, and alert outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from sqlalchemy import Connection, Integer, cast, func, or_, select

from periscore.database.engine import upsert
from periscore.database.tables.alerts import alert_counts, alerts
from periscore.database.tables.monitoring import daily_scores, traffic
from periscore.monitoring.drift import BINS, Counts


@dataclass
class Tally:
    """One writer's running totals for a day and model. Writing them twice does no harm.

    `promised` is the number of flags that the false-positive rate in force would give.
    """

    day: date
    model: str
    bins: Counts
    scored: int = 0
    flagged: int = 0
    unassessed: int = 0
    promised: float = 0.0
    writer: str = field(default_factory=lambda: uuid4().hex)

    def row(self) -> dict[str, Any]:
        return {**vars(self), "bins": self.bins.astype("<i8").tobytes()}


class DailyHigh(NamedTuple):
    """A merchant's highest score of a day, and its chance of being in the audit sample."""

    score: float
    flagged: bool
    chance: float


class DayOfTraffic(NamedTuple):
    day: date
    scored: int
    flagged: int
    unassessed: int
    promised: float


class Outcome(NamedTuple):
    day: date
    model: str
    status: str
    alerts: int
    seconds_open: float


def save_tallies(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        statement = upsert(connection, traffic)
        totals = {c.name: statement.excluded[c.name] for c in traffic.c if not c.primary_key}
        # A write that missed its deadline may land after a later one.
        newer = statement.excluded.scored > traffic.c.scored
        key = traffic.primary_key.columns.keys()
        connection.execute(
            statement.on_conflict_do_update(index_elements=key, set_=totals, where=newer), rows
        )


def raise_highs(
    connection: Connection, highs: Sequence[tuple[tuple[str, date], DailyHigh]]
) -> None:
    if not highs:
        return
    statement = upsert(connection, daily_scores)
    new, old = statement.excluded, daily_scores.c
    greatest = func.greatest if connection.dialect.name == "postgresql" else func.max
    statement = statement.on_conflict_do_update(
        index_elements=["merchant_id", "day"],
        set_={
            "score": greatest(new.score, old.score),
            "flagged": or_(new.flagged, old.flagged),
            "chance": greatest(new.chance, old.chance),
        },
    )
    names = daily_scores.c.keys()
    connection.execute(
        statement, [dict(zip(names, (*key, *high), strict=True)) for key, high in sorted(highs)]
    )


def highs_of(connection: Connection, merchant_id: str) -> Sequence[Any]:
    query = select(daily_scores).where(daily_scores.c.merchant_id == merchant_id)
    return connection.execute(query.order_by(daily_scores.c.day)).all()


def already_scored(
    connection: Connection, pairs: Sequence[tuple[str, date]]
) -> set[tuple[str, date]]:
    """Which of these merchant-days have a score."""
    key = daily_scores.c["merchant_id", "day"]
    query = select(*key).where(
        daily_scores.c.merchant_id.in_({merchant_id for merchant_id, _ in pairs}),
        daily_scores.c.day.in_({day for _, day in pairs}),
    )
    return set(pairs) & set(map(tuple, connection.execute(query)))


def traffic_by_day(connection: Connection, since: date) -> list[DayOfTraffic]:
    sums = (func.sum(traffic.c[name]) for name in DayOfTraffic._fields[1:])
    query = select(traffic.c.day, *sums).where(traffic.c.day >= since).group_by(traffic.c.day)
    return [
        DayOfTraffic(day, int(scored), int(flagged), int(unassessed), promised)
        for day, scored, flagged, unassessed, promised in connection.execute(
            query.order_by(traffic.c.day)
        )
    ]


def bins(connection: Connection, model: str, since: date) -> Counts | None:
    query = select(traffic.c.bins).where(traffic.c.day >= since, traffic.c.model == model)
    tables = [np.frombuffer(packed, "<i8") for packed in connection.scalars(query)]
    return np.sum(tables, axis=0).reshape(-1, BINS) if tables else None


def outcomes(connection: Connection) -> list[Outcome]:
    query = select(*alert_counts.c[Outcome._fields]).order_by(alert_counts.c.day)
    return [Outcome(*row) for row in connection.execute(query)]


def alerts_by_status(connection: Connection) -> dict[str, int]:
    total = cast(func.sum(alert_counts.c.alerts), Integer)
    query = select(alert_counts.c.status, total).group_by(alert_counts.c.status)
    return {status: count for status, count in connection.execute(query)}  # noqa: C416


def merchant_days_above(
    connection: Connection, since: date, scores: Sequence[float]
) -> tuple[int, list[int], list[int]]:
    """Merchants that were flagged, and for each score the merchants and merchant-days reaching it."""
    day = daily_scores.c
    per_merchant = (
        select(
            func.max(cast(day.flagged, Integer)).label("flagged"),
            *(func.count().filter(day.score >= s).label(f"n{i}") for i, s in enumerate(scores)),
        )
        .where(day.day >= since, or_(day.flagged, day.score >= min(scores)))
        .group_by(day.merchant_id)
        .subquery()
    )
    flagged, *days = per_merchant.c
    query = select(
        func.sum(flagged), *(func.count().filter(n > 0) for n in days), *map(func.sum, days)
    )
    totals = [int(total or 0) for total in connection.execute(query).one()]
    return totals[0], totals[1 : 1 + len(scores)], totals[1 + len(scores) :]


def confirmed_fraud_scores(connection: Connection, since: datetime) -> Sequence[float]:
    """The highest score of each merchant that an alert since then confirmed as fraud."""
    query = select(func.max(alerts.c.score)).group_by(alerts.c.merchant_id)
    return connection.scalars(
        query.where(alerts.c.status == "fraud", alerts.c.opened_at >= since)
    ).all()
