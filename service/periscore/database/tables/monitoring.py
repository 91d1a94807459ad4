"""What is known of each merchant-day, and its totals."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    LargeBinary,
    Table,
    Text,
    true,
)

from periscore.database.tables.columns import Instant, Key, metadata

# `score`, `flagged` and `fpr` are those of the day's worst decision. The `row_` columns describe
# its daily row. A corrected one replaces that, so the worst of the other decisions is kept too.
daily_scores = Table(
    "daily_scores",
    metadata,
    Column("merchant_id", Key, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("score", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("chance", Double, nullable=False),
    Column("fpr", Double),
    Column("row_received", Double),
    Column("row_digest", Text),
    Column("other_score", Double),
    Column("other_flagged", Boolean),
    Index("ix_daily_scores_day_score", "day", "score", "merchant_id"),
)
Index(
    "ix_daily_scores_flagged",
    *daily_scores.c["merchant_id", "day"],
    postgresql_where=daily_scores.c.flagged,
    sqlite_where=daily_scores.c.flagged == true(),
)

# Kept in step with `daily_scores`. `last_seen` counts the merchants that have no later day, so its
# sum from any day on is the number of different merchants scored since. `last_flagged` does
# the same for flags.
daily_totals = Table(
    "daily_totals",
    metadata,
    Column("day", Date, primary_key=True),
    Column("merchants", BigInteger, nullable=False),
    Column("flagged", BigInteger, nullable=False),
    Column("promised", Double, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
    Column("last_flagged", BigInteger, nullable=False, server_default="0"),
)

# One decision of each merchant-day with a low lot. `bins` has a byte a feature, then the score's.
drift_rows = Table(
    "drift_rows",
    metadata,
    Column("model", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("lot", Double, primary_key=True),
    Column("row_received", Double, nullable=False),
    Column("decision_id", Key, nullable=False),
    Column("bins", LargeBinary, nullable=False),
    Index("ix_drift_rows_lot", "model", "lot", "day"),
)

# Decisions received before `dropped_before` are no longer a fair sample. `kind` is "decisions".
retention = Table(
    "retention",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("dropped_before", Instant, nullable=False),
)
