"""Episodes, holds, rules and the log of changes."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain, groupby, islice
from typing import Any

import sqlalchemy as sa
from alembic import op

from periscore.features.descriptions import measure_of
from periscore.merchants.terms import fold

revision = "0002"
down_revision = "0001"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

EPISODE_GAP = timedelta(days=30)
ROWS_AT_ONCE = 1000


def upgrade() -> None:
    create_rules_and_changes()
    create_merchants_and_holds()
    create_work_lists()
    number_labels()
    widen_tables()
    link_history()
    describe_alerts()
    mark_repeats()
    recount()
    set_standings()
    list_merchants()
    op.create_index("ix_alerts_money", "alerts", ["money_at_risk", "id"])
    op.create_index(
        "ix_alerts_status_money", "alerts", ["status", "money_at_risk", "id", "opened_at"]
    )
    op.create_index("ix_alerts_source", "alerts", ["source", "status"])


def on_postgres() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def batches(query: Any) -> Iterator[Sequence[Any]]:
    yield from op.get_bind().execute(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions()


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


def create_merchants_and_holds() -> None:
    op.create_table(
        "merchants",
        sa.Column("id", Key, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("attributes", sa.JSON, nullable=False, server_default="{}"),
        sa.Column("standing", sa.Text, nullable=False, server_default="clear"),
        sa.Column("alert_id", sa.BigInteger),
        sa.Column("hold_id", sa.BigInteger),
        sa.Column("erased_at", Instant),
        sa.Index("ix_merchants_standing", "standing", "id"),
    )
    op.create_table(
        "merchant_terms",
        sa.Column("merchant_id", Key, primary_key=True),
        sa.Column("term", Key, primary_key=True),
        sa.Index("ix_merchant_terms_term", "term", "merchant_id"),
    )
    in_force = sa.text("released_at IS NULL")
    op.create_table(
        "holds",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("merchant_id", Key, nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("alert_id", sa.BigInteger),
        sa.Column("held_at", Instant, nullable=False),
        sa.Column("released_at", Instant),
        sa.Column("released_by", sa.Text),
        sa.Column("release_note", sa.Text),
        sa.Column("seen", sa.JSON),
        sa.Index(
            "ix_holds_in_force", "id", "held_at", postgresql_where=in_force, sqlite_where=in_force
        ),
    )
    op.create_table("hold_rate", sa.Column("rate", sa.Double, primary_key=True))


def create_work_lists() -> None:
    op.create_table(
        "reservations",
        sa.Column("actor", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("until", Instant, nullable=False),
    )
    op.create_table(
        "audit_list",
        sa.Column("merchant_id", Key, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("decision_id", Key, nullable=False),
        sa.Column("received_at", Instant, nullable=False),
        sa.Column("lot", sa.BigInteger, nullable=False),
        sa.Index("ix_audit_list_lot", "source", "lot"),
    )
    lot = "floor(random() * 72057594037927936)" if on_postgres() else "abs(random() / 128)"
    op.execute(f"""
        INSERT INTO audit_list (merchant_id, source, decision_id, received_at, lot)
        SELECT merchant_id, 'sample', id, received_at, {lot} FROM (
            SELECT merchant_id, id, received_at,
                row_number() OVER (PARTITION BY merchant_id ORDER BY received_at DESC) AS place
            FROM decisions WHERE NOT flagged
        ) AS sampled WHERE place = 1
    """)  # noqa: S608


def number_labels() -> None:
    op.execute("CREATE TABLE labels_0001 AS SELECT * FROM labels")
    op.drop_table("labels")
    op.create_table(
        "labels",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("merchant_id", Key, nullable=False, index=True),
        sa.Column("as_of", Instant, nullable=False, index=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("received_at", Instant, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("decision_id", Key),
        sa.Column("taken_back_at", Instant),
        sa.Column("taken_back_by", sa.Text),
        sa.Column("reinstated_at", Instant),
    )
    op.execute("""
        INSERT INTO labels (merchant_id, as_of, label, source, received_at, actor)
        SELECT merchant_id, as_of, label, source, received_at, actor
        FROM labels_0001 ORDER BY received_at
    """)
    op.drop_table("labels_0001")


def widen_tables() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "alerts": [
            sa.Column("source", sa.Text, nullable=False, server_default="model"),
            sa.Column("money_at_risk", sa.Double, nullable=False, server_default="-1e+300"),
            sa.Column("reason", sa.Text),
            sa.Column("reasons", sa.JSON, nullable=False, server_default="[]"),
            sa.Column("rules", sa.JSON, nullable=False, server_default="[]"),
            sa.Column("repeat_of", sa.BigInteger),
            sa.Column("judged_at", Instant),
            sa.Column("label_id", sa.BigInteger),
            sa.Column("reinstated_at", Instant),
            sa.Column("seen", sa.JSON),
        ],
        "alert_events": [
            sa.Column("version", sa.Integer, nullable=False, server_default="0"),
            sa.Column("seen_version", sa.Integer),
            sa.Column("label_id", sa.BigInteger),
            sa.Column("undone", sa.Boolean, nullable=False, server_default=sa.false()),
        ],
        "decisions": [
            sa.Column("fpr", sa.Double),
            sa.Column("day", sa.Date),
            sa.Column("money_at_risk", sa.Double),
            sa.Column("rules", sa.JSON, nullable=False, server_default="[]"),
            sa.Column("alert_version", sa.Integer, nullable=False, server_default="0"),
            sa.Column("quiet", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("repeated_at", Instant),
        ],
        "outbox": [sa.Column("merchant_id", Key, index=True)],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.drop_index("ix_alerts_merchant_search", "alerts")
    outbox = sa.table("outbox", sa.column("id"), sa.column("payload"), sa.column("merchant_id"))
    # Read here, as Postgres refuses to look into JSON that has an escaped NUL anywhere.
    for rows in batches(sa.select(outbox.c.id, outbox.c.payload)):
        op.get_bind().execute(
            outbox.update().where(outbox.c.id == sa.bindparam("key")),
            [
                {"key": id_, "merchant_id": json.loads(text)["data"]["merchant_id"]}
                for id_, text in rows
            ],
        )


def link_history() -> None:
    """Give each verdict and label in an alert's history its version, and each label its id."""
    op.execute("""
        UPDATE alert_events SET
            version = (
                SELECT count(*) FROM alert_events AS earlier
                WHERE earlier.alert_id = alert_events.alert_id AND earlier.id <= alert_events.id
                    AND earlier.action IN ('verdict', 'label')
            ),
            seen_version = 0,
            label_id = (
                SELECT max(labels.id) FROM labels JOIN alerts USING (merchant_id)
                WHERE alert_events.action = 'label' AND alerts.id = alert_events.alert_id
                    AND labels.received_at = alert_events.at AND labels.label = alert_events.value
            )
        WHERE action IN ('verdict', 'label')
    """)
    op.execute("""
        UPDATE alerts SET
            judged_at = (
                SELECT min(at) FROM alert_events WHERE alert_id = alerts.id AND action = 'verdict'
            ),
            label_id = (
                SELECT label_id FROM alert_events
                WHERE alert_id = alerts.id AND action IN ('verdict', 'label') ORDER BY id DESC LIMIT 1
            )
        WHERE status != 'open'
    """)
    op.execute("""
        UPDATE decisions SET quiet = true WHERE received_at > (
            SELECT closed_at FROM alerts WHERE id = decisions.alert_id AND status = 'legitimate'
        )
    """)


