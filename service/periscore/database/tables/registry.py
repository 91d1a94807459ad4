"""Registered models, rollouts and the shadow's scores."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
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
    Column("name", Text),
)

# Append-only. The last row is in force.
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
    Column("alert_rate", Double),
)

# A trial is the id of a rollout, so it has one pair of models and of rates. A row stands for
# `weight` merchant-days.
shadow_days = Table(
    "shadow_days",
    metadata,
    Column("trial", Serial, primary_key=True),
    Column("merchant_id", Key, primary_key=True, index=True),
    Column("day", Date, primary_key=True),
    Column("live_flagged", Boolean, nullable=False),
    Column("shadow_flagged", Boolean, nullable=False),
    Column("weight", Double, nullable=False),
    Column("received_at", Instant, nullable=False, index=True),
)
