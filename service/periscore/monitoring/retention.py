"""Dropping what is past its time, a little at once so that no lock is held for long."""

import asyncio
from datetime import date, datetime, timedelta
from functools import partial

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, select, tuple_

from periscore.clock import now
from periscore.database.engine import Database, upsert
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import audit_list, labels
from periscore.database.tables.monitoring import daily_scores, daily_totals, drift_rows, retention
from periscore.database.tables.registry import shadow_days
from periscore.settings import Settings

BATCH = 5000


async def expire_all(database: Database, settings: Settings) -> None:
    while await database.write(partial(expire, settings=settings), 60):  # noqa: ASYNC110
        await asyncio.sleep(0.2)  # SQLite's other writers get a turn


def expire(connection: Connection, settings: Settings) -> bool:
    """Drop a batch of each kind, and say whether more may be left.

    Alerts, their history, labels and the decisions of open alerts are never dropped.
    """
    cutoff = now() - timedelta(days=settings.retention_days)
    first_day = last_day(connection, cutoff) - timedelta(days=settings.retention_days)
    labelled = exists().where(labels.c.merchant_id == decisions.c.merchant_id)
    sampled = ~decisions.c.flagged & decisions.c.alert_id.is_(None)
    expired: list[tuple[Table, ColumnElement[bool]]] = [
        (decisions, sampled & (decisions.c.received_at < cutoff) & ~labelled),
        (audit_list, audit_list.c.received_at < cutoff),
        (daily_scores, daily_scores.c.day < first_day),
        (daily_totals, daily_totals.c.day < first_day),
        (drift_rows, drift_rows.c.day < first_day),
        (shadow_days, shadow_days.c.received_at < cutoff),
    ]
    if settings.closed_retention_days is not None:
        before = now() - timedelta(days=settings.closed_retention_days)
        closed = exists().where(
            alerts.c.id == decisions.c.alert_id,
            alerts.c.closed_at < before,
            alerts.c.decision_id != decisions.c.id,
        )
        expired.append((decisions, (decisions.c.received_at < before) & closed))
    statement = upsert(connection, retention)
    mark = {"dropped_before": sample_start(connection, settings)}
    statement = statement.on_conflict_do_update(index_elements=["kind"], set_=mark)
    connection.execute(statement, {"kind": "decisions", **mark})
    return BATCH in [drop(connection, table, condition) for table, condition in expired]


def last_day(connection: Connection, cutoff: datetime) -> date:
    """Today, unless all that was sent since `cutoff` is about earlier days, as an old file is."""
    today = now().date()
    if not connection.scalar(select(exists().where(decisions.c.received_at >= cutoff))):
        return today
    return min(connection.scalar(select(func.max(daily_totals.c.day))) or today, today)


def sample_start(connection: Connection, settings: Settings) -> datetime:
    """Since when the stored decisions, with their weights, stand for all that were made."""
    limits = (settings.retention_days, settings.closed_retention_days)
    start = now() - timedelta(days=min(days for days in limits if days is not None))
    return max(start, connection.scalar(select(retention.c.dropped_before)) or start)


def drop(connection: Connection, table: Table, condition: ColumnElement[bool]) -> int:
    key = table.primary_key.columns
    chosen = select(*key).where(condition).limit(BATCH).correlate_except(table)
    return connection.execute(delete(table).where(tuple_(*key).in_(chosen))).rowcount
