"""Episodes, holds, rules and the log of changes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    create_rules_and_changes()


def create_rules_and_changes() -> None:
    op.create_table(
        "rules",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("when", sa.JSON, nullable=False),
        sa.Column("then", sa.Text, nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("removed_at", Instant),
    )
    op.create_table(
        "rule_counts",
        sa.Column("rule_id", sa.BigInteger, primary_key=True),
        sa.Column("status", sa.Text, primary_key=True),
        sa.Column("episodes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "changes",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("at", Instant, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("target", sa.Text, index=True),
        sa.Column("detail", sa.Text),
        sa.Index("ix_changes_subject", "subject", "id"),
    )
