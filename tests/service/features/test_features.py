from collections import Counter
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.features import pipeline
from periscore.features.intake import FileLayout
from periscore.features.table import FraudList, build_features
from periscore.tables.reader import Table
from periscore_training.simulation.merchants import SCHEMES
from periscore_training.simulation.transactions import Scenario, Simulation

START = datetime(2026, 1, 1)
SCHEMA = {
    "m": pl.String,
    "t": pl.Datetime,
    "a": pl.Float64,
    "payer": pl.String,
    "status": pl.String,
    "refund": pl.Boolean,
}
transaction = st.tuples(
    st.sampled_from(["01", "1"]),
    st.integers(0, 70 * 24).map(lambda hours: START + timedelta(hours=hours)),
    st.none() | st.sampled_from([10.0, 0.1, 33.33, 1e9]),
    st.none() | st.sampled_from("pqr"),
    st.sampled_from(["approved", "Approved", "declined"]),
    st.sampled_from([False, False, True]),
)
transactions = st.lists(transaction, min_size=1, max_size=50).map(
    lambda rows: pl.DataFrame(rows, SCHEMA, orient="row")
)


@pytest.fixture
def features(tmp_path):
    def build(frame, frauds=None, **layout):
        build_features(
            Table(frame), FileLayout("m", "t", "a", **layout), tmp_path / "out.parquet", frauds
        )
        return pl.read_parquet(tmp_path / "out.parquet")

    return build


@given(transactions, st.integers(0, 49))
def test_a_row_uses_nothing_later_than_its_day(features, frame, pick):
    last = frame["t"][pick % len(frame)].date()
    earlier = features(frame.filter(pl.col("t").dt.date() <= last))
    assert earlier.equals(features(frame).filter(pl.col("date") <= last))


def by_definition(rows):
    sold = [r["a"] for r in rows if r["status"] != "declined" and not r["refund"]]
    sales = [amount for amount in sold if amount is not None]
    payers = Counter(r["payer"] for r in rows if r["payer"])
    n = payers.total()
    return {
        "txn_count": len(rows),
        "volume": None if sold and not sales else sum(sales),
        "avg_ticket": sum(sales) / len(sales) if sales else None,
        "max_ticket": max(sales, default=None),
        "round_amount_share": sum(a % 10 == 0 for a in sales) / len(sales) if sales else None,
        "night_share": sum(r["t"].hour < 6 for r in rows) / len(rows) if rows else None,
        "decline_rate": sum(r["status"] == "declined" for r in rows) / len(rows) if rows else None,
        "payer_count": len(payers) or None,
        "payer_concentration": sum(k * (k - 1) for k in payers.values()) / (n * (n - 1))
        if n > 1
        else None,
        "new_payer_share": sum(r["new"] for r in rows if r["payer"]) / n if n else None,
    }


@given(transactions)
def test_each_feature_is_what_its_name_says(features, frame):
    day = pl.col("t").dt.date()
    rows = frame.with_columns(day=day).to_dicts()
    for row in rows:
        same = [r for r in rows if (r["m"], r["payer"]) == (row["m"], row["payer"])]
        row["new"] = not any(0 < (row["day"] - r["day"]).days <= 30 for r in same)
    for found in features(frame).to_dicts():
        own = [((found["date"] - r["day"]).days, r) for r in rows if r["m"] == found["merchant_id"]]
        for days in (1, 7, 30):
            present = by_definition([r for ago, r in own if 0 <= ago < days])
            assert {name: found[f"{name}_{days}d"] for name in present} == pytest.approx(present)
            past = by_definition([r for ago, r in own if days <= ago < days + 30])
            known = min(max(ago for ago, _ in own) + 1 - days, 30)
            usable = known >= 7 and past["txn_count"]
            pace = present["txn_count"] / days / (past["txn_count"] / known) if usable else None
            assert found[f"txn_count_{days}d_vs_past"] == pytest.approx(pace)
            reach = (
                usable
                and present["payer_count"]
                and past["payer_count"]
                and present["payer_count"] / past["payer_count"]
            )
            assert found[f"payer_count_{days}d_vs_past"] == pytest.approx(reach or None)


def daily(days=10):
    return pl.DataFrame(
        [
            {"m": m, "t": START + timedelta(days=d, hours=23), "a": 5}
            for m in "ab"
            for d in range(days)
        ]
    )


def test_the_time_zone_decides_the_day(features):
    tokyo = features(daily(1), timezone="Asia/Tokyo", clock="UTC")
    assert (features(daily(1))["date"][0], tokyo["date"][0]) == (date(2026, 1, 1), date(2026, 1, 2))


@pytest.mark.parametrize(
    ("sale", "refund", "volume", "share"),
    [(3, 1, 3, 0.25), (None, 1, None, None), (3, None, 3, None)],
)
def test_an_absent_amount_is_not_zero(features, sale, refund, volume, share):
    frame = pl.DataFrame({"m": "a", "t": START, "a": [sale, refund], "refund": [False, True]})
    assert features(frame).select("volume_1d", "refund_volume_share_1d").row(0) == (volume, share)


def test_a_fraud_list_labels_a_window_and_drops_later_days(features):
    listed = FraudList(Table(pl.DataFrame({"Merchant ID": ["a"], "Date": ["2026-01-06"]})), days=2)
    labels = dict(features(daily(), listed).group_by("merchant_id").agg("label").rows())
    assert labels == {"a": [0, 0, 0, 1, 1, 1], "b": [0] * 10}
    with pytest.raises(PeriscoreError, match="No merchant of the fraud list"):
        features(daily(), FraudList(Table(pl.DataFrame({"m": ["z"], "date": ["2026-01-06"]}))))


def test_an_unknown_status_is_not_guessed(features):
    frame = daily(1).with_columns(status=pl.Series(["05", "00"]))
    with pytest.raises(PeriscoreError, match="'05' is not a known status"):
        features(frame)
    assert features(frame, approved=("00",))["decline_rate_1d"].to_list() == [1, 0]


def test_the_result_does_not_depend_on_row_order_or_on_how_the_work_is_cut(features, monkeypatch):
    frame = pl.concat(Simulation(Scenario(30, 20, fraud_share=0.2)).days()).rename(
        {"merchant_id": "m", "time": "t", "amount": "a"}
    )
    whole = features(frame)
    monkeypatch.setattr(pipeline, "TRANSACTIONS_AT_ONCE", 300)
    assert features(frame.reverse()).equals(whole)
    assert whole["label"].sum() == len(
        frame.filter(label=1).select("m", pl.col("t").dt.date()).unique()
    )


def test_the_simulation_is_seeded_and_has_every_kind_of_fraud():
    first, again, other = (
        Simulation(Scenario(100, 15, fraud_share=0.1, seed=seed)) for seed in (1, 1, 2)
    )
    rows = pl.concat(first.days())
    assert rows.equals(pl.concat(again.days()))
    assert not rows.equals(pl.concat(other.days()))
    assert set(first.truth()["kind"]) == set(SCHEMES)
    assert set(rows.filter(label=1)["merchant_id"]) <= set(first.truth()["merchant_id"])
