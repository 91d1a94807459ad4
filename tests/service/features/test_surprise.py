from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.service.features.histories import START, burst, steady, table

SURPRISES = pl.col("^.*_surprise$")


def last_row(records):
    return table(records).row(-1, named=True)


def test_the_same_share_surprises_more_among_more_transactions():
    def surprise(count):
        attempts = burst(62, 2 * count, status="declined") + burst(62, count)
        return last_row(steady(60) + steady(60, 1, status="declined") + attempts)[
            "decline_rate_24h_surprise"
        ]

    assert 1 < surprise(1) < 2
    assert surprise(100) > 9


def test_a_short_past_is_no_ground_for_surprise():
    assert table(steady(16)).select(SURPRISES).count().sum_horizontal().item() == 0
    assert last_row(steady(17))["txn_count_3d_surprise"] == pytest.approx(0, abs=0.5)


def test_a_busy_day_surprises_less_where_days_differ_widely():
    uneven = [record for day in range(0, 60, 10) for record in burst(day, 40)]
    even, wide = (
        last_row(past + burst(62, 40))["txn_count_24h_surprise"] for past in (steady(60), uneven)
    )
    assert even > 8
    assert wide < 2.5


@pytest.mark.parametrize(
    ("change", "measure"),
    [
        ({"amount": 900.0}, "volume"),
        ({"amount": 900.0}, "avg_ticket"),
        ({"amount": 900.0}, "max_ticket"),
        ({"amount": 900.0}, "ticket_spread"),
        ({"amount": 30.0}, "round_amount_share"),
        ({"type": "refund"}, "refund_rate"),
        ({"country": "br"}, "other_country_share"),
        ({"channel": "web"}, "other_channel_share"),
        ({"type": "dispute"}, "dispute_count"),
        ({"type": "payout"}, "payout_count"),
        ({"payer": "ring"}, "frequent_payer_share"),
        ({"payer": "ring"}, "repeat_payer_share"),
    ],
)
def test_a_change_of_habit_shows_in_its_measure(change, measure):
    usual = {"country": "de", "channel": "shop"}
    assert abs(last_row(steady(61, **usual))[f"{measure}_24h_surprise"]) < 1
    changed = steady(61, **usual) + burst(60, 10, **usual | change)
    assert last_row(changed)[f"{measure}_24h_surprise"] > 4


def test_a_merchant_that_wakes_after_months_is_a_surprise():
    assert last_row(steady(1) + burst(100, 30))["txn_count_24h_surprise"] > 10


def test_chance_alone_gives_scores_of_about_one_deviation():
    rng = np.random.default_rng(0)
    count = 15_000
    records = pl.DataFrame(
        {
            "merchant": rng.integers(10, size=count),
            "time": [START + timedelta(days=days) for days in rng.uniform(0, 150, count)],
            "amount": rng.lognormal(4, 0.8, count).round(2),
            "status": rng.choice(["approved", "declined"], count, p=[0.9, 0.1]),
            "country": rng.choice(["de", "fr"], count, p=[0.8, 0.2]),
        }
    )
    measures = "txn_count|volume|.*ticket.*|decline_rate|night_share|other_country_share"
    scores = table(records.to_dicts()).select(pl.col(f"^({measures})_.*_surprise$"))
    assert scores.width == 24
    for column in scores:
        assert abs(column.mean()) < 0.4, column.name
        assert 0.5 < column.std() < 1.25, column.name
