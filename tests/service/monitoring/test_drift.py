import numpy as np
import polars as pl
import pytest
from sqlalchemy import select

from periscore.database.tables.monitoring import drift_rows as drift_table
from periscore.decisions.sampling import lot
from periscore.inference.histograms import bins_of, histogram, shares_of
from periscore.monitoring import day_sample, drift_rows
from periscore.monitoring.drift import binned, drifts, stability_index
from tests.support.rows import ORDINARY, merchants
from tests.support.service import App
from tests.support.traffic import ON_SQLITE, Request, Worker, days_ago, plain_bundle, rows_of


def psi(connection, model, rows):
    decisions = Worker(connection, model.bundle).decide(rows_of(rows, days_ago(1)))
    return {drift.name: drift.psi for drift in drifts(model.manifest, binned(decisions))[:-1]}


@ON_SQLITE
@pytest.mark.parametrize("rows", [600, 5000])
def test_drift_is_an_effect_size_whatever_the_sample(connection, model, rows):
    same = merchants(rows, 0, seed=9)
    assert max(psi(connection, model, same).values()) < 0.1
    changed = same.with_columns(pl.col("volume") * 3, age=None, online=False, mcc=pl.lit("new"))
    moved = {name for name, value in psi(connection, model, changed).items() if value > 0.25}
    assert moved == {"volume", "age", "online", "mcc"}


@ON_SQLITE
def test_too_few_rows_give_no_figure(connection, model):
    assert set(psi(connection, model, merchants(100, 0)).values()) == {None}


@ON_SQLITE
@pytest.mark.parametrize(("shift", "level"), [(0, "steady"), (0.45, "moderate"), (1, "large")])
def test_scores_drift_when_they_leave_the_normal_curve(connection, shift, level):
    worker, values = Worker(connection, plain_bundle()), np.random.default_rng(0).normal(size=1000)
    decisions = worker.decide(
        [Request("m", {"x": x + shift}, days_ago(1)) for x in values.tolist()]
    )
    assert drifts(worker.live.scorer.manifest, binned(decisions))[-1].level == level


def test_more_gaps_than_in_training_are_drift_and_fewer_are_not():
    values, edges = np.linspace(0, 1, 1000, dtype=np.float32), [0.25, 0.5, 0.75]
    gappy = np.where(np.arange(1000) % 5, np.nan, values)

    def index(trained, seen):
        expected = shares_of(histogram(trained, edges, np.ones(1000)))
        return stability_index(np.bincount(bins_of(seen, edges), minlength=len(expected)), expected)

    assert index(gappy, values) == pytest.approx(0, abs=1e-3)
    assert index(values, gappy) > 1
    assert index(gappy, values + 0.5) == pytest.approx(index(values, values + 0.5) / 5, rel=0.1)


def test_every_worker_keeps_the_same_lowest_lots(connection, monkeypatch):
    for module in (day_sample, drift_rows):
        monkeypatch.setattr(module, "SAMPLE_SIZE", 20)
    day, workers = days_ago(1), [Worker(connection, plain_bundle()), Worker(connection)]
    requests = [Request(f"m{i}", {"x": 0}, day) for i in range(300)]
    for turn, start in enumerate((200, 0, 100, 0)):
        workers[turn % 2].score(requests[start : start + 100])
    kept = connection.scalars(select(drift_table.c.lot).order_by(drift_table.c.lot)).all()
    assert kept == sorted(lot(request.merchant_id, day) for request in requests)[:20]


def test_a_field_that_callers_stopped_sending_shows_though_the_cache_has_it(bundle, tmp_path):
    with App(tmp_path, bundle) as app:
        without = {name: value for name, value in ORDINARY.items() if name != "volume"}
        for i in range(4):
            app.http.put(
                f"/merchants/m{i}/features", json={"features": ORDINARY}
            ).raise_for_status()
            assert app.score(without if i else ORDINARY, f"m{i}")["features"]["imputed"] == 0
        app.settle()
        assert app.metric("feature_missing_share", feature="volume") == 0
        assert app.metric("feature_unsent_share", feature="volume") == 0.75
        assert app.metric("feature_unsent_share", feature="payers") == 0
        assert "Callers are not sending volume." in app.http.get("/ui/monitoring").text
