"""SQL for labels, and for the queue of sampled decisions that await an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, RowMapping, exists, select

from periscore.database.engine import upsert
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import labels

# A daily row is dated at its day's end, so what happened in the morning precedes it.
SAME_DAY = timedelta(days=1)


@dataclass
class Label:
    merchant_id: str
    label: Literal["fraud", "legitimate"]
    as_of: datetime
    source: Literal["late", "audit"]
    actor: str
    received_at: datetime

    def covers(self, first: datetime, last: datetime, window: timedelta) -> bool:
        """Whether the label speaks of a merchant's behaviour between two times.

        Fraud taints the window on both sides of it. A clean bill says nothing of what came later.
        """
        earlier = window if self.label == "fraud" else SAME_DAY
        return first - earlier <= self.as_of <= last + window


SELECT = select(*(labels.c[field.name] for field in fields(Label)))


def add(connection: Connection, label: Label) -> bool:
    """False if the same label is already stored."""
    statement = upsert(connection, labels).on_conflict_do_nothing().returning(labels.c.label)
    return connection.execute(statement, vars(label)).first() is not None


def find(connection: Connection, merchant_id: str | None = None) -> list[Label]:
    query = SELECT.where(labels.c.merchant_id == merchant_id) if merchant_id else SELECT
    return [Label(*row) for row in connection.execute(query.order_by(labels.c.received_at))]


def audit_queue(connection: Connection, since: datetime, limit: int) -> Sequence[RowMapping]:
    """Sampled decisions of merchants that nobody has audited lately, one for each.

    Ids are random, so an analyst who works from the top audits a random share of the sample.
    """
    audited = exists().where(
        labels.c.merchant_id == decisions.c.merchant_id,
        labels.c.source == "audit",
        labels.c.received_at >= since,
    )
    query = (
        select(*decisions.c["id", "merchant_id", "as_of", "score", "p_value", "chance"])
        .where(~decisions.c.flagged, decisions.c.received_at >= since, ~audited)
        .order_by(decisions.c.id)
    )
    rows = connection.execute(query.limit(limit * 4)).mappings().all()
    first = {row["merchant_id"]: row for row in reversed(rows)}
    return sorted(first.values(), key=lambda row: row["id"])[:limit]
