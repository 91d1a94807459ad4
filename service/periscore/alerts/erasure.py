"""Erasing what alerts, labels, holds and webhooks know of a merchant."""

from sqlalchemy import Connection, delete, select

from periscore.alerts import counts
from periscore.alerts.store import of_merchant
from periscore.changes.store import ABOUT_A_MERCHANT
from periscore.clock import now
from periscore.database.tables.alerts import alert_events, alerts, reservations
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import audit_list, labels
from periscore.database.tables.merchants import holds, merchant_terms, merchants
from periscore.database.tables.rules import changes
from periscore.database.tables.webhooks import outbox
from periscore.database.upserts import put
from periscore.merchants.store import erasure_mark, lock_merchants


def erase(connection: Connection, merchant_id: str) -> bool:
    """False if there was nothing to erase.

    Only a digest of the id and the time stay, so that a decision which is still on its way is dropped.
    """
    lock_merchants(connection, [merchant_id])
    own = of_merchant(connection, merchant_id)
    own_ids = select(alerts.c.id).where(alerts.c.merchant_id == merchant_id)
    by_merchant = (decisions, alerts, labels, audit_list, holds, outbox, merchant_terms)
    statements = [
        delete(alert_events).where(alert_events.c.alert_id.in_(own_ids)),
        *(delete(table).where(table.c.merchant_id == merchant_id) for table in by_merchant),
        delete(reservations).filter_by(kind="audit", subject=merchant_id),
        delete(changes).where(
            changes.c.target == merchant_id,
            changes.c.subject.in_(ABOUT_A_MERCHANT),
        ),
    ]
    erased = sum(connection.execute(statement).rowcount for statement in statements)
    connection.execute(delete(merchants).where(merchants.c.id == merchant_id))
    put(connection, merchants, [{"id": erasure_mark(merchant_id), "erased_at": now()}])
    counts.update(connection, [], own)
    return erased > 0
