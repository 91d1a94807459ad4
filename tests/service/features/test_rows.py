import math
from datetime import timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.features import rows
from periscore.features.rows import FEATURES, HISTORY_DAYS, feature_names, feature_rows
from periscore.inference.recipe import Recipe
from tests.service.features import reference
from tests.service.features.histories import (
    DAY,
    FIRST_DAY,
    LONG_AGO,
    START,
    ZONE,
    burst,
    histories,
    prepared,
    steady,
    table,
)

DEFINED = [name for name in FEATURES if not name.endswith("_surprise")]


def agree(found, expected):
    if found is None or expected is None:
        return found is expected
    return math.isclose(found, expected, rel_tol=1e-5, abs_tol=1e-9)


@given(histories, st.booleans())
def test_each_feature_is_what_its_definition_says(records, live):
    for (merchant,), found in table(records, zone=ZONE, live=live).group_by("merchant"):
        own = reference.annotated([r for r in records if r["merchant"] == merchant], ZoneInfo(ZONE))
        last_of_day = {record["local"].date(): record["time"] for record in own}
        for row in found.tail(8).to_dicts():
            expected = reference.row(own, row["time"] if live else last_of_day[row["date"]])
            assert row["mcc"] == expected["mcc"]
            wrong = [name for name in DEFINED if not agree(row[name], expected[name])]
            assert {name: (row[name], expected[name]) for name in wrong} == {}


@given(histories, st.data())
def test_neither_a_row_nor_its_being_kept_depends_on_anything_later(records, data):
    last = data.draw(st.sampled_from(records))["time"]
    earlier = table([record for record in records if record["time"] <= last], live=True)
    assert earlier.equals(table(records, live=True).filter(pl.col("time") <= last))


@given(histories)
def test_a_row_ignores_other_merchants_and_the_order_within_an_instant(records):
    alone = table([record for record in records if record["merchant"] == 0][::-1], live=True)
    assert alone.equals(table(records, live=True).filter(merchant=0))


def test_a_row_needs_only_the_recent_days_and_the_first_transaction():
    records = [
        r | {"payer": str(n % 117), "country": "abb"[n % 3]} for n, r in enumerate(steady(130))
    ]
    needed = [records[0], *records[-4 * HISTORY_DAYS :]]
    assert table(needed).tail(1).equals(table(records).tail(1))


def test_rows_do_not_depend_on_how_many_are_computed_at_once(monkeypatch):
    whole = table(steady(20), live=True)
    monkeypatch.setattr(rows, "MOMENTS_AT_ONCE", 7)
    assert table(steady(20), live=True).equals(whole)


@given(histories, st.integers(1, 20), st.booleans())
def test_a_long_history_gives_the_same_rows_a_few_days_at_a_time(records, at_once, live):
    whole = table(records, zone=ZONE, live=live)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "TRANSACTIONS_AT_ONCE", at_once)
        assert table(records, zone=ZONE, live=live).equals(whole)


@pytest.mark.parametrize(
    ("sale", "refund", "volume", "share"),
    [(3, 1, 3, 0.25), (None, 1, None, None), (3, None, 3, None)],
)
def test_an_absent_amount_is_not_zero(sale, refund, volume, share):
    found = table(
        [{"time": START, "amount": sale}, {"time": START, "amount": refund, "type": "refund"}]
    )
    assert found.select("volume_1d", "refund_volume_share_1d").row(0) == (volume, share)


def test_a_merchant_that_was_already_trading_is_not_new():
    found = table(steady(95), begins=FIRST_DAY)
    assert found["merchant_age_days"].to_list() == [None] * 30 + [30] * 65
    assert found["merchant_age_hours"].to_list() == [None] * 30 + [720] * 65
    assert table(steady(3), begins=FIRST_DAY - 7)["merchant_age_days"].to_list() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "days"), [("1d", 30), ("7d", 36), ("30d", 59), ("1d_vs_past", 60), ("30d_vs_past", 89)]
)
def test_nobody_is_called_a_new_payer_for_want_of_history(name, days):
    shares = table(steady(95, payer="regular"), begins=FIRST_DAY)[f"new_payer_share_{name}"]
    assert shares.to_list() == [None] * days + [0] * (95 - days)


def test_no_hour_is_invented_for_a_plain_date():
    records = [{"time": START + day * DAY, "timed": False} for day in range(40)] * 2
    found = table(records, live=True)
    hourly = found.select(pl.col("^.*(_1h|_24h|hours|night).*$"))
    assert hourly.width > 30
    assert hourly.count().sum_horizontal().item() == 0
    assert found["txn_count_1d"].to_list() == [2] * 40
    assert found["txn_count_3d_surprise"][-1] == pytest.approx(0, abs=0.1)


def test_a_clock_set_back_across_midnight_does_not_reopen_the_day():
    # Newfoundland's went from 00:01 to 23:01.
    midnight = START.replace(year=2006, month=10, day=29, hour=2, minute=30)
    records = [{"time": midnight + timedelta(minutes=minutes)} for minutes in (-5, 0, 5, 90)]
    assert table(records, zone="America/St_Johns")["txn_count_1d"].to_list() == [1, 3]


def test_the_columns_depend_on_the_fields_alone():
    plain = table(steady(1), fields=("payer",))
    assert plain.columns == ["merchant", "date", *feature_names(["payer"])]
    assert {"refund_rate_1d", "payer_count_1d"} <= set(plain.columns)
    assert not {"decline_rate_1d", "dispute_rate_30d", "country_count_1d"} & set(plain.columns)
    assert feature_names(Recipe().fields) == list(FEATURES)


def test_a_merchant_s_first_transactions_get_rows_and_few_of_a_flood_do():
    counts = table(burst(0, 5000), live=True)["txn_count_1d"]
    assert counts[:8].to_list() == [1, 2, 3, 4, 5, 6, 8, 10]
    assert len(counts) < 60
    assert (counts[8:] / counts[7:-1]).max() < 1.35


@pytest.mark.parametrize("event", [{"amount": 900.0}, {"type": "dispute"}, {"type": "payout"}])
def test_a_notable_transaction_gets_a_row(event):
    evening = {"time": START + timedelta(days=39, hours=22)}
    assert table([*steady(40), evening], live=True)["time"][-1] < evening["time"]
    assert table([*steady(40), evening | event], live=True)["time"][-1] == evening["time"]


def test_a_row_is_fraud_once_a_transaction_of_its_day_is():
    labels = [False, True, False, None, None, None, None, False, None]
    frame = prepared(steady(3, a_day=3)).with_columns(label=pl.Series(labels))
    daily, live = (feature_rows(frame, Recipe(live=live), LONG_AGO) for live in (False, True))
    assert daily["label"].to_list() == [True, None, False]
    assert live["label"][:4].to_list() == [False, True, True, None]
