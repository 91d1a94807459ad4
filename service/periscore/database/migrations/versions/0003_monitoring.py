"""Figures by merchant and day, models' names, and the rate in force."""

import json
from collections import defaultdict
from datetime import date
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

BINS, SAMPLE_SIZE, UNNAMED_SHADOW_ROWS = 11, 5000, 500
ROLLOUT_CHANGES = """
INSERT INTO changes (at, actor, subject, action, target, detail)
SELECT at, actor, CASE action WHEN 'threshold' THEN 'threshold' ELSE 'model' END,
       CASE WHEN action = 'promote' THEN 'promoted' WHEN action = 'rollback' THEN 'rolled back'
            WHEN action = 'threshold' THEN 'changed' WHEN shadow IS NULL THEN 'stopped'
            ELSE 'shadowed' END,
       CASE action WHEN 'shadow' THEN shadow ELSE live END,
       'Live: ' || coalesce(live, 'none') || '. Shadow: ' || coalesce(shadow, 'none')
           || '. False-positive rate: ' || coalesce(CAST(fpr AS text), 'the model''s own') || '.'
FROM rollouts ORDER BY id
"""
DAILY_TOTALS = """
INSERT INTO daily_totals (day, merchants, flagged, promised, last_seen, last_flagged)
SELECT day, count(*), count(*) FILTER (WHERE flagged),
       count(*) * coalesce(
           (SELECT sum(promised) / nullif(sum(scored - unassessed), 0) FROM traffic
            WHERE traffic.day = scores.day),
           (SELECT sum(promised) / nullif(sum(scored - unassessed), 0) FROM traffic), 0),
       count(*) FILTER (WHERE day = last_seen), count(*) FILTER (WHERE day = last_flagged)
FROM (SELECT day, flagged, max(day) OVER own AS last_seen,
             max(day) FILTER (WHERE flagged) OVER own AS last_flagged
      FROM daily_scores WINDOW own AS (PARTITION BY merchant_id)) AS scores
GROUP BY day
"""
SHADOWED_FLAGS = """
INSERT INTO shadow_days (trial, merchant_id, day, live_flagged, shadow_flagged, weight, received_at)
SELECT :trial, merchant_id, {day}, true, max(CAST(shadow_scores.flagged AS integer)) = 1, 1,
       min(received_at)
FROM shadow_scores JOIN decisions ON decisions.id = decision_id
WHERE shadow = :shadow AND model = :live
GROUP BY merchant_id, {day}
"""


def upgrade() -> None:
    op.add_column("models", sa.Column("name", sa.Text))
    op.add_column("rollouts", sa.Column("alert_rate", sa.Double))
    op.execute(ROLLOUT_CHANGES)
    widen_daily_scores()
    create_totals()
    create_drift_rows()
    create_shadow_days()
    for table in ("traffic", "shadow_counts", "shadow_scores"):
        op.drop_table(table)


def widen_daily_scores() -> None:
    for name in ("fpr", "row_received", "other_score"):
        op.add_column("daily_scores", sa.Column(name, sa.Double))
    op.add_column("daily_scores", sa.Column("row_digest", sa.Text))
    op.add_column("daily_scores", sa.Column("other_flagged", sa.Boolean))
    op.drop_index("ix_daily_scores_day", "daily_scores")
    op.create_index("ix_daily_scores_day_score", "daily_scores", ["day", "score", "merchant_id"])
    op.create_index(
        "ix_daily_scores_flagged",
        "daily_scores",
        ["merchant_id", "day"],
        postgresql_where=sa.text("flagged"),
        sqlite_where=sa.text("flagged = 1"),
    )


def create_totals() -> None:
    op.create_table(
        "daily_totals",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("merchants", sa.BigInteger, nullable=False),
        sa.Column("flagged", sa.BigInteger, nullable=False),
        sa.Column("promised", sa.Double, nullable=False),
        sa.Column("last_seen", sa.BigInteger, nullable=False),
        sa.Column("last_flagged", sa.BigInteger, nullable=False, server_default="0"),
    )
    op.execute(DAILY_TOTALS)
    op.create_table(
        "retention",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("dropped_before", Instant, nullable=False),
    )


def create_drift_rows() -> None:
    """`traffic` has counts by bin. Drift reads each column alone, so any rows with them will do."""
    table = op.create_table(
        "drift_rows",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("lot", sa.Double, primary_key=True),
        sa.Column("row_received", sa.Double, nullable=False),
        sa.Column("decision_id", Key, nullable=False),
        sa.Column("bins", sa.LargeBinary, nullable=False),
        sa.Index("ix_drift_rows_lot", "model", "lot", "day"),
    )
    counts: dict[tuple[str, date], Any] = defaultdict(int)
    tallies = sa.text("SELECT model, day, bins FROM traffic").columns(day=sa.Date)
    for model, day, packed in op.get_bind().execute(tallies):
        counts[model, day] += np.frombuffer(packed, "<i8").reshape(-1, BINS)
    generator = np.random.default_rng(0)
    for (model, day), columns in counts.items():
        scored = int(columns[0].sum())
        size = min(scored, SAMPLE_SIZE)
        places = (np.arange(size) + 0.5) * scored / size
        rows = np.column_stack([np.searchsorted(c.cumsum(), places, "right") for c in columns])
        lots = (generator.random(size) * size / scored).tolist()
        blank = {"model": model, "day": day, "row_received": 0.0, "decision_id": ""}
        pairs = zip(lots, rows.astype(np.uint8), strict=True)
        op.bulk_insert(table, [blank | {"lot": lot, "bins": row.tobytes()} for lot, row in pairs])


def create_shadow_days() -> None:
    """A trial goes on if the shadow was already scoring at the live model's rate."""
    table = op.create_table(
        "shadow_days",
        sa.Column("trial", Serial, primary_key=True),
        sa.Column("merchant_id", Key, primary_key=True, index=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("live_flagged", sa.Boolean, nullable=False),
        sa.Column("shadow_flagged", sa.Boolean, nullable=False),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("received_at", Instant, nullable=False, index=True),
    )
    connection = op.get_bind()
    latest = sa.text(
        'SELECT id AS trial, at, live, shadow, fpr, only_shadow, total - "both" - only_live AS rest '
        "FROM rollouts JOIN shadow_counts USING (live, shadow) "
        "WHERE id = (SELECT max(id) FROM rollouts)"
    ).columns(at=Instant)
    if (trial := connection.execute(latest).mappings().first()) is None:
        return
    manifests = sa.text("SELECT manifest FROM models WHERE id IN (:live, :shadow)")
    own_rates = {json.loads(text)["fpr"] for text in connection.scalars(manifests, dict(trial))}
    if trial["fpr"] is None and len(own_rates) > 1:
        return
    postgres = connection.dialect.name == "postgresql"
    day = "CAST(as_of AT TIME ZONE 'UTC' AS date)" if postgres else "date(as_of)"
    connection.execute(sa.text(SHADOWED_FLAGS.format(day=day)), dict(trial))
    # What the live model let pass was only counted, so those rows name no merchant.
    when = {"day": trial["at"].date(), "received_at": trial["at"]}
    passed = {True: trial["only_shadow"], False: trial["rest"] - trial["only_shadow"]}
    for flagged, total in passed.items():
        size = min(round(total), UNNAMED_SHADOW_ROWS)
        row = {"trial": trial["trial"], "live_flagged": False, "shadow_flagged": flagged} | when
        ids = (f" {flagged} {i}" for i in range(size))
        op.bulk_insert(table, [row | {"merchant_id": id_, "weight": total / size} for id_ in ids])
