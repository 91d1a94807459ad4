"""The schema. A change here needs a migration, and a test checks that the two agree."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    func,
    text,
)


class Instant(TypeDecorator[datetime]):
    """An aware time in UTC, also on SQLite, which keeps no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


Serial = BigInteger().with_variant(Integer(), "sqlite")
# Byte order is quicker to compare, and lets a range find a prefix.
Key = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("revoked_at", Instant),
)
users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False, index=True),
    Column("csrf_token", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
)
login_attempts = Table(
    "login_attempts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("user_name", Text, nullable=False, index=True),
    Column("address", Text, nullable=False, index=True),
    Column("at", Instant, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("manifest", LargeBinary, nullable=False),
    Column("graph", LargeBinary, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("added_at", Instant, nullable=False),
)
# Append-only. The last row is in force, and the rest are the record of who changed what.
rollouts = Table(
    "rollouts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("live", Text, ForeignKey("models.id")),
    Column("shadow", Text, ForeignKey("models.id")),
    Column("fpr", Double),
    Column("earlier", JSON, nullable=False),
)
shadow_counts = Table(
    "shadow_counts",
    metadata,
    Column("shadow", Text, primary_key=True),
    Column("live", Text, primary_key=True),
    Column("scored", BigInteger, nullable=False),
    Column("total", Double, nullable=False),
    Column("both", Double, nullable=False),
    Column("only_live", Double, nullable=False),
    Column("only_shadow", Double, nullable=False),
)
shadow_scores = Table(
    "shadow_scores",
    metadata,
    Column("shadow", Text, primary_key=True),
    Column("decision_id", Key, primary_key=True),
    Column("flagged", Boolean, nullable=False),
    Column("at", Instant, nullable=False, index=True),
)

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
decisions = Table(
    "decisions",
    metadata,
    Column("id", Key, primary_key=True),
    Column("merchant_id", Key, nullable=False, index=True),
    Column("alert_id", Serial, ForeignKey("alerts.id"), index=True),
    Column("received_at", Instant, nullable=False, index=True),
    Column("as_of", Instant, nullable=False),
    Column("model", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("p_value", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("chance", Double, nullable=False),
    Column("degraded", JSON, nullable=False),
    Column("cached", JSON, nullable=False),
    Column("features", JSON, nullable=False),
    Column("reasons", JSON(none_as_null=True)),
)
# The audit sample is a sliver of this table.
Index(
    "ix_decisions_sampled",
    *decisions.c["id", "received_at", "as_of", "merchant_id"],
    postgresql_where=~decisions.c.flagged,
    sqlite_where=~decisions.c.flagged,
)
daily_scores = Table(
    "daily_scores",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("day", Date, primary_key=True, index=True),
    Column("score", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("chance", Double, nullable=False),
)
labels = Table(
    "labels",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("as_of", Instant, primary_key=True, index=True),
    Column("label", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("received_at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
)
traffic = Table(
    "traffic",
    metadata,
    Column("day", Date, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("writer", Text, primary_key=True),
    Column("scored", BigInteger, nullable=False),
    Column("flagged", BigInteger, nullable=False),
    Column("unassessed", BigInteger, nullable=False),
    Column("promised", Double, nullable=False),
    Column("bins", LargeBinary, nullable=False),
)
outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("payload", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Instant, index=True),
)
