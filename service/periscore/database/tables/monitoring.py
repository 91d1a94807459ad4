"""Daily scores and traffic."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    LargeBinary,
    Table,
    Text,
)

from periscore.database.tables.columns import Key, metadata

daily_scores = Table(
    "daily_scores",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("day", Date, primary_key=True, index=True),
    Column("score", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("chance", Double, nullable=False),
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
