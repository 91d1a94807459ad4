"""Stored decisions."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    false,
)

from periscore.database.tables.columns import Instant, Key, Serial, metadata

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
    Column("fpr", Double),
    Column("day", Date),
    Column("money_at_risk", Double),
    Column("rules", JSON, nullable=False, server_default="[]"),
    # The version that its alert had once it had joined, which tells who has seen it.
    Column("alert_version", Integer, nullable=False, server_default="0"),
    # Stored under a cleared alert without anyone being asked.
    Column("quiet", Boolean, nullable=False, server_default=false()),
    # When the same row last came again, so that no version from before then replaces it.
    Column("repeated_at", Instant),
)

# The audit sample is a sliver of this table.
Index(
    "ix_decisions_sampled",
    *decisions.c["id", "received_at", "as_of", "merchant_id"],
    postgresql_where=~decisions.c.flagged,
    sqlite_where=~decisions.c.flagged,
)
