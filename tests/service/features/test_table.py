import signal
import subprocess
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from periscore.features import transactions
from periscore.inference.recipe import Recipe
from periscore.tables import limits
from periscore.tables.reader import Table
from periscore_training.simulation.transactions import Scenario, Simulation
from tests.support.servers import eventually
from tests.support.service import PERISCORE, cli

START = datetime(2026, 1, 1)


@pytest.fixture
def features(tmp_path):
    """The table, or with `ok=False` the message. Keywords are options that name a file."""

    def build(frame, *options, ok=True, **tables):
        frame.write_parquet(tmp_path / "in.parquet")
        for name, columns in tables.items():
            pl.DataFrame(columns).write_csv(tmp_path / f"{name}.csv")
            options += (f"--{name}", tmp_path / f"{name}.csv")
        out = tmp_path / "out.parquet"
        said = cli("features", tmp_path / "in.parquet", "--out", out, *options, ok=ok)
        return pl.read_parquet(out) if ok else said

    return build


def daily(days=10):
    return pl.DataFrame(
        {"merchant_id": merchant, "time": START + timedelta(days=day, hours=23), "amount": 5}
        for merchant in "ab"
        for day in range(days)
    )


def by_merchant(table, column):
    return dict(table.group_by("merchant_id").agg(column).rows())


def test_the_time_zone_decides_the_day(features):
    tokyo = features(daily(1), "--timezone", "Asia/Tokyo", "--times-in", "UTC")
    assert (features(daily(1))["date"][0], tokyo["date"][0]) == (date(2026, 1, 1), date(2026, 1, 2))


def test_live_rows_are_at_moments_and_are_chosen_by_the_local_day(features):
    options = "--timezone Asia/Tokyo --times-in UTC --live --since 2026-01-03 --until 2026-01-03"
    rows = features(daily(), *options.split())
    assert rows.select("merchant_id", "time", "txn_count_7d").rows() == [
        (merchant, datetime(2026, 1, 2, 23, tzinfo=UTC), 2) for merchant in "ab"
    ]


def test_a_plain_date_has_no_night(features):
    for dates in (pl.col("time").dt.date(), pl.col("time").dt.truncate("1d")):
        rows = features(daily(2).with_columns(dates), "--timezone", "America/Lima")
        assert rows.select("date", "night_share_1d").row(0) == (date(2026, 1, 1), None)


def test_the_same_layout_gives_the_same_columns(features):
    assert features(daily(1)).schema == features(daily(1).with_columns(amount=-5)).schema


def test_currencies_are_converted_and_round_in_their_own(features):
    frame = daily(1).with_columns(merchant_id=pl.lit("a"), amount=pl.Series([25, 3000]))
    frame = frame.with_columns(currency=pl.Series(["usd", "jpy"]))
    rows = features(frame, rates={"Currency": ["USD", "JPY"], "Rate": [2.0, 0.007]})
    assert rows.select("volume_1d", "round_amount_share_1d").row(0) == (71, 0.5)
    assert "JPY, USD, which cannot be added up" in features(frame, ok=False)
    for rates, said in (
        ({"currency": ["USD"], "rate": [1]}, "JPY, for which --rates has no rate"),
        ({"currency": ["USD", "JPY"], "rate": [1, 0]}, "is not a rate above zero"),
        ({"currency": ["USD", "usd"], "rate": [1, 2]}, "two rates for USD"),
    ):
        assert said in features(frame, rates=rates, ok=False)
    assert "--currency" in features(daily(), rates={"currency": ["USD"], "rate": [1]}, ok=False)


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl"])
def test_the_table_keeps_its_recipe(tmp_path, extension):
    daily(1).with_columns(currency=pl.lit("eur"), payer=1).write_csv(tmp_path / "in.csv")
    out = tmp_path / f"out.{extension}"
    cli("features", tmp_path / "in.csv", "--out", out, "--live", "--timezone", "Asia/Tokyo")
    expected = Recipe(timezone="Asia/Tokyo", rates={"EUR": 1}, live=True, fields=("payer",))
    assert (Table(out).recipe, Table(tmp_path / "in.csv").recipe) == (expected, None)


