"""Labels and audits."""

from sqlalchemy import (
    Column,
    Table,
    Text,
)

from periscore.database.tables.columns import Instant, Key, metadata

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
