"""SQL for an alert's hits: the decisions under it that asked for an analyst."""

from collections.abc import Iterator

from sqlalchemy import Connection, Select, Text, cast, or_, select, update

from periscore.database.tables.decisions import decisions
from periscore.decisions.record import Record
from periscore.decisions.store import as_record

# An alert's page shows this many of the latest, and the worst.
SHOWN = 100
HITS = select(decisions).where(
    ~decisions.c.quiet, or_(decisions.c.flagged, cast(decisions.c.rules, Text) != "[]")
)


def read(connection: Connection, query: Select) -> Iterator[Record]:  # type: ignore[type-arg]
    return map(as_record, connection.execute(query).mappings())


def after(connection: Connection, alert_id: int, version: int = -1) -> Iterator[Record]:
    """Those that joined after a version of the alert, or all, in the order of their receipt."""
    query = HITS.where(decisions.c.alert_id == alert_id, decisions.c.alert_version > version)
    return read(connection, query.order_by(decisions.c.received_at, decisions.c.id))


def shown_at(connection: Connection, alert_id: int, version: int) -> list[Record]:
    """Those that the alert showed at a version."""
    query = HITS.where(decisions.c.alert_id == alert_id, decisions.c.alert_version <= version)
    latest = list(read(connection, query.order_by(decisions.c.received_at.desc()).limit(SHOWN)))
    if len(latest) == SHOWN:
        latest += read(connection, query.order_by(decisions.c.score.desc()).limit(1))
    return latest


def end_quiet(connection: Connection, alert_id: int, version: int) -> bool:
    """Make hits of the decisions that the alert kept quiet. False if there were none."""
    statement = update(decisions).where(decisions.c.alert_id == alert_id, decisions.c.quiet)
    return connection.execute(statement, {"quiet": False, "alert_version": version}).rowcount > 0
