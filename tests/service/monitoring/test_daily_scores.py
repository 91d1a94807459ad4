"""Merchant-days and their totals equal a recount, whatever is repeated, corrected or late."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from periscore.alerts import erasure as merchant_erasure
from periscore.clock import now
from periscore.database.tables.decisions import decisions
from periscore.database.tables.monitoring import daily_scores, drift_rows
from periscore.inference.recipe import Recipe
from periscore.monitoring import alert_rate, erasure, journal, store
from periscore.monitoring.overview import overview
from periscore.monitoring.period import Period
from periscore.registry import rollouts
from periscore.registry.rollout import Rate
from periscore.settings import Settings
from tests.support.traffic import ON_SQLITE, Request, Worker, days_ago, plain_bundle

pytestmark = pytest.mark.slow

MONTH = Period(days_ago(29), days_ago(0))
EVERYTHING_SAMPLED = Settings(audit_sample=500)
# A merchant, its day, its score, and whether this is the day's row.
SENT = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from([1, 2, 40]),
    st.sampled_from([-1, 1, 3, 4]),
    st.booleans(),
)


def figures(worker):
    view = overview(worker.connection, worker.settings, worker.live.scorer, 7)
    stored = worker.connection.execute(select(*decisions.c["id", "score", "chance"])).all()
    return view.traffic, view.alert_rate, view.drift, sorted(stored)


def test_totals_equal_a_recount_in_any_order_of_arrival(connection):
    Worker(connection, plain_bundle())

    @settings(max_examples=25)
    @given(st.lists(SENT, min_size=1, max_size=10), st.randoms(use_true_random=False))
    def check(sent, random):
        with connection.begin_nested() as savepoint:
            workers, start = [Worker(connection), Worker(connection)], now()
            deliveries = [*enumerate(sent), *enumerate(sent)]
            random.shuffle(deliveries)
            for i, (merchant, age, score, daily) in deliveries:
                worker = random.choice(workers)
                request = Request(merchant, {"x": score}, days_ago(age), daily=daily, request_id=i)
                worker.decide([request], start + timedelta(seconds=i))
                if random.random() < 0.3:
                    worker.flush()
            for worker in workers:
                worker.flush()
            rows = {(m, days_ago(age)): score for m, age, score, daily in sent if daily}
            highs = dict(rows)
            for key, score in (((m, days_ago(a)), s) for m, a, s, daily in sent if not daily):
                highs[key] = max(score, highs.get(key, score))
            found = connection.execute(select(*daily_scores.c["merchant_id", "day", "score"]))
            assert {(m, day): score for m, day, score in found} == highs
            for totals in store.totals(connection, Period(days_ago(50), days_ago(0))):
                scores = [score for (_, day), score in highs.items() if day == totals.day]
                assert totals.merchants == len(scores)
                assert totals.flagged == sum(score >= 3 for score in scores)
                assert totals.promised == pytest.approx(0.01 * len(scores))
            lately = {m for m, day in highs if day >= MONTH.first}
            assert sum(day.last_seen for day in store.totals(connection, MONTH)) == len(lately)
            flagged = {m for (m, day), score in highs.items() if day >= MONTH.first and score >= 3}
            assert sum(day.last_flagged for day in store.totals(connection, MONTH)) == len(flagged)
            savepoint.rollback()

    check()


@pytest.mark.parametrize("daily", [True, False])
def test_a_rerun_on_another_worker_changes_no_figure(connection, daily):
    worker = Worker(connection, plain_bundle(), Settings(audit_sample=20))
    requests = [
        Request(f"m{i}", {"x": i / 40, "y": 0}, days_ago(1), daily=daily, request_id="r")
        for i in range(100)
    ]
    flagged = [d.merchant_id for d in worker.score(requests) if d.flagged]
    before = figures(worker)
    assert before[0].flag_rate == len(flagged) / 100
    Worker(connection, settings=worker.settings).score(requests)
    worker.score([request for request in requests if request.merchant_id in flagged])
    assert figures(worker) == before


@ON_SQLITE
def test_a_rerun_after_a_promotion_or_a_new_rate_takes_no_flag_away(connection):
    worker = Worker(connection, plain_bundle("x"), Settings(audit_sample=20))
    requests = [Request(f"m{i}", {"x": i / 20, "y": 0}, days_ago(1)) for i in range(60)]
    worker.score(requests)
    traffic, alerted, _, stored = figures(worker)
    rollouts.set_rate(connection, Rate(0.0001), "ana")
    Worker(connection, settings=worker.settings).score(requests, corrections=True)
    Worker(connection, plain_bundle("y"), worker.settings).score(requests, corrections=True)
    assert figures(worker)[:2] == (traffic, alerted)
    assert figures(worker)[3] == stored


def test_a_corrected_row_replaces_its_day_and_its_sample(connection):
    worker = Worker(connection, plain_bundle(), EVERYTHING_SAMPLED)
    for score, flag_rate in ((0.5, 0), (4, 1), (1, 0)):
        worker.score([Request("a", {"x": score}, days_ago(1))], corrections=True)
        traffic, _, _, stored = figures(worker)
        assert (traffic.merchant_days, traffic.flag_rate) == (1, flag_rate)
        assert [row.score for row in stored] == [score]
    worker.score([Request("b", {"x": 2}, days_ago(1))])
    Worker(connection, settings=Settings(audit_sample=0)).score(
        [Request("b", {"x": 0}, days_ago(1))]
    )
    assert len(figures(worker)[3]) == 1


@ON_SQLITE
def test_a_row_and_its_rerun_in_one_flush_are_sampled_once(connection, monkeypatch):
    monkeypatch.setattr(journal, "AT_ONCE", 2)
    worker = Worker(connection, plain_bundle(), EVERYTHING_SAMPLED)
    for _ in range(2):
        worker.decide([Request(merchant, {"x": 0}, days_ago(1)) for merchant in "abc"])
    worker.flush()
    assert len(figures(worker)[3]) == 3


@ON_SQLITE
def test_a_busy_merchant_counts_once_and_its_sample_still_weighs_up(connection):
    worker = Worker(connection, plain_bundle(), EVERYTHING_SAMPLED)
    busy = [Request("busy", {"x": 0}, days_ago(0), daily=False, request_id=i) for i in range(1000)]
    worker.score([*busy, Request("quiet", {"x": 4}, days_ago(0))])
    traffic, alerted, drift, stored = figures(worker)
    assert (traffic.flag_rate, alerted.share.value, drift.rows) == (0.5, 0.5, 2)
    assert len(stored) < 100
    assert sum(1 / row.chance for row in stored) == pytest.approx(1000, rel=0.5)


@ON_SQLITE
def test_what_a_failed_flush_held_is_written_by_the_next(connection):
    worker = Worker(connection, plain_bundle(), EVERYTHING_SAMPLED)
    worker.decide([Request("a", {"x": 1}, days_ago(1)), Request("b", {"x": 1}, days_ago(1))])
    failed = worker.observer.take()
    worker.decide([Request("a", {"x": 2}, days_ago(1)), Request("c", {"x": 0}, days_ago(0))])
    worker.observer.put_back(failed)
    worker.flush()
    traffic, _, drift, stored = figures(worker)
    assert (traffic.merchant_days, drift.rows) == (3, 3)
    assert sorted(row.score for row in stored) == [0, 1, 2]


@ON_SQLITE
def test_figures_of_an_old_file_are_shown_for_its_own_days(connection):
    worker = Worker(connection, plain_bundle())
    worker.score([Request(f"m{i}", {"x": 4 * (i < 2)}, days_ago(100)) for i in range(10)])
    traffic, alerted, drift, _ = figures(worker)
    assert (traffic.period.last, traffic.flag_rate) == (days_ago(100), 0.2)
    assert (alerted.alerted, alerted.honest, drift.rows) == (2, 10, 10)


@ON_SQLITE
def test_a_decision_counts_on_the_day_of_the_models_time_zone(connection):
    worker = Worker(connection, plain_bundle(recipe=Recipe(timezone="Asia/Kathmandu")))
    worker.score([Request("a", {"x": 0}, days_ago(3), daily=False)])
    assert [row.day for row in store.highs_of(connection, "a")] == [days_ago(2)]


def test_an_erased_merchant_is_in_no_figure_even_if_a_worker_still_held_it(connection):
    worker = Worker(connection, plain_bundle(), EVERYTHING_SAMPLED)
    worker.score([Request("kept", {"x": 0}, days_ago(1))])
    before = figures(worker)
    worker.score([Request("gone", {"x": 4}, days_ago(age)) for age in (1, 2)])
    worker.decide([Request("gone", {"x": 0}, days_ago(0))])
    erasure.erase(connection, "gone")
    merchant_erasure.erase(connection, "gone")
    worker.flush()
    assert figures(worker) == before
    assert connection.scalar(select(func.count()).select_from(drift_rows)) == 1
    assert alert_rate.observed(connection).honest == 1
