"""Flagged decisions that wait on local disk for the database.

The spool is a SQLite file, so it survives a kill at any point and workers can share it.
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from periscore.database.engine import Database, DatabaseUnavailableError, sqlite_url
from periscore.decisions.record import Record

log = logging.getLogger(__name__)

FILE = "spool.db"
BATCH = 200

Receive = Callable[[Connection, Sequence[Record]], None]

entries = Table(
    "entries",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("record", Text, nullable=False),
    Column("rejected", Boolean, nullable=False, default=False, index=True),
    # Two workers may drain at once; a reused id would let one delete a record that it never read.
    sqlite_autoincrement=True,
)


def append(connection: Connection, records: Sequence[Record]) -> None:
    connection.execute(insert(entries), [{"record": r.model_dump_json()} for r in records])


def sizes(connection: Connection) -> dict[str, int]:
    query = select(entries.c.rejected, func.count()).group_by(entries.c.rejected)
    counts = {rejected: count for rejected, count in connection.execute(query)}  # noqa: C416
    return {"waiting": counts.get(False, 0), "rejected": counts.get(True, 0)}


def deliver(batch: dict[int, str], database: Database, receive: Receive) -> set[int]:
    """Returns the entries that were rejected. If any is, the rest go one by one."""
    try:
        with database.transaction() as connection:
            receive(connection, [Record.model_validate_json(text) for text in batch.values()])
    except DatabaseUnavailableError:
        raise
    except Exception:
        if len(batch) > 1:
            return {i for id_ in batch for i in deliver({id_: batch[id_]}, database, receive)}
        log.exception("A spooled decision was rejected", extra={"entry": min(batch)})
        return set(batch)
    return set()


class Spool(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(sqlite_url(path))
        with self.transaction() as connection:
            entries.create(connection, checkfirst=True)

    def drain_batch(self, database: Database, receive: Receive) -> int:
        """Deliver the oldest entries, then forget them. Returns how many were dealt with.

        An entry that cannot be read or stored is marked as rejected and kept.
        """
        with self.transaction(write=False) as connection:
            query = select(entries).where(~entries.c.rejected).order_by(entries.c.id).limit(BATCH)
            batch = {row.id: row.record for row in connection.execute(query)}
        if batch:
            rejected = deliver(batch, database, receive)
            with self.transaction() as connection:
                connection.execute(delete(entries).where(entries.c.id.in_(batch.keys() - rejected)))
                connection.execute(
                    update(entries).where(entries.c.id.in_(rejected)), {"rejected": True}
                )
        return len(batch)

    def retry_rejected(self) -> None:
        with self.transaction() as connection:
            connection.execute(update(entries), {"rejected": False})