def test_a_fraud_list_labels_a_window_and_drops_later_days(features):
    listed = {"Merchant ID": ["a"], "Date": ["2026-01-06"]}
    rows = features(daily(), "--fraud-days", 2, frauds=listed)
    assert by_merchant(rows, "label") == {"a": [0, 0, 0, 1, 1, 1], "b": [0] * 10}
    assert rows["periscore_listed"].equals(rows["label"])
    stranger = {"merchant_id": ["z"], "date": ["2026-01-06"]}
    assert "No merchant of the fraud list" in features(daily(), frauds=stranger, ok=False)


@pytest.mark.parametrize("options", [(), ("--live",)])
def test_a_first_date_is_used_where_the_list_has_one(features, options):
    listed = {"merchant_id": ["a", "b"], "date": "2026-01-04", "first_date": ["2026-01-02", None]}
    rows = features(daily(), "--fraud-days", 1, *options, frauds=listed)
    assert by_merchant(rows, "label") == {"a": [0, 1, 1, 1], "b": [0, 0, 1, 1]}
    assert by_merchant(rows, "periscore_listed") == {"a": [0] * 4, "b": [0, 0, 1, 1]}
    backward = {**listed, "first_date": "2026-01-05"}
    assert "is later than its date" in features(daily(), frauds=backward, ok=False)


def test_onboarding_columns_are_joined(features, tmp_path):
    own = {"merchant_id": ["a"], "MCC": ["0742"], "Country": ["NA"], "limit": ["1,500.5"]}
    rows = features(daily(1).with_columns(mcc=5812), merchants=own)
    assert rows.select("mcc", "Country", "limit").rows() == [
        *(("0742", "NA", 1500.5), ("5812", None, None))
    ]
    assert Table(tmp_path / "out.parquet").recipe.attributes == ("mcc", "Country", "limit")
    for columns, said in (
        ({"merchant_id": ["a", "a"], "size": [1, 2]}, "different rows for 'a'"),
        ({"merchant_id": ["a"], "volume_1d": [1]}, "its own column 'volume_1d'"),
        ({"merchant_id": ["z"], "size": [1]}, "No merchant of the table"),
    ):
        assert said in features(daily(1), merchants=columns, ok=False)


def test_the_result_does_not_depend_on_row_order_or_on_how_the_work_is_cut(features, monkeypatch):
    frame = pl.concat(Simulation(Scenario(30, 20, fraud_share=0.2)).days())
    whole = features(frame)
    monkeypatch.setattr(transactions, "TRANSACTIONS_AT_ONCE", len(frame) // 3)
    monkeypatch.setattr(limits, "BATCH_CELLS", 4 * len(frame))
    assert features(pl.concat([frame.reverse(), frame.head(100)])).equals(whole)
    fraud = frame.filter(pl.col("label") == 1, pl.col("type").is_in(["payment", "refund"]))
    days = fraud.select("merchant_id", date=pl.col("time").dt.date())
    assert len(days) > 0
    assert whole.join(days, ["merchant_id", "date"], "semi")["label"].min() == 1
    assert whole["label"].sum() <= frame.filter(label=1).n_unique(
        ["merchant_id", pl.col("time").dt.date()]
    )


@pytest.mark.slow
def test_sigterm_leaves_no_scratch_folder(tmp_path):
    daily().write_csv(tmp_path / "in.csv")
    # The command waits in the middle of its work, however fast the machine is.
    program = (
        "import time; from periscore.features import table; from periscore.cli import main;"
        "table.feature_rows = lambda *_: (open('waiting', 'w').close(), time.sleep(600)); main()"
    )
    command = [PERISCORE[0], "-c", program, "features", "in.csv", "--out", "out/table.parquet"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            eventually((tmp_path / "waiting").exists, 120)
            assert len(list((tmp_path / "out").iterdir())) == 2
        finally:
            process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert list((tmp_path / "out").iterdir()) == []