def describe_alerts() -> None:
    """From each alert's worst decision: its money, its main reason, and what its verdict covers."""
    alerts = sa.table(
        "alerts",
        *map(sa.column, ("id", "status", "score", "decision_id", "money_at_risk", "reason")),
        sa.column("seen", sa.JSON(none_as_null=True)),
    )
    decisions = sa.table(
        "decisions", sa.column("id"), sa.column("features", sa.JSON), sa.column("reasons", sa.JSON)
    )
    query = sa.select(*alerts.c["id", "status", "score"], *decisions.c["features", "reasons"])
    for rows in batches(query.join_from(alerts, decisions, decisions.c.id == alerts.c.decision_id)):
        statement = alerts.update().where(alerts.c.id == sa.bindparam("key"))
        op.get_bind().execute(statement, list(map(description, rows)))


def description(row: Any) -> dict[str, Any]:
    sales = {"money_at_risk": "volume_30d", "volume_7d": "volume_7d"}
    amounts = {
        name: row.features[feature]
        for name, feature in sales.items()
        if isinstance(row.features.get(feature), float)
    }
    reasons = row.reasons or []
    measures = sorted({measure_of(reason["feature"]) for reason in reasons}) or None
    seen = {
        "score": row.score,
        "amounts": amounts,
        "measures": measures,
        "distances": {},
        "rules": [],
    }
    return {
        "key": row.id,
        "money_at_risk": amounts.get("money_at_risk", -1e300),
        "reason": "{feature} is {value}.".format(**reasons[0]) if reasons else None,
        "seen": None if row.status == "open" else seen,
    }


