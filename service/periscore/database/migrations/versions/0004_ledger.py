"""The ledger of transactions."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    ledger = op.create_table(
        "ledger",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("payer_key", sa.Text()),
        sa.Column("key_check", sa.BigInteger()),
        sa.Column("first_time", sa.BigInteger()),
        sa.Column("last_received", sa.BigInteger()),
        sa.Column("expired_before", sa.BigInteger()),
        sa.Column("currency", sa.Text()),
    )
    op.bulk_insert(ledger, [{"id": 1, "payer_key": secrets.token_urlsafe(32)}])
    op.create_table(
        "transactions",
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("amount", sa.Double()),
        sa.Column("payer", sa.BigInteger()),
        sa.Column("earlier_time", sa.BigInteger()),
        sa.Column("merchant_id", Key, primary_key=True),
        sa.Column("id", Key, primary_key=True),
        sa.Column("type", sa.SmallInteger(), primary_key=True),
        sa.Column("timed", sa.Boolean(), nullable=False),
        sa.Column("declined", sa.Boolean(), nullable=False),
        sa.Column("currency", sa.Text()),
        sa.Column("channel", sa.Text()),
        sa.Column("country", sa.Text()),
        sa.Column("mcc", sa.Text()),
    )
    op.create_index("ix_transactions_time", "transactions", ["merchant_id", "time"])
    op.create_table(
        "ledger_pending",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("lane", sa.SmallInteger(), nullable=False),
        sa.Column("merchant_id", Key, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_ledger_pending_merchant_id", "ledger_pending", ["merchant_id"])
    op.create_index("ix_ledger_pending_due", "ledger_pending", ["lane", "due"])
    op.create_table(
        "ledger_progress",
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("first_version", sa.BigInteger(), nullable=False),
        sa.Column("scored_with", sa.BigInteger(), nullable=False),
        sa.Column("last_time", sa.BigInteger(), nullable=False),
        sa.Column("trimmed", sa.BigInteger(), nullable=False),
        sa.Column("merchant_id", Key, primary_key=True),
    )
    op.create_table(
        "ledger_checkpoints",
        sa.Column("merchant_id", Key, primary_key=True),
        sa.Column("cut", sa.BigInteger(), primary_key=True),
        sa.Column("covers", sa.BigInteger(), nullable=False),
        sa.Column("made_with", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.LargeBinary(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing a summary takes longer than scoring from it.
        op.execute("ALTER TABLE ledger_checkpoints ALTER summary SET STORAGE EXTERNAL")
