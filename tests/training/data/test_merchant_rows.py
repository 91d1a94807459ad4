from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.inference.recipe import Recipe
from periscore.tables.reader import Table
from periscore.tables.writer import write_table
from periscore_training.data.balance import fraud_draw
from periscore_training.data.dataset import read_dataset
from periscore_training.data.descriptions import with_descriptions
from periscore_training.data.fingerprints import fingerprints, trained_share
from periscore_training.data.fraud_days import best_run, with_fraud_days
from periscore_training.data.months import Months
from periscore_training.data.profile import leaking_gaps
from periscore_training.data.split import split_rows
from periscore_training.options import Options
from periscore_training.promise import Promise


def merchant_days(merchants, days, seed=0):
    merchant, day = np.divmod(np.arange(merchants * days), days)
    x, y = np.random.default_rng(seed).normal(size=(2, len(day)))
    dates = np.datetime64("2026-01-01") + day.astype("timedelta64[D]")
    return pl.DataFrame({"merchant_id": merchant, "date": dates, "x": x, "y": y, "label": 0})


def read(frame):
    return read_dataset([Table(frame)], Options())


DAY = (pl.col("date") - date(2026, 1, 1)).dt.total_days()


@given(st.integers(2, 100))
def test_months_cover_every_row_in_windows_of_thirty_days(days):
    _, rows = read(merchant_days(3, days))
    months = Months(rows)
    assert set(months.totals(np.ones(len(rows)))) == {months.days} == {min(days, 30)}
    assert all(months.peaks(rows.day == day).any() for day in np.unique(rows.day))


def test_a_busy_merchant_does_not_outweigh_the_others():
    quiet, busy = (
        merchant_days(200, 5),
        merchant_days(20, 1000).with_columns(pl.col("merchant_id") + 200),
    )
    label = pl.col("merchant_id").is_between(191, 200)
    schema, rows = read(pl.concat([quiet, busy]).with_columns(label=label))
    split = split_rows(schema, rows, Promise(), np.random.default_rng(0))
    assert np.bincount(split.ordinary.merchant).max() < 40
    assert np.ptp(np.unique(split.frauds.merchant, return_counts=True)[1]) <= 1
    assert len(split.every_fraud) == 1045


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12))
def test_the_best_run_has_the_highest_sum(values):
    sums = [sum(values[i:j]) for j in range(len(values) + 1) for i in range(j)]
    run = values[best_run(np.array(values, float))]
    assert run
    assert sum(run) == max(sums)


@pytest.mark.parametrize("days_late", [0, 8])
def test_the_days_of_fraud_are_found_among_those_before_a_catch(days_late):
    listed = (pl.col("merchant_id") < 30) & (DAY >= 10)
    truth = listed & DAY.is_between(35 - days_late, 39 - days_late)
    table = merchant_days(200, 40).with_columns(
        x=pl.col("x") + 4 * truth, label=listed, periscore_listed=listed
    )
    found = with_fraud_days(read(table)[1], np.random.default_rng(0)).fraud
    truth = table.select(truth).to_series().to_numpy()
    assert found[truth].mean() > 0.85
    assert truth[found].mean() > 0.85


def test_a_column_that_is_empty_in_some_frauds_and_nowhere_else_is_a_leak():
    fraud, third = pl.col("merchant_id") < 90, pl.col("merchant_id") % 3 == 0
    table = merchant_days(1500, 1).with_columns(
        label=fraud, x=pl.when(~(fraud & third)).then("x"), y=pl.when(~third).then("y")
    )
    schema, rows = read(table)
    assert leaking_gaps(schema.features, rows[~rows.fraud], rows[rows.fraud]) == {
        "x": "is empty in 33% of fraud rows and hardly any others"
    }


@pytest.mark.parametrize("days", [2, 100])
def test_training_rows_are_known_again_in_any_order_and_others_are_not(days):
    trained, others = merchant_days(200, days), merchant_days(200, days, seed=1)
    known = fingerprints(read(trained)[1])
    assert trained_share(read(trained.reverse())[1], known) == 1
    assert trained_share(read(others)[1], known) == 0
    assert trained_share(read(pl.concat([trained, others]))[1], known) == pytest.approx(
        0.5, abs=0.05
    )


def test_a_description_goes_to_its_column_in_any_spelling():
    features = with_descriptions(read(merchant_days(9, 9))[0], {"X": " Sales\n this week"})
    assert [feature.description for feature in features] == ["Sales this week", None]


def test_tables_that_were_made_in_different_ways_are_refused(tmp_path):
    for name, zone in (("a", "UTC"), ("b", "Asia/Tokyo")):
        write_table([merchant_days(9, 9)], tmp_path / f"{name}.parquet", Recipe(timezone=zone))
    a, b = Table(tmp_path / "a.parquet"), Table(tmp_path / "b.parquet")
    assert (
        read_dataset([Table(merchant_days(9, 9)), b], Options())[0].recipe.timezone == "Asia/Tokyo"
    )
    with pytest.raises(PeriscoreError, match=r"different settings \(timezone\)"):
        read_dataset([a, b], Options())


def test_a_fraud_that_follows_honest_trade_is_drawn_more_from_its_later_rows():
    _, frauds = read(merchant_days(2, 100))
    drawn = frauds[fraud_draw(frauds, frauds.merchant == 0, np.random.default_rng(0))]
    late = drawn.day >= frauds.day.min() + 50
    assert [late[drawn.merchant == own].sum() for own in np.unique(frauds.merchant)] == [75, 50]
