"""SQL that reads what is monitored: merchant-days, their totals, and alert outcomes."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, cast, exists, func, select

from periscore.clock import now
from periscore.database.tables.alerts import alert_counts
from periscore.database.tables.merchants import merchants
from periscore.database.tables.monitoring import daily_scores, daily_totals
from periscore.monitoring.period import Period

FRAUDS = select(merchants.c.id).where(merchants.c.standing == "fraud").subquery()


class DayTotals(NamedTuple):
    """`promised` is the number of flags that the false-positive rates in force would give."""

    day: date
    merchants: int
    flagged: int
    promised: float
    last_seen: int
    last_flagged: int


class Outcome(NamedTuple):
    day: date
    model: str
    source: str
    status: str
    alerts: int
    episodes: int
    judged: int
    seconds_open: float


class Reached(NamedTuple):
    """Who had a score at least this high. `frauds` are among `merchants`."""

    merchant_days: int
    merchants: int
    frauds: int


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


def latest_days(connection: Connection, days: int) -> Period:
    """The last days up to today or, if none of them has a decision, up to the latest that has."""
    today = now().date()
    query = select(func.max(daily_totals.c.day)).where(daily_totals.c.merchants > 0)
    # A merchant's own day may be ahead of UTC.
    latest = connection.scalar(query.where(daily_totals.c.day <= today + timedelta(days=1)))
    period = Period.ending(today, days)
    if latest is None:
        return period
    if latest < period.first:
        return Period.ending(latest, days)
    return Period(period.first, max(latest, today))


def totals(connection: Connection, period: Period) -> list[DayTotals]:
    query = select(*daily_totals.c[DayTotals._fields]).order_by(daily_totals.c.day)
    query = query.where(daily_totals.c.day.between(*period), daily_totals.c.merchants > 0)
    return [DayTotals(*row) for row in connection.execute(query)]


def outcomes(connection: Connection) -> list[Outcome]:
    query = select(*alert_counts.c[Outcome._fields]).where(alert_counts.c.status != "withdrawn")
    return [Outcome(*row) for row in connection.execute(query.where(alert_counts.c.alerts > 0))]


def flagged_with(connection: Connection, standing: str, period: Period) -> int:
    """How many of the merchants that were flagged have this standing now."""
    day = daily_scores.c
    flagged = exists().where(
        day.merchant_id == merchants.c.id, day.flagged, day.day.between(*period)
    )
    query = select(func.count()).where(merchants.c.standing == standing, flagged)
    return connection.scalars(query).one()


def reached(connection: Connection, days: Sequence[date], scores: Sequence[float]) -> list[Reached]:
    """For each of `scores`."""
    day = daily_scores.c
    per_merchant = (
        select(day.merchant_id, *(func.count().filter(day.score >= s).label(None) for s in scores))
        .where(day.day.in_(days), day.score >= min(scores))
        .group_by(day.merchant_id)
        .subquery()
    )
    merchant_id, *counts = per_merchant.c
    sums = [
        (
            cast(func.coalesce(func.sum(count), 0), Integer),
            func.count().filter(count > 0),
            func.count(FRAUDS.c.id).filter(count > 0),
        )
        for count in counts
    ]
    query = select(*(column for three in sums for column in three)).select_from(
        per_merchant.outerjoin(FRAUDS, FRAUDS.c.id == merchant_id)
    )
    row = connection.execute(query).one()
    return [Reached(*row[i : i + 3]) for i in range(0, len(row), 3)]


def caught_fraud_scores(connection: Connection, period: Period) -> Sequence[float]:
    """The highest score of each flagged merchant that is known to be a fraud."""
    day = daily_scores.c
    query = select(func.max(day.score)).join(FRAUDS, FRAUDS.c.id == day.merchant_id)
    query = query.where(day.flagged, day.day.between(*period)).group_by(day.merchant_id)
    return connection.scalars(query).all()
