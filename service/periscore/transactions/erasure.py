"""Erasing a merchant from the whole database."""

from sqlalchemy import Connection

from periscore.alerts import erasure as alerts
from periscore.changes import store as changes
from periscore.database.engine import Database
from periscore.merchants.store import erasure_mark
from periscore.monitoring import erasure as monitoring
from periscore.transactions import progress, store


def erase(connection: Connection, merchant_id: str, actor: str) -> None:
    """The record that it was done has only a digest of the id."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
    progress.hold(connection, [merchant_id])
    count = store.erase(connection, merchant_id)
    # These take locks that other merchants share, so they come after the long part.
    monitoring.erase(connection, merchant_id)
    alerts.erase(connection, merchant_id)
    mark = erasure_mark(merchant_id)
    changes.add(connection, actor, "merchant", "erased", mark, f"Transactions: {count:,}.")


def empty_the_log(database: Database) -> None:
    """SQLite's write-ahead log still holds the pages as they were before an erasure."""
    with database.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
