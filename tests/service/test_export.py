from datetime import timedelta

import polars as pl
import pytest

from periscore.cli.demo.history import Habits, History
from periscore.clock import now
from periscore.database.migrate import open_database
from periscore.registry import store as registry
from periscore.settings import Settings
from tests.support.models import train_quickly
from tests.support.rows import merchants
from tests.support.service import cli


@pytest.fixture(scope="module")
def export(model, tmp_path_factory):
    """What is kept of 80,000 simulated decisions: the flagged ones and a weighted sample."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("served"), audit_sample=10)
    history = History(model, settings, Habits(judged=1, unsure=0, audits_a_day=0))
    with open_database(settings) as database, database.transaction() as connection:
        registry.add(connection, model.bundle)
        for day in range(4):
            rows = merchants(20_000, 20, seed=50 + day).drop("cause")
            history.play(connection, rows.with_columns(date=now().date() - timedelta(9 - day)))
    cli("export", "--out", path := settings.data_dir / "export.csv", data_dir=settings.data_dir)
    return pl.read_csv(path, infer_schema=False)


def test_the_export_has_verdicts_weights_and_values_before_imputation(export):
    assert set(export["periscore_verdict"]) == {None, "fraud", "legitimate"}
    assert export["sample_weight"].cast(float).sum() == pytest.approx(80_000, rel=0.05)
    assert export["age"].has_nulls()
    assert "0742" in export["mcc"]


@pytest.mark.parametrize("with_original", [False, True])
def test_the_promise_survives_retraining(export, model, with_original):
    retrained = train_quickly(*[merchants()] * with_original, export)
    assert retrained.columns.names == model.columns.names
    assert 0.005 <= retrained.score(merchants(40_000, 0, seed=7))["flagged"].mean() <= 0.015
