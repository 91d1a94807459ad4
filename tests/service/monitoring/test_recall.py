"""Estimates against the truth, on simulated traffic played through the service's own rules."""

from datetime import timedelta

import polars as pl
import pytest
from sqlalchemy import func, select

from periscore.cli.demo.history import Habits, History
from periscore.clock import now
from periscore.database.migrate import open_database
from periscore.database.tables.decisions import decisions
from periscore.database.tables.monitoring import daily_scores
from periscore.monitoring import recall, thresholds
from periscore.registry import store as registry
from periscore.settings import Settings
from tests.support.rows import merchants

DAYS, HONEST, FRAUDS = 24, 1500, 160


@pytest.fixture(scope="module")
def played(model, postgres, tmp_path_factory):
    """Frauds last four days. Half look like the labelled ones, and half like anybody else."""
    folder = tmp_path_factory.mktemp("played")
    settings = Settings(
        data_dir=folder, database_url=postgres.new_database(), label_delay_days=1, audit_sample=10
    )
    history, days = (
        History(model, settings, Habits(judged=0.6, chargeback=0.3, audits_a_day=30)),
        [],
    )
    with open_database(settings) as database, database.transaction() as connection:
        registry.add(connection, model.bundle)
        for day in range(DAYS):
            active = [i for i in range(FRAUDS) if 0 <= day - i % 10 < 4]
            plain = [i for i in active if i % 20 < 10]
            rows = merchants(HONEST + len(plain), len(active) - len(plain), seed=100 + day).sort(
                "label"
            )
            ids = [f"h{i}" for i in range(HONEST)] + [
                f"f{i}" for i in plain + [i for i in active if i not in plain]
            ]
            rows = rows.drop("cause").with_columns(
                merchant_id=pl.Series(ids), date=now().date() - timedelta(days=DAYS - day)
            )
            days.append(
                rows.with_columns(label=pl.col("merchant_id").str.starts_with("f").cast(pl.Int8))
            )
            history.play(connection, days[-1])
        rows = pl.concat(days)
        yield connection, settings, pl.concat([rows, model.score(rows)], how="horizontal")


def test_both_estimates_of_recall_cover_the_truth(played):
    connection, settings, rows = played
    truth = (
        rows.filter(label=1).group_by("merchant_id").agg(pl.col("flagged").any())["flagged"].mean()
    )
    found = recall.estimate(connection, settings)
    assert 0.45 < truth < 0.6
    assert found.from_labels.low <= truth <= found.from_labels.high < found.from_labels.low + 0.2
    assert found.from_audit.low <= truth <= found.from_audit.high < 0.9


def test_recall_is_unknown_while_labels_may_still_come(played):
    connection, settings, _ = played
    found = recall.estimate(connection, settings.model_copy(update={"label_delay_days": 60}))
    assert (found.from_labels, found.from_audit) == (None, None)


def test_the_sample_weighs_up_to_all_traffic(played):
    connection, _, rows = played
    assert connection.scalar(select(func.sum(1 / decisions.c.chance))) == pytest.approx(
        len(rows), rel=0.1
    )
    assert connection.scalar(select(func.count()).select_from(daily_scores)) == len(rows)


def test_what_another_rate_would_have_meant(played):
    connection, settings, rows = played
    (strict, same, loose), days, frauds = thresholds.what_if(
        connection, [1e-9, 0.01, 0.05], settings
    )
    assert days == 30
    assert loose.merchants_a_day == pytest.approx((rows["p_value"] <= 0.05).sum() / DAYS)
    assert (same.frauds_lost, same.frauds_gained, strict.frauds_lost) == (0, 0, frauds)
    assert loose.frauds_gained > 0
    assert strict.alerts_a_day < same.alerts_a_day < loose.alerts_a_day
