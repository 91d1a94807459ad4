"""SQL for stored decisions."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, delete, insert, select

from periscore.database.engine import upsert
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.decisions.record import Record
from periscore.errors import NotFoundError

STORED = select(decisions.c.id, decisions.c.flagged).where(
    decisions.c.id.in_(bindparam("ids", expanding=True))
)
INSERT = insert(decisions)


def unstored(connection: Connection, flagged: Sequence[Record]) -> list[Record]:
    """The records that are not stored yet, once each. They displace an unflagged earlier try."""
    first = {record.id: record for record in reversed(flagged)}
    stored = {id_: was for id_, was in connection.execute(STORED, {"ids": list(first)})}  # noqa: C416
    if sampled := [id_ for id_, was_flagged in stored.items() if not was_flagged]:
        connection.execute(delete(decisions).where(decisions.c.id.in_(sampled)))
    return [record for record in reversed(first.values()) if not stored.get(record.id)]


def values(record: Record) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name in decisions.c}


def flagged_among(connection: Connection, ids: Sequence[str]) -> set[str]:
    """The ids that a corrected row has to replace."""
    return {id_ for id_, flagged in connection.execute(STORED, {"ids": ids}) if flagged}


def add_flagged(connection: Connection, records: Sequence[tuple[Record, int]]) -> None:
    connection.execute(INSERT, [{**values(record), "alert_id": id_} for record, id_ in records])


def add_sampled(connection: Connection, records: Sequence[Record]) -> None:
    if records:
        rows = [values(record) for record in sorted(records, key=lambda record: record.id)]
        connection.execute(upsert(connection, decisions).on_conflict_do_nothing(), rows)


def get(connection: Connection, decision_id: str) -> RowMapping:
    query = select(decisions).where(decisions.c.id == decision_id)
    if (decision := connection.execute(query).mappings().first()) is None:
        raise NotFoundError(f"There is no stored decision {decision_id}.")
    return decision


def of_alert(connection: Connection, alert_id: int, limit: int) -> Sequence[RowMapping]:
    query = select(decisions).where(decisions.c.alert_id == alert_id)
    latest = query.order_by(decisions.c.received_at.desc(), decisions.c.id).limit(limit)
    return connection.execute(latest).mappings().all()


def with_verdicts(connection: Connection, since: datetime | None) -> Iterator[Sequence[Any]]:
    """Every stored decision with its alert's status, a few thousand at a time."""
    query = select(decisions, alerts.c.status).outerjoin(alerts).order_by(decisions.c.received_at)
    if since:
        query = query.where(decisions.c.as_of >= since)
    yield from connection.execute(query.execution_options(yield_per=2000)).partitions()


def models_used(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(decisions.c.model).distinct()).all()
