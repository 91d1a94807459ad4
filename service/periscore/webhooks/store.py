"""SQL for the outbox. A message is added in the transaction whose change it announces."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from periscore.clock import now
from periscore.database.tables.webhooks import outbox

# A sender that dies mid-delivery leaves its messages to the others after this long.
LEASE = timedelta(seconds=60)


class Message(NamedTuple):
    kind: str
    at: datetime
    merchant_id: str
    data: object


def add(connection: Connection, messages: Sequence[Message]) -> None:
    rows = [
        {
            "id": "msg_" + secrets.token_hex(16),
            "payload": orjson.dumps({"type": kind, "timestamp": at, "data": data}).decode(),
            "attempts": 0,
            "due_at": now(),
            "merchant_id": merchant_id,
        }
        for kind, at, merchant_id, data in messages
    ]
    if rows:
        connection.execute(insert(outbox), rows)


def lease(connection: Connection, limit: int) -> Sequence[Any]:
    due = select(outbox.c.id).where(outbox.c.due_at <= now()).order_by(outbox.c.due_at).limit(limit)
    ids = connection.scalars(due.with_for_update(skip_locked=True)).all()
    if not ids:
        return []
    leased = update(outbox).where(outbox.c.id.in_(ids)).returning(outbox)
    return connection.execute(
        leased.values(due_at=now() + LEASE, attempts=outbox.c.attempts + 1)
    ).all()


def settle(
    connection: Connection, sent: Sequence[str], retries: dict[str, datetime | None]
) -> None:
    """Forget what was sent. A message whose retry has no time is kept, but given up."""
    connection.execute(delete(outbox).where(outbox.c.id.in_(sent)))
    for id_, due_at in retries.items():
        connection.execute(update(outbox).where(outbox.c.id == id_), {"due_at": due_at})


def sizes(connection: Connection) -> dict[str, int]:
    total, waiting = connection.execute(select(func.count(), func.count(outbox.c.due_at))).one()
    return {"waiting": waiting, "failed": total - waiting}
