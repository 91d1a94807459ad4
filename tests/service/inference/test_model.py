from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from periscore.errors import PeriscoreError
from tests.support.rows import ORDINARY, merchants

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
    # The hand-built graph is linear, and overflows where a trained one does not.
    st.lists(st.floats(-(2.0**100), 2.0**100, width=32) | st.none(), min_size=8, max_size=8),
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


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, np.nan, np.float32("nan"), Decimal("NaN")])
@pytest.mark.parametrize("name", ["night_share", "mcc"])
def test_every_way_that_python_says_missing_is_missing(model, missing, name):
    assert model.score(ORDINARY | {name: missing}) == model.score(ORDINARY | {name: None})


def test_numpy_and_decimal_values_are_numbers(model):
    row = {"txn_count": np.int64(35), "volume": Decimal(1400), "mcc": np.int32(5812)}
    assert model.score(ORDINARY | row | {"online": np.True_}) == model.score(ORDINARY)


def test_a_pandas_series_is_one_row(model):
    frame = pd.DataFrame([ORDINARY | {"age": None}, ORDINARY]).convert_dtypes()
    assert model.score(frame.iloc[0]) == model.score(ORDINARY | {"age": None})


@pytest.mark.parametrize(
    "rows",
    [
        None,
        "volume",
        [1.0, 2.0],
        [[1.0]],
        {0: 1.0},
        {"volume": np.ones(2)},
        {"volume": pd.Timestamp("2026-01-01")},
        np.ones((2, 9)),
        pd.Series([1.0, 2.0]),
        pd.Series([1.0, 2.0], index=["volume", "volume"]),
        pl.Series("volume", [1.0]),
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_what_is_no_row_is_refused_in_words(model, rows):
    with pytest.raises(PeriscoreError):
        model.score(rows)
