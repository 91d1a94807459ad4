import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from periscore.errors import PeriscoreError
from periscore.features.layout import FileLayout
from periscore.features.transactions import Transactions
from periscore.inference.model import Model
from periscore.inference.recipe import Recipe
from periscore.tables.reader import Table
from periscore_training.evaluation.assessment import assess
from periscore_training.evaluation.lines import in_lines
from tests.support.bundles import linear_bundle
from tests.support.service import cli

FIRST = date(2026, 1, 1)
MODEL = Model(linear_bundle(["x", "y"], {"x": 1}))
OTHER = Model(linear_bundle(["x", "y"], {"y": 1}))
FLAGGED = 5.0


def days(merchant, flagged=(), fraud=(), y=0.0):
    return pl.DataFrame(
        {
            "merchant_id": merchant,
            "date": [FIRST + timedelta(days=day) for day in range(60)],
            "x": [FLAGGED * (day in flagged) for day in range(60)],
            "y": y,
            "label": [int(day in fraud) for day in range(60)],
        }
    )


TABLE = pl.concat(
    [
        days("on its second day", flagged=[11, 12], fraud=range(10, 14)),
        days("only before its fraud", flagged=[3], fraud=range(40, 44), y=1.0),
        days("honest, twice in a month", flagged=[5, 6]),
        *(days(f"honest {number}") for number in range(9)),
    ]
)
PAYMENTS = pl.DataFrame(
    [
        (merchant, datetime(2026, 1, 1, 12) + timedelta(days=day), *payment)
        for merchant, first in (("on its second day", 10), ("only before its fraud", 40))
        for day in range(first, first + 4)
        for payment in [
            (100.0, "payment", "approved", 1),
            (900.0, "payment", "declined", 1),
            (800.0, "payout", "approved", 1),
            (7.0, "payment", "approved", 0),
        ]
    ],
    ["merchant_id", "time", "amount", "type", "status", "label"],
    orient="row",
)


def figures(table=TABLE, payments=None, model=MODEL, **options):
    records = None if payments is None else Transactions(Table(payments), FileLayout()).records()
    return assess(model, Table(table), records=records, **options).figures


def test_a_merchant_is_caught_once_and_only_from_the_start_of_its_fraud():
    merchants = figures().merchants
    assert (merchants.fraudulent, merchants.honest, merchants.caught.value) == (2, 10, 0.5)
    assert merchants.hours_to_alert.value == 48
    assert (merchants.honest_alerted.value, merchants.honest_days) == (1 / 20, 30)
    assert merchants.alerts_a_day.value == pytest.approx(3 / 60)
    assert merchants.stopped is None


def test_only_fraudulent_money_that_went_through_after_the_alert_is_stopped():
    merchants = figures(payments=PAYMENTS).merchants
    assert (merchants.money, merchants.money_stopped, merchants.stopped.value) == (800, 200, 0.25)
    assert merchants.hours_to_alert.value == 36


def test_without_labels_all_payments_of_a_day_of_fraud_count():
    assert figures(payments=PAYMENTS.drop("label")).merchants.money == 8 * 107


def test_a_daily_row_exists_at_the_end_of_its_local_day():
    model = Model(linear_bundle(["x"], {"x": 1}, recipe=Recipe(timezone="Asia/Tokyo").model_dump()))
    assert figures(payments=PAYMENTS, model=model).merchants.hours_to_alert.value == 36 - 9


def test_the_order_of_the_rows_changes_nothing():
    shuffled = TABLE.sample(fraction=1, shuffle=True, seed=0)
    assert figures(shuffled, PAYMENTS).merchants == figures(TABLE, PAYMENTS).merchants


def test_transactions_of_other_merchants_are_refused():
    with pytest.raises(PeriscoreError, match="holds nothing on the table's days of fraud"):
        figures(payments=PAYMENTS.with_columns(merchant_id=pl.lit("someone else")))


def test_the_simple_rule_alerts_no_more_honest_merchants():
    found = figures(TABLE.with_columns(y=-pl.col("label") * 3.0))
    assert (found.simple_rule.rule, found.simple_rule.caught.value) == ("y < 0", 1)
    assert found.simple_rule.honest_alerted.value <= found.merchants.honest_alerted.value


def test_a_comparison_pairs_merchants_at_the_same_rate():
    comparison = figures(payments=PAYMENTS, against=OTHER).comparison
    assert (comparison.only_this_caught, comparison.only_against_caught) == (1, 1)
    assert comparison.caught_gain.low < comparison.caught_gain.value == 0
    assert comparison.stopped_gain.value == pytest.approx((0.5 - 0.75) / 2)


def test_a_model_whose_scores_are_only_higher_gains_nothing():
    rng = np.random.default_rng(0)
    label = np.arange(2000) < 100
    table = pl.DataFrame({"x": rng.normal(size=2000) + 2 * label, "y": 0.0, "label": label})
    eager = Model(linear_bundle(["x"], {"x": 1}, bias=2.0))
    found = figures(table, against=eager)
    assert found.comparison.caught_gain.value == 0
    assert found.comparison.against_figures.honest_alerted.value == pytest.approx(found.fpr.value)


def test_sampled_rows_are_compared_by_their_weights():
    table = pl.DataFrame(
        {"x": [5, 0, 0, 0], "y": [0, 5, 0, 0], "label": [1, 1, 0, 0], "sample_weight": [1, 9, 1, 5]}
    )
    found = figures(table, against=OTHER)
    assert found.merchants is None
    assert found.comparison.caught_gain.value == pytest.approx(0.1 - 0.9)


@pytest.mark.parametrize("label", [0, 1])
def test_a_table_of_one_class_gets_what_can_be_said(label):
    found = figures(TABLE.with_columns(label=label))
    assert (found.merchants.caught is None) == (label == 0)
    assert ("Honest merchants alerted" in "".join(in_lines(found))) == (label == 0)


def test_the_command_gives_it_all_as_words_json_and_a_page(tmp_path):
    TABLE.write_csv(table := tmp_path / "table.csv")
    PAYMENTS.write_csv(payments := tmp_path / "payments.csv")
    MODEL.save(tmp_path / "model")
    OTHER.save(tmp_path / "other")
    command = ["evaluate", tmp_path / "model", table, "--transactions", payments]
    command += ["--against", tmp_path / "other"]
    assert "Money stopped: 25%" in cli(*command, "--report", tmp_path / "report.html")
    assert json.loads(cli(*command, "--json"))["comparison"]["against"] == OTHER.id
    assert "200 of 800 in all" in (tmp_path / "report.html").read_text()
