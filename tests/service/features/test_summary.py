from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.features.prepared import PreparedArrays
from periscore.features.rows import FEATURES, feature_rows
from periscore.features.summary import daily_totals, rows_since, summarise
from periscore.inference.recipe import Recipe
from tests.service.features.histories import (
    FIRST_DAY,
    LONG_AGO,
    START,
    ZONE,
    burst,
    histories,
    prepared,
    steady,
)

INSTANT = pl.col("time").rank("dense", descending=True).over("merchant")


arrays = PreparedArrays.of_frame


def summary_of(records):
    return summarise([None], arrays(prepared(records)))[0]


def summarised(frame, cuts):
    """Summaries made in steps, each up to so many instants before the last, and what is left."""
    summaries = [None] * frame["merchant"].n_unique()
    for cut in sorted(cuts, reverse=True):
        part, frame = frame.filter(cut < INSTANT), frame.filter(cut >= INSTANT)
        if merchants := part["merchant"].unique().sort().to_list():
            renumbered = part.with_columns(pl.col("merchant").rank("dense") - 1)
            made = summarise([summaries[merchant] for merchant in merchants], arrays(renumbered))
            for merchant, summary in zip(merchants, made, strict=True):
                summaries[merchant] = summary
    return summaries, frame


def served(summaries, tail, begins=LONG_AGO, since=0, live=True):
    return rows_since(summaries, arrays(tail), begins, np.full(len(summaries), since), live)


def assert_same(found, which, expected):
    np.testing.assert_array_equal(found.values[which], expected.select(FEATURES).to_numpy())
    assert np.array(found.mcc)[which].tolist() == expected["mcc"].to_list()


@given(histories, st.lists(st.integers(1, 30), max_size=4), st.sampled_from([FIRST_DAY, LONG_AGO]))
def test_a_summary_and_the_transactions_since_give_the_rows_of_a_file(records, cuts, begins):
    frame = prepared(records, ZONE)
    summaries, tail = summarised(frame, cuts)
    assert_same(
        served(summaries, tail, begins, live=False),
        slice(None),
        feature_rows(frame, Recipe(), begins)
        .with_columns(day=pl.col("date").to_physical())
        .join(tail, ["merchant", "day"], "semi", maintain_order="left"),
    )
    found = served(summaries, tail, begins)
    live = feature_rows(frame, Recipe(live=True), begins)
    live = live.join(tail, ["merchant", "time"], "semi", maintain_order="left")
    moments = list(zip(found.merchant, found.time, strict=True))
    kept, latest = (
        rows.select("merchant", pl.col("time").to_physical()).rows()
        for rows in (live, frame.filter(INSTANT == 1))
    )
    assert moments == sorted({*kept, *latest})
    assert_same(found, [moments.index(moment) for moment in kept], live)


def test_a_busy_merchant_summarised_again_and_again_keeps_its_numbers():
    rng = np.random.default_rng(0)
    seconds = np.concatenate(
        [rng.integers(0, 100 * 86400, 2000), rng.integers(98 * 86400, 100 * 86400, 1500)]
    )
    frame = prepared(
        {
            "time": START + timedelta(seconds=int(second)),
            "payer": str(rng.zipf(1.2)),
            "country": str(rng.zipf(2)),
            "amount": rng.lognormal(3, 2),
        }
        for second in seconds
    )
    summaries, tail = summarised(frame, [2500, 1500, 900, 500, 320, 310, 300])
    whole = served([None], frame, since=tail["time"].to_physical().min())
    assert len(whole.time) > 5
    np.testing.assert_array_equal(served(summaries, tail).values, whole.values)


def test_a_summary_does_not_grow_with_the_transactions_of_the_same_payers():
    few, many = (summary_of(burst(0, n, payer="p") * k) for n, k in [(900, 1), (900, 20)])
    assert len(many) < 2 * len(few) < 30_000


def test_a_summary_forgets_what_no_window_reaches():
    months, year = (summary_of(steady(days, a_day=1)) for days in (70, 365))
    assert len(year) == pytest.approx(len(months), abs=8)


def test_only_the_latest_row_is_made_when_nothing_earlier_is_due():
    found = served([None], prepared(steady(3)), since=2**62)
    assert found.values[:, FEATURES.index("txn_count_7d")].tolist() == [12]


@pytest.fixture
def with_cents():
    events = [
        ("payment", 12_345_678.91),
        ("payment", None),
        ("refund", 0.01),
        ("payout", 7),
        ("dispute", 2),
    ]
    records = [burst(38, 1, type=type_, amount=amount)[0] for type_, amount in events]
    return summarised(prepared([*steady(40), *records]), [2])


def test_the_month_s_money_is_exact(with_cents):
    found = served(*with_cents)
    assert found.money[-1].tolist() == [12_348_678.91, 0.01, 7]
    assert found.unpriced[-1] == 1


def test_daily_totals_join_the_summary_and_the_transactions_since(with_cents):
    (summary,), tail = with_cents
    days = daily_totals(summary, arrays(tail))
    assert days["day"].to_list() == list(range(FIRST_DAY, FIRST_DAY + 40))
    assert days["volume"][-3:].to_list() == [100, 12_345_778.91, 100]
    assert days.select("sales", "refunds", "disputed", "paid_out").row(-2) == (6, 1, 2, 7)
