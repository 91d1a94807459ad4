from datetime import timedelta

import polars as pl
import pytest

from periscore.alerts import search
from periscore.clock import now
from periscore.database.migrate import open_database
from periscore.export import export_decisions
from periscore.labels.store import Label
from periscore.monitoring.retention import expire
from periscore.settings import Settings
from tests.support.rows import merchants
from tests.support.service import cli
from tests.support.traffic import Request, Worker, days_ago, end_of, plain_bundle, rows_of


def exported(worker, path, settings=None):
    export_decisions(worker.connection, settings or worker.settings, path / "out.parquet", None)
    return pl.read_parquet(path / "out.parquet")


def judge(worker, verdicts):
    """`verdicts` gives a verdict for a merchant, or None to leave its alert open."""
    for alert in search.page(worker.connection, search.Filters(status="open", limit=1000))[0]:
        if verdict := verdicts(alert.merchant_id):
            worker.policy.judge(worker.connection, {alert.id: None}, verdict, actor="ana", at=now())


@pytest.fixture(scope="module")
def export(model, tmp_path_factory):
    """What is kept of 60,000 simulated decisions: the flagged ones and a weighted sample."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("served"), audit_sample=10)
    with open_database(settings) as database, database.transaction() as connection:
        worker = Worker(connection, model.bundle, settings)
        for day in range(3):
            rows = merchants(20_000, 20, seed=50 + day)
            worker.score(rows_of(rows.drop("cause", "label"), days_ago(9 - day)))
            frauds = set(rows.filter(label=1)["merchant_id"])
            judge(worker, lambda id_, frauds=frauds: "fraud" if id_ in frauds else "legitimate")
    cli("export", "--out", path := settings.data_dir / "export.csv", data_dir=settings.data_dir)
    return pl.read_csv(path, infer_schema=False)


@pytest.mark.slow
def test_the_export_has_verdicts_weights_and_values_before_imputation(export):
    assert set(export["periscore_verdict"]) == {None, "fraud", "legitimate"}
    assert export["sample_weight"].cast(float).sum() == pytest.approx(60_000, rel=0.07)
    assert export["age"].has_nulls()
    assert "0742" in export["mcc"]


@pytest.mark.slow
@pytest.mark.parametrize("with_original", [False, True])
def test_the_promise_survives_retraining(export, model, with_original):
    from tests.support.models import train_quickly

    retrained = train_quickly(*[merchants()] * with_original, export)
    assert set(retrained.columns.names) == set(model.columns.names)
    assert 0.005 <= retrained.score(merchants(40_000, 0, seed=7))["flagged"].mean() <= 0.015


def test_days_that_retention_has_thinned_give_only_their_frauds(connection, tmp_path):
    worker = Worker(connection, plain_bundle(), Settings(audit_sample=500, retention_days=40))
    for age in (50, 1):
        rows = [Request(f"{age}-{i}", {"x": 3 * (i < 3)}, days_ago(age)) for i in range(100)]
        worker.score(rows, end_of(days_ago(age)))
    judge(worker, {"50-0": "fraud", "50-1": "legitimate"}.get)
    expire(connection, worker.settings)
    table = exported(worker, tmp_path, Settings())
    assert table.filter(label=1)["merchant_id"].to_list() == ["50-0"]
    rest = table.filter(pl.col("label").ne_missing(1))
    assert rest["sample_weight"].sum() == 100
    assert rest.filter(pl.col("periscore_score") > 2)["sample_weight"].sum() == 3


def test_a_label_that_was_taken_back_leaves_the_export(connection, tmp_path):
    worker = Worker(connection, plain_bundle(), Settings(audit_sample=500))
    worker.score([Request("a", {"x": 3}, days_ago(1)), Request("b", {"x": 0}, days_ago(1))])
    labels = [Label(m, "fraud", now() - timedelta(days=1), "late", "bank", now()) for m in "ab"]
    for label in labels:
        worker.policy.label(connection, label)
    assert exported(worker, tmp_path)["label"].to_list() == [1, 1]
    for label in labels:
        worker.policy.take_back(connection, label.id, actor="bank", at=now())
    assert exported(worker, tmp_path)["label"].to_list() == [None, None]
