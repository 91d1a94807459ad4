from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from periscore.clock import now
from periscore_training.simulation.kinds import FRAUDS
from periscore_training.simulation.transactions import Scenario, Simulation, currency_rates
from tests.support.service import cli

SCENARIO = Scenario(200, 50, fraud_share=0.3, seed=1)
TRUTH = Simulation(SCENARIO).truth()


def simulated(scenario):
    return pl.concat(Simulation(scenario).days())


@pytest.fixture(scope="module")
def transactions():
    return simulated(SCENARIO).join(TRUTH, "merchant_id", "left", maintain_order="left")


def test_a_seed_always_gives_the_same_transactions():
    small = Scenario(20, 10, fraud_share=0.5)
    simulation = Simulation(small)
    assert_frame_equal(pl.concat(simulation.days()), pl.concat(simulation.days()))
    assert_frame_equal(simulated(small), simulated(small))
    assert not simulated(small).equals(simulated(replace(small, seed=1)))


def test_records_are_in_order_with_ids_and_every_type(transactions):
    assert transactions["id"].is_unique().all()
    assert transactions["time"].is_sorted()
    assert transactions["amount"].min() > 0
    assert set(transactions["type"]) == {"payment", "refund", "dispute", "payout"}
    assert set(transactions["currency"]) == {"EUR"}


def test_only_listed_merchants_have_fraud_and_only_disputes_come_after_it(transactions):
    frauds, day = transactions.filter(label=1), pl.col("time").dt.date()
    assert set(frauds["kind"]) == set(FRAUDS)
    assert frauds.filter(day < pl.col("first_date")).is_empty()
    assert set(frauds.filter(day > pl.col("date"))["type"]) == {"dispute"}


def test_some_merchants_are_fraudulent_from_their_first_sale(transactions):
    sales = transactions.filter(pl.col("kind").is_in(["fake_shop", "shell"]), type="payment")
    assert set(sales["label"]) == {1}


def test_a_burst_lasts_an_hour(transactions):
    bursts = transactions.filter(kind="testing_burst", label=1, type="payment")
    spans = bursts.group_by("merchant_id").agg(pl.col("time").max() - pl.col("time").min())
    assert 0 < spans["time"].dt.total_minutes().max() <= 60


def test_a_dispute_follows_its_payment_by_weeks(transactions):
    keys = ["merchant_id", "payer", "amount"]
    paid = transactions.filter(type="payment").group_by(keys).agg(paid=pl.col("time").min())
    disputes = transactions.filter(type="dispute").join(paid, keys, "left")
    days = (disputes["time"] - disputes["paid"]).dt.total_days()
    assert not days.has_nulls()
    assert days.min() >= 4
    assert days.median() > 10


def test_no_more_is_paid_out_than_came_in(transactions):
    signed = pl.when(type="payment").then("amount").otherwise(-pl.col("amount"))
    settled = transactions.filter(status="approved")
    balances = settled.with_columns(balance=signed.cum_sum().over("merchant_id"))
    assert balances.filter(type="payout")["balance"].min() > -0.01


def test_other_currencies_change_the_amounts_and_not_their_worth():
    small = Scenario(100, 3)
    mixed = simulated(replace(small, currencies=True)).join(currency_rates(), "currency")
    assert mixed["currency"].n_unique() == 4
    assert (mixed.filter(currency="JPY")["amount"] % 1 == 0).all()
    worth = (mixed["amount"] * mixed["rate"]).sum()
    assert worth == pytest.approx(simulated(small)["amount"].sum(), rel=0.05)


def test_a_single_merchant_and_day_can_be_simulated():
    assert set(simulated(Scenario(1, 1, fraud_share=1))["merchant_id"]) == {"m-0001"}


def test_the_command_can_end_yesterday_and_writes_rates_that_features_takes(tmp_path):
    out, rates = tmp_path / "transactions.csv", tmp_path / "rates.csv"
    yesterday = now().date() - timedelta(days=1)
    cli("simulate", "--merchants", 30, "--days", 2, "--recent", "--out", out, "--rates", rates)
    cli("features", out, "--rates", rates, "--out", tmp_path / "table.parquet")
    last = pl.read_parquet(tmp_path / "table.parquet")["date"].max()
    assert yesterday <= last < now().date()
