"""SQL for alerts. Writers hold the merchant's lock, so each sees the others' work whole."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from periscore.alerts.alert import Alert, Event
from periscore.database.tables.alerts import alert_events, alerts
from periscore.errors import NotFoundError

FIELDS = [field.name for field in fields(Alert)]
EVENT_FIELDS = [field.name for field in fields(Event)]
SELECT = select(*alerts.c[tuple(FIELDS)])
OF_MERCHANTS = SELECT.where(alerts.c.merchant_id.in_(bindparam("ids", expanding=True)))
OF_MERCHANTS = OF_MERCHANTS.order_by(alerts.c.id)
INSERT = insert(alerts).returning(alerts.c.merchant_id, alerts.c.id)
UPDATE = update(alerts).where(alerts.c.id == bindparam("alert_id"))
INSERT_EVENTS = insert(alert_events)


def get(connection: Connection, alert_id: int) -> Alert:
    row = connection.execute(SELECT.where(alerts.c.id == alert_id)).first()
    if row is None:
        raise NotFoundError(f"There is no alert {alert_id}.")
    return Alert(*row)


def get_many(connection: Connection, alert_ids: Sequence[int]) -> list[Alert]:
    """Those that exist, in the order asked for."""
    found = {row.id: row for row in connection.execute(SELECT.where(alerts.c.id.in_(alert_ids)))}
    return [Alert(*found[id_]) for id_ in alert_ids if id_ in found]


def merchants_of(connection: Connection, alert_ids: Collection[int]) -> set[str]:
    return set(connection.scalars(select(alerts.c.merchant_id).where(alerts.c.id.in_(alert_ids))))


def of_merchants(connection: Connection, merchant_ids: Collection[str]) -> list[Alert]:
    """Oldest first."""
    return [Alert(*row) for row in connection.execute(OF_MERCHANTS, {"ids": list(merchant_ids)})]


def of_merchant(connection: Connection, merchant_id: str) -> list[Alert]:
    """Newest first."""
    return of_merchants(connection, [merchant_id])[::-1]


def values(alert: Alert) -> dict[str, Any]:
    return {name: getattr(alert, name) for name in FIELDS if name != "id"}


def add(connection: Connection, new: Sequence[Alert]) -> None:
    """Insert the alerts, each of another merchant, and give each its id."""
    if new:
        ids = {key: id_ for key, id_ in connection.execute(INSERT, list(map(values, new)))}  # noqa: C416
        for alert in new:
            alert.id = ids[alert.merchant_id]


def save(connection: Connection, changed: Collection[Alert]) -> None:
    if changed:
        # Closed ones first, as a merchant may not have two open even for a moment.
        ordered = sorted(changed, key=lambda alert: alert.status == "open")
        connection.execute(UPDATE, [{**values(alert), "alert_id": alert.id} for alert in ordered])


def add_events(connection: Connection, events: Sequence[tuple[Alert, Event]]) -> None:
    rows = [
        {"alert_id": alert.id, **{name: getattr(event, name) for name in EVENT_FIELDS}}
        for alert, event in events
    ]
    if rows:
        connection.execute(INSERT_EVENTS, rows)


def history(connection: Connection, alert_id: int) -> list[Event]:
    query = select(*alert_events.c[tuple(EVENT_FIELDS)]).where(alert_events.c.alert_id == alert_id)
    return [Event(*row) for row in connection.execute(query.order_by(alert_events.c.id))]


def undo_last_verdict(connection: Connection, alert_id: int) -> None:
    events = alert_events.c
    last = select(func.max(events.id)).correlate(None)
    last = last.where(events.alert_id == alert_id, events.action == "verdict", ~events.undone)
    connection.execute(
        update(alert_events).where(events.id == last.scalar_subquery()), {"undone": True}
    )


def undo_label(connection: Connection, alert_ids: Collection[int], label_id: int) -> None:
    events = alert_events.c
    statement = update(alert_events).where(
        events.alert_id.in_(alert_ids), events.label_id == label_id
    )
    connection.execute(statement, {"undone": True})
