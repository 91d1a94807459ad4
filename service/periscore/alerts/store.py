"""SQL for alerts. Writers hold the merchant's lock, so each sees the others' work whole."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import date, datetime
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, bindparam, insert, or_, select, update

from periscore.alerts.alert import Alert, Event
from periscore.database.engine import add_to, lock
from periscore.database.tables.alerts import alert_counts, alert_events, alerts
from periscore.errors import NotFoundError

FIELDS = [field.name for field in fields(Alert)]
EVENT_FIELDS = [field.name for field in fields(Event)]
SELECT = select(*alerts.c[tuple(FIELDS)])
CURRENT = SELECT.where(
    alerts.c.merchant_id.in_(bindparam("merchants", expanding=True)),
    or_(
        alerts.c.closed_at.is_(None),
        alerts.c.closed_at >= bindparam("since"),
        alerts.c.quiet_until > bindparam("since"),
    ),
).order_by(alerts.c.id)
INSERT = insert(alerts).returning(alerts.c.decision_id, alerts.c.id)
UPDATE = update(alerts).where(alerts.c.id == bindparam("alert_id"))
INSERT_EVENTS = insert(alert_events)


def lock_merchants(connection: Connection, merchant_ids: Collection[str]) -> None:
    # Merchants share a few hundred locks, because Postgres has room for only some thousands.
    lock(connection, (f"merchant {crc32(id_.encode()) % 256}" for id_ in merchant_ids))


def get(connection: Connection, alert_id: int) -> Alert:
    row = connection.execute(SELECT.where(alerts.c.id == alert_id)).first()
    if row is None:
        raise NotFoundError(f"There is no alert {alert_id}.")
    return Alert(*row)


def get_locked(connection: Connection, alert_ids: Collection[int]) -> list[Alert]:
    lock_merchants(connection, [get(connection, id_).merchant_id for id_ in alert_ids])
    return [get(connection, id_) for id_ in alert_ids]


def current(connection: Connection, merchants: Collection[str], since: datetime) -> list[Alert]:
    """The merchants' alerts that were open, or quiet, at some moment from `since` on."""
    rows = connection.execute(CURRENT, {"merchants": list(merchants), "since": since})
    return [Alert(*row) for row in rows]


def of_merchant(connection: Connection, merchant_id: str) -> list[Alert]:
    query = SELECT.where(alerts.c.merchant_id == merchant_id).order_by(alerts.c.id.desc())
    return [Alert(*row) for row in connection.execute(query)]


def values(alert: Alert) -> dict[str, Any]:
    return {name: getattr(alert, name) for name in FIELDS if name != "id"}


def add(connection: Connection, new: Sequence[Alert]) -> None:
    """Insert the alerts and give each its id."""
    ids = {key: id_ for key, id_ in connection.execute(INSERT, list(map(values, new)))}  # noqa: C416
    for alert in new:
        alert.id = ids[alert.decision_id]


def save(connection: Connection, changed: Collection[Alert]) -> None:
    if changed:
        connection.execute(UPDATE, [{**values(alert), "alert_id": alert.id} for alert in changed])


def count(connection: Connection, added: Sequence[Alert], removed: Sequence[Alert] = ()) -> None:
    """Keep `alert_counts` in step. A changed alert is removed as it was and added as it is."""
    totals: dict[tuple[date, str, str], list[float]] = defaultdict(lambda: [0, 0.0])
    for sign, group in ((1, added), (-1, removed)):
        for alert in group:
            total = totals[alert.opened_at.date(), alert.model, alert.status]
            total[0] += sign
            total[1] += (
                sign * ((alert.closed_at or alert.opened_at) - alert.opened_at).total_seconds()
            )
    names = alert_counts.c.keys()
    rows = [dict(zip(names, (*key, *total), strict=True)) for key, total in totals.items()]
    add_to(connection, alert_counts, rows)


def add_events(connection: Connection, events: Sequence[tuple[Alert, Event]]) -> None:
    rows = [
        {"alert_id": alert.id, **{name: getattr(event, name) for name in EVENT_FIELDS}}
        for alert, event in events
    ]
    connection.execute(INSERT_EVENTS, rows)


def history(connection: Connection, alert_id: int) -> list[Event]:
    query = select(*alert_events.c[tuple(EVENT_FIELDS)]).where(alert_events.c.alert_id == alert_id)
    return [Event(*row) for row in connection.execute(query.order_by(alert_events.c.id))]
