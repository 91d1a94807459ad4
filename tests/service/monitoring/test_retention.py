from datetime import timedelta

from sqlalchemy import select

from periscore.alerts.policy import AlertPolicy
from periscore.clock import now
from periscore.database.tables.decisions import decisions
from periscore.database.tables.monitoring import daily_scores, daily_totals, drift_rows
from periscore.decisions.store import add_sampled
from periscore.labels.store import Label
from periscore.monitoring.retention import expire
from periscore.settings import Settings
from tests.support.rows import record
from tests.support.traffic import Request, Worker, days_ago, plain_bundle


def test_only_what_nobody_acted_on_expires_by_default(connection):
    policy, old = AlertPolicy(Settings()), now() - timedelta(days=200)
    policy.receive(
        connection,
        [
            record("a", old, id="open"),
            record("b", old, 4, id="worst"),
            record("b", old, id="lesser"),
        ],
    )
    closed = connection.scalar(select(decisions.c.alert_id).where(decisions.c.id == "worst"))
    policy.judge(connection, {closed: None}, "fraud", actor="ana", note=None, at=old)
    samples = [
        record(id_, at, id=id_, flagged=False)
        for id_, at in (("old", old), ("audited", old), ("new", now()))
    ]
    add_sampled(connection, samples)
    policy.label(connection, Label("audited", "legitimate", old, "audit", "ana", old))
    worker = Worker(connection, plain_bundle(), Settings(audit_sample=0))
    worker.score([Request("a", {"x": 1}, at.date()) for at in (old, now())])

    def kept():
        return set(connection.scalars(select(decisions.c.id)))

    assert not expire(connection, Settings())
    assert kept() == {"open", "worst", "lesser", "audited", "new"}
    for table in (daily_scores, daily_totals, drift_rows):
        assert connection.scalars(select(table.c.day)).all() == [now().date()]
    expire(connection, Settings(closed_retention_days=30))
    assert kept() == {"open", "worst", "audited", "new"}


def test_the_figures_of_an_old_file_stay_while_nothing_newer_is_scored(connection):
    worker = Worker(connection, plain_bundle())
    worker.score([Request("a", {"x": 3}, days_ago(age)) for age in (300, 500)])
    expire(connection, Settings())
    assert connection.scalars(select(daily_scores.c.day)).all() == [days_ago(300)]
