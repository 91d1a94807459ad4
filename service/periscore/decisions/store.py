"""SQL for stored decisions. One that has no alert is part of the sample."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, bindparam, select, update

from periscore.clock import from_seconds
from periscore.database import upserts
from periscore.database.engine import upsert
from periscore.database.statements import Statement
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.decisions.record import Record
from periscore.errors import NotFoundError

AMONG = decisions.c.id.in_(bindparam("ids", expanding=True))
STORED = select(decisions).where(AMONG)
UNDER_ALERTS = select(decisions.c.id).where(AMONG, decisions.c.alert_id.is_not(None))
LATEST_VERSIONS = Statement(
    """SELECT id, row_received, row_digest FROM given JOIN daily_scores USING (merchant_id, day)
    WHERE row_digest IS NOT NULL""",
    given="id text, merchant_id text, day date",
)
FIELDS = [name for name in Record.model_fields if name in decisions.c]


class Version(NamedTuple):
    """Of a day's row."""

    received_at: datetime
    short_digest: str


class Placed(NamedTuple):
    """A decision under an alert."""

    record: Record
    alert_id: int
    alert_version: int
    quiet: bool = False


def values(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in FIELDS} | {"money_at_risk": record.money}


def as_record(row: RowMapping) -> Record:
    fields = {name: row[name] for name in FIELDS}
    if any("text" not in reason for reason in row["reasons"] or ()):
        fields["reasons"] = None  # an earlier release's; the explainer puts those into words
    return Record(**fields)


def stored(connection: Connection, ids: Collection[str]) -> dict[str, RowMapping]:
    return {row["id"]: row for row in connection.execute(STORED, {"ids": list(ids)}).mappings()}


def latest_versions(connection: Connection, rows: Sequence[Record]) -> dict[str, Version]:
    """By id, the last that was scored of each day's row, whether it was stored or not."""
    found = LATEST_VERSIONS.run(connection, [(row.id, row.merchant_id, row.day) for row in rows])
    return {id_: Version(from_seconds(received), digest) for id_, received, digest in found}


def flagged_among(connection: Connection, ids: Sequence[str]) -> set[str]:
    """The ids that are stored under an alert, which a corrected row has to replace."""
    return set(connection.scalars(UNDER_ALERTS, {"ids": ids}))


def put(connection: Connection, placed: Sequence[Placed]) -> None:
    """Each takes the place of any decision with its id."""
    rows = [
        {**values(record), "alert_id": alert_id, "alert_version": version, "quiet": quiet}
        for record, alert_id, version, quiet in placed
    ]
    upserts.put(connection, decisions, rows)


def note_repeats(connection: Connection, records: Sequence[Record]) -> None:
    if records:
        statement = update(decisions).where(decisions.c.id == bindparam("repeated"))
        connection.execute(
            statement, [{"repeated": r.id, "repeated_at": r.received_at} for r in records]
        )


def last_received(row: RowMapping) -> datetime:
    received: datetime = max(row["received_at"], row["repeated_at"] or row["received_at"])
    return received


def add_sampled(connection: Connection, records: Sequence[Record]) -> None:
    """A corrected row replaces the sampled one. A decision under an alert stays as it is."""
    latest = {r.id: r for r in sorted(records, key=lambda record: (record.id, record.received_at))}
    if not latest:
        return
    rows = list(map(values, latest.values()))
    statement = upsert(connection, decisions)
    new = statement.excluded
    corrected = new.day.is_not(None) & (new.received_at > decisions.c.received_at)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["id"],
            set_={name: new[name] for name in rows[0]},
            where=corrected & decisions.c.alert_id.is_(None),
        ),
        rows,
    )


def get(connection: Connection, decision_id: str) -> RowMapping:
    if (decision := stored(connection, [decision_id]).get(decision_id)) is None:
        raise NotFoundError(f"There is no stored decision {decision_id}.")
    return decision


def of_alert(connection: Connection, alert_id: int, limit: int) -> Sequence[RowMapping]:
    query = select(decisions).where(decisions.c.alert_id == alert_id)
    latest = query.order_by(decisions.c.received_at.desc(), decisions.c.id).limit(limit)
    return connection.execute(latest).mappings().all()


def latest_of_merchant(connection: Connection, merchant_id: str) -> RowMapping | None:
    query = select(decisions).where(decisions.c.merchant_id == merchant_id)
    return connection.execute(query.order_by(decisions.c.as_of.desc()).limit(1)).mappings().first()


def worst_between(
    connection: Connection, merchant_id: str, since: datetime, until: datetime
) -> RowMapping | None:
    """Of the merchant's stored decisions as of `since` or later, and before `until`."""
    query = select(decisions).where(decisions.c.merchant_id == merchant_id)
    query = query.where(decisions.c.as_of >= since, decisions.c.as_of < until)
    return connection.execute(query.order_by(decisions.c.score.desc()).limit(1)).mappings().first()


def with_verdicts(connection: Connection, since: datetime | None) -> Iterator[Sequence[Any]]:
    """Every stored decision with its alert's status, a few thousand at a time."""
    query = select(decisions, alerts.c.status).outerjoin(alerts).order_by(decisions.c.received_at)
    if since:
        query = query.where(decisions.c.as_of >= since)
    yield from connection.execute(query.execution_options(yield_per=2000)).partitions()


def models_used(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(decisions.c.model).distinct()).all()
