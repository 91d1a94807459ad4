"""Figures by merchant and day, and the rate in force."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
