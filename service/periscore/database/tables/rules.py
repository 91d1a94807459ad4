"""Rules, and the log of changes."""

from sqlalchemy import JSON, BigInteger, Column, Index, Table, Text

from periscore.database.tables.columns import Instant, Serial, metadata

# A rule is never edited or deleted, so its figures are always those of the conditions shown.
rules = Table(
    "rules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False),
    Column("when", JSON, nullable=False),
    Column("then", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("removed_at", Instant),
)

# Kept in step with `alerts`.
rule_counts = Table(
    "rule_counts",
    metadata,
    Column("rule_id", BigInteger, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("episodes", BigInteger, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("target", Text, index=True),
    Column("detail", Text),
    Index("ix_changes_subject", "subject", "id"),
)
