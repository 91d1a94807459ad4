"""The shadow against the live model."""

import random

import numpy as np
import pytest

from periscore.clock import now
from periscore.inference.bundle import Bundle
from periscore.inference.scorer import Scorer
from periscore.labels import audits
from periscore.monitoring import day_sample, drift_rows, shadow_days
from periscore.monitoring.comparison import compare
from periscore.registry import rollouts, store
from periscore.registry.rollout import Rate
from periscore.settings import Settings
from tests.support.rows import ORDINARY
from tests.support.traffic import ON_SQLITE, Request, Worker, days_ago, plain_bundle

pytestmark = pytest.mark.slow


@pytest.fixture
def worker(connection):
    """The live model flags a high `x`, and the shadow a high `y`."""
    worker, shadow = Worker(connection, plain_bundle(), Settings()), plain_bundle("y", fpr=0.3)
    store.add(connection, shadow)
    rollouts.shadow(connection, shadow.id, "ana")
    worker.follow()
    return worker


def compared(worker):
    return compare(worker.connection, store.rollout(worker.connection).id)


def rows(both, only_live, only_shadow, neither, **options):
    values = [(3, 3)] * both + [(3, 1)] * only_live + [(1, 3)] * only_shadow + [(1, 1)] * neither
    return [
        Request(f"m{i}", {"x": x, "y": y}, days_ago(1), **options)
        for i, (x, y) in enumerate(values)
    ]


@pytest.mark.parametrize("daily", [True, False])
def test_light_traffic_is_compared_whole_once_and_at_the_rate_in_force(worker, daily):
    for _ in range(2):
        worker.score(rows(3, 1, 4, 672, daily=daily, request_id="r"))
    found = compared(worker)
    assert (found.scored, found.total) == (680, 680)
    assert (found.live.flag_rate.value, found.shadow.flag_rate.value) == (4 / 680, 7 / 680)
    assert (found.live.overlap.value, found.shadow.overlap.value) == (3 / 4, 3 / 7)
    assert found.shadow.overlap.low < 0.2 < 0.7 < found.shadow.overlap.high


def test_heavy_traffic_is_sampled_and_its_interval_covers_the_truth(worker, monkeypatch):
    for module in (day_sample, drift_rows):
        monkeypatch.setattr(module, "SAMPLE_SIZE", 200)
    requests = rows(30, 10, 170, 1790)
    random.Random(0).shuffle(requests)
    for start in range(0, 2000, 500):
        worker.score(requests[start : start + 500])
    found = compared(worker)
    assert found.scored < 600
    assert found.total == pytest.approx(2000, rel=0.2)
    assert found.live.overlap.value == 0.75
    assert found.shadow.overlap.low < 0.15 < found.shadow.overlap.high < 0.3
    worker.score(requests)
    again = compared(worker)
    assert (again.scored, again.total) == (found.scored, pytest.approx(found.total))


@ON_SQLITE
def test_another_rate_or_another_trial_starts_afresh(worker):
    worker.score(rows(1, 1, 1, 1))
    rollouts.set_rate(worker.connection, Rate(0.02), "ana")
    worker.score(rows(1, 1, 1, 1))
    assert compared(worker) is None
    worker.follow()
    worker.score(rows(1, 0, 0, 1))
    assert compared(worker).scored == 2
    for shadow in (None, worker.live.shadow.id):
        rollouts.shadow(worker.connection, shadow, "ana")
    assert compared(worker) is None


def test_the_shadows_own_flags_are_audited_and_the_answers_count(worker):
    worker.score(rows(1, 1, 2, 0))
    listed = {row["merchant_id"]: row["id"] for row in audits.waiting(worker.connection, 10)}
    assert set(listed) == {"m2", "m3"}
    for merchant, answer in (("m2", "fraud"), ("m3", "legitimate")):
        worker.policy.audit(worker.connection, listed[merchant], answer, actor="ana", at=now())
    found = compared(worker)
    assert found.shadow.alone == {"fraud": 1, "legitimate": 1}
    assert (found.live.flagged, found.shadow.flagged["unknown"]) == ({"unknown": 2}, 1)


@ON_SQLITE
def test_the_shadow_gets_the_rows_that_it_would_bind_itself(connection, model, other_bundle):
    shadow, worker = Scorer(Bundle.read(other_bundle)), Worker(connection, model.bundle)
    store.add(connection, shadow.bundle)
    rollouts.shadow(connection, shadow.id, "ana")
    worker.follow()
    sent = [ORDINARY | {"tips": 7, "mcc": mcc} for mcc in ("7995", "0742", None)] + [ORDINARY]
    decisions = worker.decide([Request("m", row, days_ago(1)) for row in sent])
    expected = shadow.columns.stack([shadow.columns.bind_stored(row) for row in sent])
    np.testing.assert_array_equal(shadow_days.rebound(decisions, shadow), expected)
