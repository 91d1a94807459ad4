"""Alerts, their history and their counts."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)

from periscore.database.tables.columns import Instant, Key, Serial, metadata

LOWEST = -1e300


class OptionalNumber(TypeDecorator[float]):
    """None is stored as the lowest number: NULL has no place in an order that pages follow."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> float:
        return LOWEST if value is None else value

    def process_result_value(self, value: Any, dialect: Dialect) -> float | None:
        return None if value == LOWEST else value


class OptionalText(TypeDecorator[str]):
    """None is stored as the empty text, which can be part of a key."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str:
        return value or ""

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return value or None


OptionalKey = OptionalText().with_variant(OptionalText(collation="C"), "postgresql")

alerts = Table(
    "alerts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("merchant_id", Key, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("score", OptionalNumber, nullable=False),
    Column("p_value", OptionalNumber, nullable=False),
    Column("hits", Integer, nullable=False),
    Column("model", OptionalText, nullable=False),
    Column("decision_id", OptionalKey, nullable=False),
    Column("opened_at", Instant, nullable=False, index=True),
    Column("first_as_of", Instant, nullable=False),
    Column("last_as_of", Instant, nullable=False),
    Column("assignee", Text),
    Column("closed_at", Instant),
    Column("closed_by", Text),
    Column("quiet_until", Instant),
    Column("version", Integer, nullable=False),
    Column("source", Text, nullable=False, server_default="model"),
    Column("money_at_risk", OptionalNumber, nullable=False, server_default=str(LOWEST)),
    Column("reason", Text),
    Column("reasons", JSON, nullable=False, server_default="[]"),
    Column("rules", JSON, nullable=False, server_default="[]"),
    Column("repeat_of", BigInteger),
    Column("judged_at", Instant),
    Column("label_id", BigInteger),
    Column("reinstated_at", Instant),
    Column("seen", JSON(none_as_null=True)),
    Index("ix_alerts_score", "score", "id"),
    Index("ix_alerts_money", "money_at_risk", "id"),
    Index("ix_alerts_status_score", "status", "score", "id", "opened_at"),
    Index("ix_alerts_status_money", "status", "money_at_risk", "id", "opened_at"),
    Index("ix_alerts_status_opened_at", "status", "opened_at"),
    Index("ix_alerts_assignee_score", "assignee", "status", "score", "id"),
    Index("ix_alerts_source", "source", "status"),
    Index(
        "ix_alerts_one_open",
        "merchant_id",
        unique=True,
        postgresql_where=text("status = 'open'"),
        sqlite_where=text("status = 'open'"),
    ),
)

# Append-only, but for `undone`.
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
    Column("version", Integer, nullable=False, server_default="0"),
    Column("seen_version", Integer),
    Column("label_id", BigInteger),
    Column("undone", Boolean, nullable=False, server_default=false()),
)

# Kept in step with `alerts`, so that no page or scrape counts a million rows. `episodes` leaves out
# repeats, and `seconds_open` is the time to a verdict of the `judged`.
alert_counts = Table(
    "alert_counts",
    metadata,
    Column("day", Date, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("alerts", BigInteger, nullable=False),
    Column("episodes", BigInteger, nullable=False),
    Column("judged", BigInteger, nullable=False),
    Column("seconds_open", Double, nullable=False),
)

# The alert and the audit that each analyst is looking at.
reservations = Table(
    "reservations",
    metadata,
    Column("actor", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("until", Instant, nullable=False),
)
