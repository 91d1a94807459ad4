"""Erasing a merchant from the whole database."""

from sqlalchemy import Connection

from periscore.alerts import erasure as alerts
from periscore.changes import store as changes
from periscore.monitoring import erasure as monitoring
from periscore.transactions import progress, store


def erase(connection: Connection, merchant_id: str, actor: str) -> None:
    """Only the record that it was done still names the merchant."""
    progress.hold(connection, [merchant_id])
    count = store.erase(connection, merchant_id)
    # These take locks that other merchants share, so they come after the long part.
    monitoring.erase(connection, merchant_id)
    alerts.erase(connection, merchant_id)
    changes.add(connection, actor, "merchant", "erased", merchant_id, f"Transactions: {count:,}.")
