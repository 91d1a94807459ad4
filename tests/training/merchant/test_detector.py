"""From simulated transactions to a trained bundle, as a user goes."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from periscore.features.layout import FileLayout
from periscore.features.table import TableOptions, build_features
from periscore.features.transactions import Transactions
from periscore.inference.model import Model
from periscore.tables.reader import Table
from periscore_training.evaluation.assessment import assess
from periscore_training.evaluation.summary import summary
from periscore_training.options import Options
from periscore_training.simulation.transactions import Scenario, Simulation
from periscore_training.trainer import train_bundle
from tests.support.models import QUICK, train_quickly

pytestmark = pytest.mark.slow

LATER, ATTACK_DAY = datetime(2026, 3, 12), datetime(2026, 3, 20, 10)
# Payments, their amount, and the share declined.
ATTACKS = {"bust-out": (200, 2500, 0), "card testing": (300, 1, 0.8), "huge sales": (4, 90_000, 0)}


def table_of(transactions, path, *, live=True, since=date.min, until=date.max):
    options = TableOptions(live=live, span=(since, until))
    build_features(Transactions(Table(transactions), FileLayout()), path, options)
    return Table(path)


@pytest.fixture(scope="module")
def transactions():
    return pl.concat(Simulation(Scenario(400, 100, fraud_share=0.2, seed=3)).days())


@pytest.fixture(scope="module")
def tables(transactions, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    earlier = table_of(transactions, folder / "earlier.parquet", until=date(2026, 3, 11))
    return earlier, table_of(transactions, folder / "later.parquet", since=LATER.date())


@pytest.fixture(scope="module")
def labelled(tables):
    return Model(train_bundle([tables[0]], Options(), preset=QUICK))


@pytest.fixture(scope="module")
def unlabelled(tables):
    rows = pl.read_parquet(tables[0].paths[0]).filter(
        pl.col("label").max().over("merchant_id") == 0
    )
    return train_quickly(rows.drop("label"))


def test_a_live_table_needs_no_options_and_gets_a_promise_per_merchant(labelled, tables):
    manifest = labelled.manifest
    assert (manifest.alert_rate, manifest.recipe) == (0.02, tables[0].recipe)
    assert manifest.fpr == manifest.fpr_for(0.02)
    assert summary(labelled.bundle)[1].startswith("Expected to catch")


def test_on_later_days_it_is_good_imperfect_and_agrees_with_its_own_interval(labelled, tables):
    figures = assess(labelled, tables[1]).figures
    assert figures.merchants.caught.low > 3 * figures.merchants.honest_alerted.high
    assert figures.merchants.caught.value < 0.97
    expected, real = labelled.manifest.validation.honest_alerted, figures.merchants.honest_alerted
    assert max(expected.low, real.low) < min(expected.high, real.high)
    assert "Too few merchants to promise" in labelled.manifest.training.warnings[0]
    assert not figures.warnings


def test_the_wildest_values_get_a_finite_score(labelled, unlabelled):
    wild = np.float32([np.nan, 0, -1, 3.4e38, -3.4e38, 1e-38])
    for model in (labelled, unlabelled):
        rows = np.random.default_rng(0).choice(wild, (500, len(model.columns.names)))
        assert np.isfinite(model.graph(rows)).all()


def test_training_rows_are_pointed_out(labelled, tables):
    assert "trained on about 100% of these rows" in assess(labelled, tables[0]).figures.warnings[0]


def test_without_labels_it_is_far_better_than_chance(unlabelled, tables):
    merchants = assess(unlabelled, tables[1]).figures.merchants
    assert merchants.caught.low > 2 * merchants.honest_alerted.high


def test_rows_that_lost_their_recipe_still_train_as_live_and_say_so(unlabelled):
    assert (unlabelled.manifest.alert_rate, unlabelled.manifest.recipe) == (0.02, None)
    assert "--recipe-from" in "".join(summary(unlabelled.bundle))


def test_plain_attacks_are_flagged_on_the_day_with_or_without_labels(
    transactions, labelled, unlabelled, tmp_path
):
    grocers = transactions.filter(pl.col("label").max().over("merchant_id") == 0, mcc="5411")
    old, rng = grocers["merchant_id"].unique(maintain_order=True), np.random.default_rng(0)
    attacks = pl.concat(
        pl.DataFrame(
            {
                "merchant_id": merchant,
                "time": np.datetime64(ATTACK_DAY) + np.arange(count) * np.timedelta64(10, "s"),
                "amount": amount * rng.uniform(0.8, 1.2, count),
                "status": np.where(rng.random(count) < declined, "declined", "approved"),
                "mcc": "5411",
            }
        )
        for number, (name, (count, amount, declined)) in enumerate(ATTACKS.items())
        for merchant in (old[number], f"new {name}")
    )
    laid, day = pl.concat([grocers, attacks], how="diagonal"), ATTACK_DAY.date()
    table_of(laid, tmp_path / "day.parquet", since=day, until=day)
    rows = pl.read_parquet(tmp_path / "day.parquet")
    for model in (labelled, unlabelled):
        flagged = rows["merchant_id"].filter(model.score(rows)["flagged"])
        assert set(attacks["merchant_id"]) <= set(flagged)


def test_a_daily_table_gets_a_promise_per_row(transactions, tmp_path):
    table_of(transactions, tmp_path / "daily.parquet", live=False)
    rows, later = pl.read_parquet(tmp_path / "daily.parquet"), pl.col("date") >= LATER.date()
    model = train_quickly(rows.filter(~later))
    figures = assess(model, Table(rows.filter(later))).figures
    assert (model.manifest.fpr, model.manifest.alert_rate) == (0.01, None)
    assert 0.4 < figures.average_precision < 0.97
    # Seventy days are too few to hold it closely: disputes and long windows are still filling.
    assert 0.004 <= figures.fpr.value <= 0.025