def mark_repeats() -> None:
    """Each verdict of fraud let a new alert open. Those that follow closely are one episode."""
    alerts = sa.table(
        "alerts",
        *map(sa.column, ("id", "merchant_id", "status", "repeat_of")),
        sa.column("first_as_of", Instant),
        sa.column("last_as_of", Instant),
    )
    query = sa.select(*alerts.c["merchant_id", "id", "first_as_of", "last_as_of"])
    query = query.where(alerts.c.status == "fraud").order_by("merchant_id", "first_as_of", "id")
    repeats = repeats_among(chain.from_iterable(batches(query)))
    while batch := list(islice(repeats, ROWS_AT_ONCE)):
        op.get_bind().execute(alerts.update().where(alerts.c.id == sa.bindparam("key")), batch)


def repeats_among(frauds: Iterator[Any]) -> Iterator[dict[str, int]]:
    for _, (first, *later) in groupby(frauds, lambda row: row.merchant_id):
        episode, end = first.id, first.last_as_of
        for alert in later:
            if alert.first_as_of < end + EPISODE_GAP:
                yield {"key": alert.id, "repeat_of": episode}
            else:
                episode = alert.id
            end = max(end, alert.last_as_of)


def recount() -> None:
    op.drop_table("alert_counts")
    op.create_table(
        "alert_counts",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, primary_key=True),
        sa.Column("alerts", sa.BigInteger, nullable=False),
        sa.Column("episodes", sa.BigInteger, nullable=False),
        sa.Column("judged", sa.BigInteger, nullable=False),
        sa.Column("seconds_open", sa.Double, nullable=False),
    )
    if on_postgres():
        day = "CAST(opened_at AT TIME ZONE 'UTC' AS date)"
        seconds = "extract(epoch FROM judged_at - opened_at)"
    else:
        day, seconds = "date(opened_at)", "(julianday(judged_at) - julianday(opened_at)) * 86400"
    op.execute(f"""
        INSERT INTO alert_counts
        SELECT {day}, model, source, status,
            count(*), count(*) - count(repeat_of), count(judged_at), coalesce(sum({seconds}), 0)
        FROM alerts GROUP BY 1, 2, 3, 4
    """)  # noqa: S608


def set_standings() -> None:
    op.execute("""
        INSERT INTO merchants (id, standing, alert_id)
        SELECT merchant_id,
            CASE WHEN max(fraud) = 1 THEN 'fraud' WHEN max(open) IS NULL THEN 'clear' ELSE 'review' END,
            max(open)
        FROM (
            SELECT merchant_id, CASE WHEN status = 'fraud' THEN 1 END AS fraud,
                CASE WHEN status = 'open' THEN id END AS open FROM alerts
            UNION ALL SELECT merchant_id, CASE WHEN label = 'fraud' THEN 1 END, NULL FROM labels
        ) AS known GROUP BY merchant_id
    """)
    op.execute("""
        UPDATE alerts SET quiet_until = NULL WHERE quiet_until IS NOT NULL
            AND merchant_id IN (SELECT id FROM merchants WHERE standing != 'clear')
    """)


def list_merchants() -> None:
    terms = sa.table("merchant_terms", sa.column("merchant_id"), sa.column("term"))
    known = sa.text("""
        SELECT id FROM merchants UNION SELECT merchant_id FROM audit_list
        UNION SELECT merchant_id FROM daily_scores
    """)
    for rows in batches(known):
        op.bulk_insert(terms, [{"merchant_id": id_, "term": fold(id_)} for (id_,) in rows])
