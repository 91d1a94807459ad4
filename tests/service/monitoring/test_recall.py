"""Estimates against the truth, on simulated traffic played through the service's own rules."""

import random
from datetime import timedelta

import polars as pl
import pytest
from sqlalchemy import func, select

from periscore.alerts import search
from periscore.database.migrate import open_database
from periscore.database.tables.decisions import decisions
from periscore.database.tables.monitoring import daily_scores
from periscore.labels import audits
from periscore.labels.store import Label, find
from periscore.monitoring import recall, thresholds
from periscore.registry.rollout import Rate
from periscore.settings import Settings
from tests.support.traffic import Request, Worker, days_ago, end_of, plain_bundle

pytestmark = pytest.mark.slow

DAYS, HONEST, FRAUDS = 8, 1200, 200


@pytest.fixture(scope="module")
def played(postgres, tmp_path_factory):
    """Frauds last three days. Half score high, and half like anybody else."""
    folder, chance = tmp_path_factory.mktemp("played"), random.Random(0)
    settings = Settings(
        data_dir=folder, database_url=postgres.new_database(), label_delay_days=1, audit_sample=10
    )
    with open_database(settings) as database, database.transaction() as connection:
        worker, made = Worker(connection, plain_bundle(), settings), []
        policy, act = worker.policy, {"actor": "ana"}
        for age in range(DAYS + 1, 1, -1):
            day, at = days_ago(age), end_of(days_ago(age))
            active = [i for i in range(FRAUDS) if 0 <= DAYS + 1 - age - i % 5 < 3]
            means = {f"h{i}": 0 for i in range(HONEST)} | {f"f{i}": 6 * (i % 2) for i in active}
            rows = [Request(m, {"x": chance.gauss(mean)}, day) for m, mean in means.items()]
            made += worker.score(rows, at)
            for alert in search.page(connection, search.Filters(status="open", limit=1000))[0]:
                if chance.random() < 0.6:
                    verdict = "fraud" if alert.merchant_id[0] == "f" else "legitimate"
                    policy.judge(connection, {alert.id: None}, verdict, at=at, **act)
        for row in audits.waiting(connection, 250):
            truth = "fraud" if row["merchant_id"][0] == "f" else "legitimate"
            policy.audit(connection, row["id"], truth, at=at + timedelta(hours=1), **act)
        for i in chance.sample(range(FRAUDS), 120):
            since = end_of(days_ago(DAYS + 1 - i % 5))
            policy.label(connection, Label(f"f{i}", "fraud", since, "late", "bank", at))
        table = {name: [getattr(d, name) for d in made] for name in ("merchant_id", "p_value")}
        yield worker, pl.DataFrame(table)


def test_both_estimates_of_recall_cover_the_truth(played):
    worker, rows = played
    frauds = rows.filter(pl.col("merchant_id").str.starts_with("f"))
    truth = (frauds.group_by("merchant_id").min()["p_value"] <= 0.01).mean()
    found = recall.estimate(worker.connection, worker.settings)
    assert 0.45 < truth < 0.6
    assert found.from_labels.low <= truth <= found.from_labels.high < found.from_labels.low + 0.2
    assert found.from_audit.low <= truth <= found.from_audit.high < 0.9


def test_recall_follows_the_period(played):
    worker, _ = played
    assert recall.estimate(worker.connection, worker.settings, 30).labelled == 120
    assert 0 < recall.estimate(worker.connection, worker.settings, 6).labelled < 120


def test_labels_and_audits_that_are_too_young_are_counted_as_waiting(played):
    worker, _ = played
    found = recall.estimate(worker.connection, Settings(label_delay_days=60))
    assert (found.from_labels, found.from_audit) == (None, None)
    assert (found.frauds_waiting, found.audits_waiting) == (120, 250)


def test_a_label_that_was_taken_back_leaves_recall(played):
    worker, _ = played
    with worker.connection.begin_nested() as savepoint:
        label = next(label for label in find(worker.connection) if label.source == "late")
        worker.policy.take_back(worker.connection, label.id, actor="ana", at=label.received_at)
        assert recall.estimate(worker.connection, worker.settings).labelled == 119
        savepoint.rollback()


def test_the_sample_weighs_up_to_all_traffic(played):
    worker, rows = played
    weight = worker.connection.scalar(select(func.sum(1 / decisions.c.chance)))
    assert weight == pytest.approx(len(rows), rel=0.15)
    assert worker.connection.scalar(select(func.count()).select_from(daily_scores)) == len(rows)


def test_what_another_rate_would_have_meant(played):
    worker, rows = played
    rates = [Rate(1e-30), Rate(0.01), Rate(0.05)]
    replay = thresholds.replay(
        worker.connection, worker.live.scorer.manifest, rates, worker.settings
    )
    strict, same, loose = replay.rows
    flagged = rows.filter(pl.col("p_value") <= 0.05)
    assert replay.days == DAYS
    assert loose.merchants_a_day == pytest.approx(len(flagged) / DAYS)
    assert loose.alerts_a_day == pytest.approx(flagged["merchant_id"].n_unique() / DAYS)
    assert (same.frauds_lost, same.frauds_gained, strict.frauds_lost) == (0, 0, replay.frauds)
    assert replay.frauds > 50
    assert loose.frauds_gained > 0
    assert strict.alerts_a_day < same.alerts_a_day < loose.alerts_a_day
