import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore_training.blanking import blanked
from periscore_training.evaluation.metrics import auroc
from periscore_training.evaluation.summary import summary
from tests.support.models import train_quickly
from tests.support.rows import FRAUD as OBVIOUS
from tests.support.rows import merchants

pytestmark = pytest.mark.slow

TEST = merchants(20_000, 300, seed=8)
FRAUD = TEST["label"].to_numpy() == 1


@pytest.fixture(scope="module")
def model(trained_model):
    return trained_model


def ranking(model):
    return auroc(FRAUD, model.score(TEST)["score"].to_numpy())


@pytest.mark.slow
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
        <= expected.high + 0.01  # one member is a little weaker than five
    )


@pytest.mark.slow
def test_a_known_share_of_hidden_fraud_costs_little_recall_and_keeps_the_promise():
    unlabelled = merchants(0, 245, seed=5).with_columns(label=0)
    table = pl.concat([merchants(), unlabelled], how="vertical_relaxed")
    unaware, aware = (train_quickly(table, hidden_fraud=h).score(TEST) for h in (0, 0.02))
    assert unaware["flagged"].filter(FRAUD).mean() < 0.7
    assert aware["flagged"].filter(FRAUD).mean() > 0.95
    assert aware["flagged"].filter(~FRAUD).mean() <= 0.015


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
@pytest.mark.slow
def test_it_degrades_gracefully_with_any_number_of_labels(rows, frauds, kind, least):
    model = train_quickly(merchants(rows, frauds))
    assert model.manifest.training.model == kind
    assert ranking(model) > least
    assert (model.manifest.validation.recall is None) == (frauds < 5)
    too_few = model.manifest.validation.calibration_rows < 1000
    assert ("Too few rows to promise" in "".join(summary(model.bundle))) == too_few


@pytest.mark.slow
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
@pytest.mark.slow
def test_a_single_column_trains(columns, kind):
    model = train_quickly(merchants(300, 10).select(*columns, "label"), model=kind)
    assert model.score(TEST.head())["score"].is_finite().all()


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


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=8, max_size=8))
def test_the_graph_gives_any_finite_values_a_finite_score(model, numbers):
    assert np.isfinite(model.graph(np.array([[*numbers, 0]], np.float32))).all()


def test_a_row_scores_the_same_alone_and_batched(model):
    rows = TEST.head(300)
    alone = [model.score(row)["score"] for row in rows.iter_rows(named=True)]
    assert alone == pytest.approx(model.score(rows)["score"].to_list(), abs=1e-5)


def test_reasons_name_a_planted_cause_nine_times_in_ten(model):
    frauds = merchants(0, 150, seed=6)
    results = model.score(frauds.to_dicts(), reasons=True)
    top = [[reason["feature"] for reason in result["reasons"][:3]] for result in results]
    assert np.mean([cause in own for cause, own in zip(frauds["cause"], top, strict=True)]) >= 0.9


@pytest.mark.slow
def test_reasons_find_the_cause_among_hundreds_of_features(monkeypatch):
    def widened(table, seed):
        noise = np.random.default_rng(seed).normal(size=(len(table), 250))
        return pl.DataFrame(noise, orient="row").hstack(table)

    model, frauds = train_quickly(widened(merchants(3000), 0)), widened(merchants(0, 40, seed=6), 1)
    screened = [result["reasons"][0] for result in model.score(frauds.to_dicts(), reasons=True)]
    assert np.mean(frauds["cause"].to_numpy() == [reason["feature"] for reason in screened]) >= 0.9
    monkeypatch.setattr("periscore.inference.reasons.PROBED", frauds.width)
    singly = [result["reasons"][0] for result in model.score(frauds.to_dicts(), reasons=True)]
    assert screened == [pytest.approx(reason, abs=0.002) for reason in singly]


def test_causes_that_back_each_other_up_are_all_named(model):
    reasons = model.score(OBVIOUS, reasons=True)["reasons"]
    assert {r["feature"] for r in reasons[:3]} == {"refund_rate", "night_share", "decline_rate"}
