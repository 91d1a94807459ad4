"""Labels, and the merchants that await an audit."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from periscore.database.tables.columns import Instant, Key, Serial, metadata

labels = Table(
    "labels",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("merchant_id", Key, nullable=False, index=True),
    Column("as_of", Instant, nullable=False, index=True),
    Column("label", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("received_at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("note", Text),
    Column("decision_id", Key),
    Column("taken_back_at", Instant),
    Column("taken_back_by", Text),
    Column("reinstated_at", Instant),
)

# Each merchant's latest sampled decision. `lot` is its random place in the list.
audit_list = Table(
    "audit_list",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("decision_id", Key, nullable=False),
    Column("received_at", Instant, nullable=False),
    Column("lot", BigInteger, nullable=False),
    Index("ix_audit_list_lot", "source", "lot"),
)
