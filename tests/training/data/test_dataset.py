from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.tables.reader import Table
from periscore_training.data.dataset import read_dataset
from periscore_training.data.split import split_rows
from periscore_training.options import Options
from periscore_training.promise import Promise
from tests.support.rows import merchants

ROWS = merchants(300, 10).drop("cause")


def read(*sources, **options):
    return read_dataset([Table(source) for source in sources], Options(**options))


def test_ids_dates_and_dead_columns_are_left_out_with_a_reason():
    row = pl.int_range(pl.len())
    frame = ROWS.with_columns(
        line=row,
        reference=pl.format("ref {}", row),
        accountId=row // 2 * 977,
        opened=pl.format("2026-01-{}", row % 18 + 10),
        constant=1.5,
        blank=None,
        periscore_score=row * 0.1,
        band=pl.format("{} to 30", row % 3),
        country_id=row % 3,
    )
    schema, _ = read(frame, ignore=["AGE"])
    assert set(schema.left_out) == {
        "line",
        "reference",
        "accountId",
        "opened",
        "constant",
        "blank",
        "periscore_score",
        "age",
    }
    assert [f.name for f in schema.features if f.kind == "category"] == [
        "mcc",
        "band",
        "country_id",
    ]


def test_csv_and_parquet_give_the_same_rows(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv", separator=";", decimal_comma=True, null_value="NA")
    (schema, rows), (csv_schema, csv_rows) = read(ROWS), read(tmp_path / "rows.csv")
    assert schema == csv_schema
    np.testing.assert_array_equal(rows.values, csv_rows.values)


def test_one_stray_word_does_not_turn_numbers_into_categories():
    frame = ROWS.with_columns(ROWS["txn_count"].cast(pl.String).scatter(200, "pending"))
    with pytest.raises(
        PeriscoreError, match="'txn_count', data row 201: 'pending' is not a number"
    ):
        read(frame)
    assert read(frame, categorical=["txn_count"])[0].features[0].kind == "category"


@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (ROWS.rename({"label": "Class"}), {}, "Use --label Class"),
        (ROWS, {"label": "lable"}, "Did you mean 'label'"),
        (ROWS, {"ignore": ["volum"]}, "Did you mean 'volume'"),
        (ROWS.with_columns(sample_weight=0), {}, "not a weight above zero"),
        (ROWS.select("label", "merchant_id"), {}, "No column can be a feature"),
        (ROWS, {"fpr": 5}, "--fpr must be"),
    ],
)
def test_mistakes_are_named(frame, options, said):
    with pytest.raises(PeriscoreError, match=said):
        read(frame, **options)


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.5]))
def test_a_split_keeps_merchants_whole_and_calibrates_on_the_latest_days(seed, fraud_share):
    rng = np.random.default_rng(seed)
    merchant, day = np.divmod(np.arange(2000), 20)
    frame = pl.DataFrame(
        {
            "merchant_id": merchant,
            "date": [date(2026, 1, 1) + timedelta(days=int(d)) for d in day],
            "x": rng.random(2000),
            "label": (merchant < 100 * fraud_share) & (day > 16),
        }
    )
    schema, rows = read(frame)
    split = split_rows(schema, rows, Promise(0.2), rng)
    held_out_frauds = split.every_fraud[split.fraud_is_held_out]
    fitted = {*split.ordinary.merchant, *split.frauds.merchant}
    assert not fitted & {*split.calibration.merchant, *held_out_frauds.merchant}
    assert split.calibration.day.min() >= rows.day.min() + 8
    assert len(set(zip(split.frauds.merchant, split.folds, strict=True))) == split.frauds.merchants
    assert len(split.frauds) + len(held_out_frauds) == rows.fraud.sum()
