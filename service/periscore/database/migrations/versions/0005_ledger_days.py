"""The days that have transactions, from which the ledger's first day follows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "ledger_days", sa.Column("day", sa.Integer(), primary_key=True, autoincrement=False)
    )
    op.execute("INSERT INTO ledger_days SELECT DISTINCT time / 86400000000 FROM transactions")
    op.execute("ALTER TABLE ledger RENAME COLUMN first_time TO first_day")
    op.execute("UPDATE ledger SET first_day = first_day / 86400000000")
