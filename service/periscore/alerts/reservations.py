"""Sending analysts who work at the same time to different alerts and audits.

A reservation only steers: unlike a claim, it refuses nobody and is no part of the history.
"""

from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, select

from periscore.alerts import search, store
from periscore.clock import now
from periscore.database.engine import lock
from periscore.database.tables.alerts import reservations
from periscore.database.upserts import put
from periscore.labels import audits

Kind = Literal["alert", "audit"]
LASTS = timedelta(minutes=10)


def of_others(connection: Connection, actor: str, kind: Kind) -> dict[str, str]:
    """Who has each reserved alert's id, or audited merchant's."""
    query = select(reservations.c.subject, reservations.c.actor).where(
        reservations.c.kind == kind, reservations.c.actor != actor, reservations.c.until > now()
    )
    return {subject: other for subject, other in connection.execute(query)}  # noqa: C416


def reserve(connection: Connection, actor: str, kind: Kind, subject: int | str) -> str | None:
    """It replaces the actor's last one. Returns a colleague who is looking at the same."""
    row = {"actor": actor, "kind": kind, "subject": str(subject), "until": now() + LASTS}
    put(connection, reservations, [row])
    return of_others(connection, actor, kind).get(str(subject))


def next_alert(
    connection: Connection, actor: str, filters: search.Filters, after: int | None = None
) -> int | None:
    """Reserve the first open alert that is nobody else's, of those listed after one."""
    lock(connection, ["next alert"])
    cursor = search.cursor_after(store.get(connection, after), filters.order) if after else None
    wanted = filters.model_copy(update={"status": "open", "cursor": cursor})
    taken = [int(id_) for id_ in of_others(connection, actor, "alert")]
    if alert_id := search.first_free(connection, wanted, actor, taken):
        reserve(connection, actor, "alert", alert_id)
    return alert_id


def next_audit(connection: Connection, actor: str, skip: str | None = None) -> str | None:
    """Reserve a waiting merchant that is nobody else's, and give its decision's id.

    With the id of a decision to `skip`, it is the next one down the list.
    """
    lock(connection, ["next audit"])
    rows = audits.waiting(connection, 1000 if skip else 2, of_others(connection, actor, "audit"))
    ids = [row["id"] for row in rows]
    for row in rows[ids.index(skip) + 1 :] if skip in ids else rows:
        reserve(connection, actor, "audit", row["merchant_id"])
        return str(row["id"])
    return None
