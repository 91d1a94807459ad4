import numpy as np
import polars as pl
import pytest
import torch

from periscore.cli.demo.model import merchant_table
from periscore.errors import PeriscoreError
from periscore.progress import silent
from periscore_training.blanking import blanked
from periscore_training.detectors.auto.suspects import trusted
from periscore_training.evaluation.metrics import auroc, average_precision
from periscore_training.evaluation.summary import summary
from periscore_training.simulation.transactions import Scenario
from tests.support.models import train_quickly
from tests.support.rows import merchants

TEST = merchants(20_000, 300, seed=8)
FRAUD = TEST["label"].to_numpy() == 1


def ranking(model):
    return auroc(FRAUD, model.score(TEST)["score"].to_numpy())


def test_the_same_seed_gives_the_same_bundle(model):
    assert train_quickly(merchants()).bundle == model.bundle
    assert train_quickly(merchants(), seed=1).id != model.id


def test_the_promise_holds_on_new_rows_whole_and_with_gaps(model):
    ordinary = TEST.filter(label=0)
    assert 0.005 <= model.score(ordinary)["flagged"].mean() <= 0.015
    rows, rng = (
        model.columns.stack([model.columns.bind(row)[0] for row in ordinary.to_dicts()]),
        np.random.default_rng(0),
    )
    gappy = [blanked(rows, rate, rng) for rate in (0.2, 0.5)]
    gappy += [np.where(np.arange(9) % 3 == third, np.float32("nan"), rows) for third in range(3)]
    assert max(model.scores(rows).flagged(0.01).mean() for rows in gappy) <= 0.015


def test_the_expected_recall_is_what_new_frauds_get(model):
    expected = model.manifest.validation.recall
    assert (
        0.9
        < expected.low
        <= model.score(TEST.filter(label=1))["flagged"].mean()
        <= expected.high + 1e-9
    )


def test_a_known_share_of_hidden_fraud_costs_little_recall_and_keeps_the_promise():
    unlabelled = merchants(0, 245, seed=5).with_columns(label=0)
    table = pl.concat([merchants(), unlabelled], how="vertical_relaxed")
    unaware, aware = (train_quickly(table, hidden_fraud=h).score(TEST) for h in (0, 0.02))
    assert unaware["flagged"].filter(FRAUD).mean() < 0.7
    assert aware["flagged"].filter(FRAUD).mean() > 0.95
    assert aware["flagged"].filter(~FRAUD).mean() <= 0.015


def test_each_member_leaves_out_its_own_top_suspects_and_none_by_default():
    suspicion = torch.stack([torch.arange(1000.0), -torch.arange(1000.0)], 1)
    assert trusted(suspicion, 0).all()
    left_out = (~trusted(suspicion, 0.004)).nonzero().tolist()
    assert left_out == [[0, 1], [1, 1], [998, 0], [999, 0]]


def test_a_kind_of_fraud_that_no_label_showed_still_stands_out(model):
    strange = TEST.filter(label=0).head(100).with_columns(pl.col("volume") * 300, payers=1)
    assert model.score(strange)["p_value"].median() < 0.02


@pytest.mark.parametrize(
    ("rows", "frauds", "kind", "least"),
    [
        (3000, 0, "imad", 0.8),
        (3000, 1, "auto", 0.7),
        (3000, 5, "auto", 0.9),
        (465, 35, "auto", 0.97),
        (3000, 5000, "auto", 0.99),
    ],
)
def test_it_degrades_gracefully_with_any_number_of_labels(rows, frauds, kind, least):
    model = train_quickly(merchants(rows, frauds))
    assert model.manifest.training.model == kind
    assert ranking(model) > least
    assert (model.manifest.validation.recall is None) == (frauds < 5)
    too_few = model.manifest.validation.calibration_rows < 1000
    assert ("Too few rows to promise" in "".join(summary(model.bundle))) == too_few


def test_awkward_columns_train_and_a_leak_is_named():
    rng, table = np.random.default_rng(0), merchants(2000, 40)
    table = table.with_columns(
        heavy=rng.standard_cauchy(len(table)) ** 3,
        huge=pl.col("volume") * 1e12,
        extreme=rng.choice([-3e38, 0, 3e38], len(table)),
        tiny=rng.random(len(table)) * 1e-30,
        constant=7,
        empty=None,
        chargebacks=pl.when(label=1).then(pl.col("payers")),
    )
    model = train_quickly(table)
    assert model.score(table)["score"].is_finite().all()
    assert set(model.manifest.training.left_out) == {"constant", "empty"}
    assert [w.split("'")[1] for w in model.manifest.training.warnings if "leak" in w] == [
        "chargebacks"
    ]


@pytest.mark.parametrize("columns", [["mcc"], ["refund_rate"]])
@pytest.mark.parametrize("kind", ["auto", "imad"])
def test_a_single_column_trains(columns, kind):
    model = train_quickly(merchants(300, 10).select(*columns, "label"), model=kind)
    assert model.score(TEST.head())["score"].is_finite().all()


def test_on_simulated_merchant_days_it_is_good_imperfect_and_keeps_its_promise():
    table = merchant_table(Scenario(1200, 75, fraud_share=0.1), silent)
    day = (pl.col("date") - pl.col("date").min()).dt.total_days()
    model, later = train_quickly(table.filter(day.is_between(20, 59))), table.filter(day >= 60)
    scored, fraud = model.score(later), later["label"].to_numpy() == 1
    assert 0.4 < average_precision(fraud, scored["score"].to_numpy()) < 0.97
    assert 0.004 <= scored["flagged"].to_numpy()[~fraud].mean() <= 0.018


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        (merchants(10, 10), {}, "at least 20 rows"),
        (merchants(99, 0), {"model": "pia-wal"}, "needs rows labelled as fraud"),
        (merchants(99, 2), {"hidden_fraud": 0.02}, "--hidden-fraud needs"),
    ],
)
def test_what_cannot_be_trained_is_said(table, options, said):
    with pytest.raises(PeriscoreError, match=said):
        train_quickly(table, **options)


def test_cuda_trains_as_well_as_the_cpu_or_is_refused(model):
    if torch.cuda.is_available():
        assert ranking(train_quickly(merchants(), device="cuda")) == pytest.approx(
            ranking(model), abs=0.01
        )
    else:
        with pytest.raises(PeriscoreError, match="no GPU"):
            train_quickly(merchants(), device="cuda")
