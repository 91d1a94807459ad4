"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "alert_counts",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("alerts", sa.BigInteger(), nullable=False),
        sa.Column("seconds_open", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("day", "model", "status"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", Serial, nullable=False),
        sa.Column("merchant_id", Key, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("p_value", sa.Double(), nullable=False),
        sa.Column("hits", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("decision_id", Key, nullable=False),
        sa.Column("opened_at", Instant, nullable=False),
        sa.Column("first_as_of", Instant, nullable=False),
        sa.Column("last_as_of", Instant, nullable=False),
        sa.Column("assignee", sa.Text(), nullable=True),
        sa.Column("closed_at", Instant, nullable=True),
        sa.Column("closed_by", sa.Text(), nullable=True),
        sa.Column("quiet_until", Instant, nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_alerts_assignee_score", "alerts", ["assignee", "status", "score", "id"], unique=False
    )
    op.create_index(op.f("ix_alerts_merchant_id"), "alerts", ["merchant_id"], unique=False)
    op.create_index(
        "ix_alerts_merchant_search",
        "alerts",
        [sa.literal_column("lower(merchant_id)")],
        unique=False,
    )
    op.create_index(
        "ix_alerts_one_open",
        "alerts",
        ["merchant_id"],
        unique=True,
        postgresql_where=sa.text("status = 'open'"),
        sqlite_where=sa.text("status = 'open'"),
    )
    op.create_index(op.f("ix_alerts_opened_at"), "alerts", ["opened_at"], unique=False)
    op.create_index("ix_alerts_score", "alerts", ["score", "id"], unique=False)
    op.create_index("ix_alerts_status_opened_at", "alerts", ["status", "opened_at"], unique=False)
    op.create_index(
        "ix_alerts_status_score", "alerts", ["status", "score", "id", "opened_at"], unique=False
    )
    op.create_table(
        "api_keys",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("revoked_at", Instant, nullable=True),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "daily_scores",
        sa.Column("merchant_id", Key, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("chance", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("merchant_id", "day"),
    )
    op.create_index(op.f("ix_daily_scores_day"), "daily_scores", ["day"], unique=False)
    op.create_table(
        "labels",
        sa.Column("merchant_id", Key, nullable=False),
        sa.Column("as_of", Instant, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("received_at", Instant, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("merchant_id", "as_of", "label", "source"),
    )
    op.create_index(op.f("ix_labels_as_of"), "labels", ["as_of"], unique=False)
    op.create_table(
        "login_attempts",
        sa.Column("id", Serial, nullable=False),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_login_attempts_address"), "login_attempts", ["address"], unique=False)
    op.create_index(
        op.f("ix_login_attempts_user_name"), "login_attempts", ["user_name"], unique=False
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("manifest", sa.LargeBinary(), nullable=False),
        sa.Column("graph", sa.LargeBinary(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("added_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", Instant, nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_outbox_due_at"), "outbox", ["due_at"], unique=False)
    op.create_table(
        "shadow_counts",
        sa.Column("shadow", sa.Text(), nullable=False),
        sa.Column("live", sa.Text(), nullable=False),
        sa.Column("scored", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("both", sa.Double(), nullable=False),
        sa.Column("only_live", sa.Double(), nullable=False),
        sa.Column("only_shadow", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("shadow", "live"),
    )
    op.create_table(
        "shadow_scores",
        sa.Column("shadow", sa.Text(), nullable=False),
        sa.Column("decision_id", Key, nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("shadow", "decision_id"),
    )
    op.create_index(op.f("ix_shadow_scores_at"), "shadow_scores", ["at"], unique=False)
    op.create_table(
        "traffic",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("writer", sa.Text(), nullable=False),
        sa.Column("scored", sa.BigInteger(), nullable=False),
        sa.Column("flagged", sa.BigInteger(), nullable=False),
        sa.Column("unassessed", sa.BigInteger(), nullable=False),
        sa.Column("promised", sa.Double(), nullable=False),
        sa.Column("bins", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("day", "model", "writer"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "alert_events",
        sa.Column("id", Serial, nullable=False),
        sa.Column("alert_id", Serial, nullable=False),
        sa.Column("at", Instant, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["alert_id"],
            ["alerts.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_alert_events_alert_id"), "alert_events", ["alert_id"], unique=False)
    op.create_table(
        "decisions",
        sa.Column("id", Key, nullable=False),
        sa.Column("merchant_id", Key, nullable=False),
        sa.Column("alert_id", Serial, nullable=True),
        sa.Column("received_at", Instant, nullable=False),
        sa.Column("as_of", Instant, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("p_value", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("chance", sa.Double(), nullable=False),
        sa.Column("degraded", sa.JSON(), nullable=False),
        sa.Column("cached", sa.JSON(), nullable=False),
        sa.Column("features", sa.JSON(), nullable=False),
        sa.Column("reasons", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["alert_id"],
            ["alerts.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_decisions_sampled",
        "decisions",
        ["id", "received_at", "as_of", "merchant_id"],
        postgresql_where=sa.text("NOT flagged"),
        sqlite_where=sa.text("flagged = 0"),
    )
    op.create_index(op.f("ix_decisions_alert_id"), "decisions", ["alert_id"], unique=False)
    op.create_index(op.f("ix_decisions_merchant_id"), "decisions", ["merchant_id"], unique=False)
    op.create_index(op.f("ix_decisions_received_at"), "decisions", ["received_at"], unique=False)
    op.create_table(
        "rollouts",
        sa.Column("id", Serial, nullable=False),
        sa.Column("at", Instant, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("live", sa.Text(), nullable=True),
        sa.Column("shadow", sa.Text(), nullable=True),
        sa.Column("fpr", sa.Double(), nullable=True),
        sa.Column("earlier", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["live"],
            ["models.id"],
        ),
        sa.ForeignKeyConstraint(
            ["shadow"],
            ["models.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("csrf_token", sa.Text(), nullable=False),
        sa.Column("expires_at", Instant, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_name"],
            ["users.name"],
        ),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index(op.f("ix_sessions_user_name"), "sessions", ["user_name"], unique=False)
