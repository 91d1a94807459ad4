"""Merchants and their holds."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Table, Text, text

from periscore.database.tables.columns import Instant, Key, Serial, metadata

# `standing`, `alert_id` and `hold_id` are kept in step with alerts, labels and holds, so that the
# check before a payout reads one row. A merchant that has no row is clear.
merchants = Table(
    "merchants",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Text),
    Column("attributes", JSON, nullable=False, server_default="{}"),
    Column("standing", Text, nullable=False, server_default="clear"),
    Column("alert_id", BigInteger),
    Column("hold_id", BigInteger),
    Column("erased_at", Instant),
    Index("ix_merchants_standing", "standing", "id"),
)

# What a search may start with: the id, and the name from each of its words on, all folded.
merchant_terms = Table(
    "merchant_terms",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("term", Key, primary_key=True),
    Index("ix_merchant_terms_term", "term", "merchant_id"),
)

holds = Table(
    "holds",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("merchant_id", Key, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("note", Text),
    Column("alert_id", BigInteger),
    Column("held_at", Instant, nullable=False),
    Column("released_at", Instant),
    Column("released_by", Text),
    Column("release_note", Text),
    Column("seen", JSON(none_as_null=True)),
    Index(
        "ix_holds_in_force",
        "id",
        "held_at",
        postgresql_where=text("released_at IS NULL"),
        sqlite_where=text("released_at IS NULL"),
    ),
)

# One row, or none while no score holds payouts.
hold_rate = Table("hold_rate", metadata, Column("rate", Double, primary_key=True))
