"""The ledger. Its times are microseconds since 1970, as the measures read them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)

from periscore.database.tables.columns import Key, Serial, metadata

# One row. `payer_key` is null once the settings hold the key, and `key_check` tells keys apart.
# `currency` is the one that a model without rates is taken to count in.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("payer_key", Text),
    Column("key_check", BigInteger),
    Column("first_day", BigInteger),
    Column("last_received", BigInteger),
    Column("expired_before", BigInteger),
    Column("currency", Text),
)

# Every UTC day that ever had a transaction, counted from 1970. `ledger.first_day` follows from them.
days = Table("ledger_days", metadata, Column("day", Integer, primary_key=True, autoincrement=False))

# `type` is a place in `features.record.TYPES`. `earlier_time` is from before the last correction.
transactions = Table(
    "transactions",
    metadata,
    Column("time", BigInteger, nullable=False),
    Column("amount", Double),
    Column("payer", BigInteger),
    Column("earlier_time", BigInteger),
    Column("merchant_id", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("type", SmallInteger, primary_key=True),
    Column("timed", Boolean, nullable=False),
    Column("declined", Boolean, nullable=False),
    Column("currency", Text),
    Column("channel", Text),
    Column("country", Text),
    Column("mcc", Text),
    Index("ix_transactions_time", "merchant_id", "time"),
)

# An entry says that a merchant's transactions from `since` on have changed and are not yet scored.
pending = Table(
    "ledger_pending",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("since", BigInteger, nullable=False),
    Column("queued", BigInteger, nullable=False),
    Column("due", BigInteger, nullable=False),
    Column("lane", SmallInteger, nullable=False),
    Column("merchant_id", Key, nullable=False, index=True),
    Index("ix_ledger_pending_due", "lane", "due"),
    sqlite_autoincrement=True,
)

# How far each merchant has been brought. `version` is random, and `first_version` never changes.
progress = Table(
    "ledger_progress",
    metadata,
    Column("version", BigInteger, nullable=False),
    Column("first_version", BigInteger, nullable=False),
    Column("scored_with", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("trimmed", BigInteger, nullable=False),
    Column("merchant_id", Key, primary_key=True),
)

# A summary of a merchant's `covers` transactions up to `cut`. It can always be made again.
checkpoints = Table(
    "ledger_checkpoints",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("cut", BigInteger, primary_key=True),
    Column("covers", BigInteger, nullable=False),
    Column("made_with", BigInteger, nullable=False),
    Column("summary", LargeBinary, nullable=False),
)
