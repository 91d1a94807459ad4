import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from periscore.errors import PeriscoreError
from tests.support.models import train_quickly
from tests.support.rows import FRAUD, ORDINARY, merchants

ROWS = merchants(300, 30, seed=5)


def test_a_row_scores_the_same_alone_batched_and_shuffled(model):
    whole = model.score(ROWS)["score"]
    alone = [model.score(row)["score"] for row in ROWS.iter_rows(named=True)]
    order = np.random.default_rng(0).permutation(len(ROWS))
    shuffled = model.score(ROWS[order].select(reversed(ROWS.columns)))["score"]
    assert alone == pytest.approx(whole.to_list(), abs=1e-5)
    assert shuffled.to_list() == pytest.approx(whole[order].to_list(), abs=1e-5)


def test_pandas_in_gives_pandas_out_with_its_index(model):
    frame = pd.DataFrame(ROWS.to_dicts(), index=range(1000, 1000 + len(ROWS)))
    scored = model.score(frame.astype({"mcc": "category", "age": "Int64"}))
    assert list(scored.index) == list(frame.index)
    assert scored["score"].tolist() == model.score(ROWS)["score"].to_list()


@given(
    st.lists(st.floats(width=32, allow_infinity=False) | st.none(), min_size=8, max_size=8),
    st.text("abc0123", max_size=4),
)
def test_every_assessed_row_has_a_finite_score_that_matches_its_p_value(model, numbers, mcc):
    result = model.score(dict(zip(ORDINARY, [*numbers, mcc + "x"], strict=True)))
    assert result["p_value"] == pytest.approx(norm.sf(result["score"]), rel=1e-9)
    assert result["flagged"] == (result["p_value"] <= 0.01)


def test_a_row_with_nothing_known_is_not_assessed(model):
    unassessed = {"score": None, "p_value": None, "flagged": False}
    assert model.score({"volume": float("nan")}) == unassessed
    assert model.score(pl.DataFrame([dict.fromkeys(ORDINARY)])).to_dicts() == [unassessed]
    assert model.score(ROWS.clear()).is_empty()
    assert model.score([]) == []


def test_a_frame_that_lacks_a_column_is_refused_unless_allowed(model):
    with pytest.raises(PeriscoreError, match=r"lacks the model's column 'volume'.*'volumes'"):
        model.score(ROWS.rename({"volume": "volumes"}))
    allowed = model.score(ROWS.drop("volume"), allow_absent=True)
    assert allowed.equals(model.score(ROWS.with_columns(volume=None)))


def test_reasons_name_a_planted_cause_nine_times_in_ten(model):
    frauds = merchants(0, 150, seed=6)
    results = model.score(frauds.to_dicts(), reasons=True)
    top = [[reason["feature"] for reason in result["reasons"][:3]] for result in results]
    assert np.mean([cause in own for cause, own in zip(frauds["cause"], top, strict=True)]) >= 0.9


def test_reasons_find_the_cause_among_hundreds_of_features(monkeypatch):
    def widened(table, seed):
        noise = np.random.default_rng(seed).normal(size=(len(table), 250))
        return pl.DataFrame(noise, orient="row").hstack(table)

    model, frauds = train_quickly(widened(merchants(3000), 0)), widened(merchants(0, 40, seed=6), 1)
    grouped = [result["reasons"][0] for result in model.score(frauds.to_dicts(), reasons=True)]
    assert np.mean(frauds["cause"].to_numpy() == [reason["feature"] for reason in grouped]) >= 0.9
    monkeypatch.setattr("periscore.inference.reasons.PROBED", frauds.width)
    singly = [result["reasons"][0] for result in model.score(frauds.to_dicts(), reasons=True)]
    assert grouped == [pytest.approx(reason, abs=0.002) for reason in singly]


def test_causes_that_back_each_other_up_are_all_named(model):
    reasons = model.score(FRAUD, reasons=True)["reasons"]
    assert {r["feature"] for r in reasons[:3]} == {"refund_rate", "night_share", "decline_rate"}
