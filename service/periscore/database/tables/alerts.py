"""Alerts, their history and their counts."""

from sqlalchemy import (
    BigInteger,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    func,
    text,
)

from periscore.database.tables.columns import Instant, Key, Serial, metadata

alerts = Table(
    "alerts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("merchant_id", Key, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("p_value", Double, nullable=False),
    Column("hits", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("decision_id", Key, nullable=False),
    Column("opened_at", Instant, nullable=False, index=True),
    Column("first_as_of", Instant, nullable=False),
    Column("last_as_of", Instant, nullable=False),
    Column("assignee", Text),
    Column("closed_at", Instant),
    Column("closed_by", Text),
    Column("quiet_until", Instant),
    Column("version", Integer, nullable=False),
    Index("ix_alerts_score", "score", "id"),
    Index("ix_alerts_status_score", "status", "score", "id", "opened_at"),
    Index("ix_alerts_status_opened_at", "status", "opened_at"),
    Index("ix_alerts_assignee_score", "assignee", "status", "score", "id"),
    Index(
        "ix_alerts_one_open",
        "merchant_id",
        unique=True,
        postgresql_where=text("status = 'open'"),
        sqlite_where=text("status = 'open'"),
    ),
)
Index("ix_alerts_merchant_search", func.lower(alerts.c.merchant_id))

# Append-only.
alert_events = Table(
    "alert_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("alert_id", Serial, ForeignKey("alerts.id"), nullable=False, index=True),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("value", Text),
    Column("note", Text),
)

# Kept in step with `alerts`, so that no page or scrape counts a million rows.
alert_counts = Table(
    "alert_counts",
    metadata,
    Column("day", Date, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("alerts", BigInteger, nullable=False),
    Column("seconds_open", Double, nullable=False),
)
