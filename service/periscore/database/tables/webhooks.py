"""The webhook outbox."""

from sqlalchemy import (
    Column,
    Integer,
    Table,
    Text,
)

from periscore.database.tables.columns import Instant, Key, metadata

outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("payload", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Instant, index=True),
    Column("merchant_id", Key, index=True),
)
