import pytest

from periscore.monitoring import thresholds
from periscore.registry.rollout import Rate
from tests.support.traffic import CURVE, ON_SQLITE, Request, Worker, days_ago, plain_bundle


def replayed(worker, rate):
    manifest = worker.live.scorer.manifest
    return thresholds.replay(worker.connection, manifest, [rate], worker.settings)


@pytest.mark.parametrize("age", [1, 90])
def test_a_backfill_counts_on_the_days_that_it_is_about(connection, age):
    worker = Worker(connection, plain_bundle())
    days = [days_ago(age + i) for i in range(10)]
    worker.score([Request(f"m{i}", {"x": 3 * (i < 4)}, day) for day in days for i in range(20)])
    worker.score([Request("stopped", {"x": 0}, days_ago(age + 15))])
    replay = replayed(worker, Rate(0.01))
    assert (replay.days, replay.rows[0].merchants_a_day, replay.rows[0].alerts_a_day) == (
        10,
        4,
        0.4,
    )


@ON_SQLITE
def test_an_alert_rate_is_shown_promised_beside_observed(connection):
    worker = Worker(connection, plain_bundle(fpr=0.001, alert_rate=0.02, alert_curve=CURVE))
    worker.score([Request(f"m{i}", {"x": i / 10}, days_ago(1)) for i in range(34)])
    (row,) = replayed(worker, Rate(alert_rate=0.2)).rows
    assert (row.promised, row.fpr, row.observed) == pytest.approx((0.2, 0.01, 10 / 34))
