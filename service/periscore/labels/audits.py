"""The audit list: merchants that opened no alert, each with one sampled decision."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from itertools import chain, zip_longest
from typing import Any, Literal

from sqlalchemy import Connection, RowMapping, Select, bindparam, delete, exists, func, or_, select

from periscore.clock import now
from periscore.database.engine import upsert
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import audit_list, labels
from periscore.database.tables.merchants import merchants
from periscore.decisions.record import Record
from periscore.decisions.store import add_sampled

Source = Literal["sample", "shadow"]

# A sampled decision waits this long, and a merchant is audited at most this often.
PERIOD = timedelta(days=30)
MOST_COUNTED = 10_000


def lot(merchant_id: str, received_at: datetime) -> int:
    """One a month, so that a merchant that is sampled daily gets no more chances at the top."""
    digest = blake2b(f"{received_at:%Y-%m}:{merchant_id}".encode(), digest_size=7).digest()
    return int.from_bytes(digest)


def add(connection: Connection, records: Sequence[Record], source: Source = "sample") -> None:
    """Store sampled decisions, and put their merchants on the list."""
    add_sampled(connection, records)
    offer(connection, records, source)


def drop(connection: Connection, corrected: Mapping[str, datetime]) -> None:
    """Forget sampled decisions, by id, that a row received at the given time has replaced."""
    if corrected:
        answered = exists().where(
            labels.c.merchant_id == decisions.c.merchant_id, labels.c.decision_id == decisions.c.id
        )
        statement = delete(decisions).where(
            decisions.c.id == bindparam("key"),
            decisions.c.received_at < bindparam("at"),
            decisions.c.alert_id.is_(None),
            ~answered,
        )
        connection.execute(statement, [{"key": k, "at": at} for k, at in sorted(corrected.items())])


def offer(connection: Connection, records: Sequence[Record], source: Source = "sample") -> None:
    """Put the merchants of stored decisions on the list."""
    latest = {
        r.merchant_id: r for r in sorted(records, key=lambda r: (r.merchant_id, r.received_at))
    }
    if not latest:
        return
    rows = [
        {
            "merchant_id": merchant_id,
            "source": source,
            "decision_id": record.id,
            "received_at": record.received_at,
            "lot": lot(merchant_id, record.received_at),
        }
        for merchant_id, record in latest.items()
    ]
    statement = upsert(connection, audit_list)
    new = statement.excluded
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["merchant_id", "source"],
            set_={name: new[name] for name in ("decision_id", "received_at", "lot")},
            where=new.received_at > audit_list.c.received_at,
        ),
        rows,
    )


def eligible(at: datetime) -> Select[Any]:
    """Entries of merchants that nobody is reviewing or has judged or audited lately, and no known fraud."""
    since, merchant_id = at - PERIOD, audit_list.c.merchant_id
    audited = exists().where(
        labels.c.merchant_id == merchant_id,
        labels.c.source != "late",
        labels.c.taken_back_at.is_(None),
        labels.c.received_at >= since,
    )
    alerted = exists().where(
        alerts.c.merchant_id == merchant_id,
        alerts.c.status != "withdrawn",
        or_(alerts.c.closed_at >= since, alerts.c.last_as_of >= since),
    )
    suspect = exists().where(merchants.c.id == merchant_id, merchants.c.standing != "clear")
    shown = decisions.c["id", "merchant_id", "as_of", "score", "p_value", "chance"]
    query: Select[Any] = (
        select(*shown, audit_list.c.source)
        .join_from(audit_list, decisions, decisions.c.id == audit_list.c.decision_id)
        .where(audit_list.c.received_at >= since, ~audited, ~alerted, ~suspect)
    )
    return query


def waiting(
    connection: Connection, limit: int, without: Collection[str] = (), at: datetime | None = None
) -> list[RowMapping]:
    """In random order, so that whoever works from the top audits a random share of the sample.

    The shadow's own flags take every other place. `without` are merchants to leave out.
    """
    query = eligible(at or now()).where(audit_list.c.merchant_id.not_in(without))
    query = query.order_by(audit_list.c.lot).limit(limit)
    lists = [
        connection.execute(query.where(audit_list.c.source == source)).mappings().all()
        for source in ("sample", "shadow")
    ]
    first: dict[str, RowMapping] = {}
    for row in filter(None, chain.from_iterable(zip_longest(*lists))):
        first.setdefault(row["merchant_id"], row)
    return list(first.values())[:limit]


def count_waiting(connection: Connection) -> int:
    """Up to `MOST_COUNTED`."""
    entries = eligible(now()).limit(MOST_COUNTED).subquery()
    return connection.scalars(select(func.count(entries.c.merchant_id.distinct()))).one()


def source_of(connection: Connection, decision: RowMapping) -> Literal["audit", "shadow"]:
    """The source of the label that answers for a decision."""
    query = select(audit_list.c.source).where(audit_list.c.merchant_id == decision["merchant_id"])
    return "shadow" if set(connection.scalars(query)) == {"shadow"} else "audit"
