"""Registered models, rollouts and the shadow's scores."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    LargeBinary,
    Table,
    Text,
)

from periscore.database.tables.columns import Instant, Key, Serial, metadata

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
