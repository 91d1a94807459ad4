from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from periscore.database.engine import Database, database_url
from periscore.settings import Settings
from periscore.transactions import reading, whole_merchants
from periscore.transactions.reading import Kind
from tests.support.ledger import RECIPE, ago, check, payment, send, trading, work_off
from tests.support.service import merchant

# Half past midnight on 2 July in Berlin.
NIGHT = datetime(2026, 7, 1, 22, 30, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def shop(fed):
    shop = merchant()
    earlier = [payment(shop, NIGHT - i * 24 * HOUR, 10, payer="old") for i in range(1, 70)]
    that_night = [
        payment(shop, NIGHT, 100, id="large", payer="a", currency="USD"),
        payment(shop, NIGHT, 30.5, payer="b"),
        payment(shop, NIGHT, 999, payer="b", status="declined", id="declined"),
        payment(shop, NIGHT, 500, currency="XTS"),
        payment(shop, NIGHT + HOUR, -4),
        payment(shop, NIGHT + HOUR, 6, type="dispute"),
        payment(shop, NIGHT + HOUR, 8, type="payout"),
    ]
    send(fed, earlier + that_night)
    work_off(fed)
    return shop


def test_days_and_hours_are_local_and_add_up_alike(fed, shop):
    with fed.database() as connection:
        days = reading.daily(connection, shop, RECIPE)
        hours = reading.hourly(connection, shop, RECIPE, NIGHT + HOUR, hours=2)
        assert reading.span(connection, shop) == (NIGHT - 69 * 24 * HOUR, NIGHT + HOUR)
        assert reading.daily(connection, "nobody", RECIPE) == []
    assert len(days) == 60
    midnight = NIGHT - HOUR / 2
    sales, others = (3, 80.5, 1), (1, 4, 1, 6, 1, 8)
    assert days[-1] == reading.Totals(midnight, *sales, *others)
    assert hours == [
        reading.Totals(midnight, *sales),
        reading.Totals(midnight + HOUR, 0, 0, 0, *others),
    ]


def test_payers_and_the_transactions_of_a_window_are_listed_by_kind(fed, shop, monkeypatch):
    with fed.database() as connection:
        window = connection, shop, RECIPE, NIGHT, NIGHT + HOUR
        payers = reading.top_payers(*window)
        assert [payer[1:] for payer in payers.top] == [(1, 0, 50), (2, 1, 30.5)]
        assert (payers.volume, payers.cut) == (80.5, False)
        largest = reading.listing(*window, Kind("payment", "approved"), order="largest", limit=1)
        (entry,) = largest.items
        assert (entry.id, entry.amount, entry.converted, largest.matches) == ("large", 100, 50, 3)
        assert entry.payer == payers.top[0].payer
        of_payer = Kind(payer=payers.top[1].payer, where=pl.col("declined"))
        assert [entry.id for entry in reading.listing(*window, of_payer).items] == ["declined"]
        nothing = connection, "nobody", *window[2:]
        assert reading.listing(*nothing, of_payer) == ([], 0, False)
        assert reading.top_payers(*nothing) == ([], 0, False)
        monkeypatch.setattr(reading, "MOST_READ", 3)
        assert reading.listing(*window, Kind("payment"))[1:] == (3, True)
        assert reading.listing(*window, Kind(status="declined"))[1:] == (1, False)
        assert reading.listing(*window, Kind(types=["refund", "payout"]))[1:] == (2, False)


def test_a_past_moment_is_scored_from_nothing_later(fed, shop):
    ledger = fed.parts["ledger"]
    past = fed.call(ledger.at, shop, NIGHT - 40 * 24 * HOUR + HOUR)
    assert (past.as_of, past.features["volume_7d"]) == (NIGHT - 40 * 24 * HOUR, 70)
    assert not past.decision.flagged
    assert fed.call(ledger.at, shop, NIGHT - 100 * 24 * HOUR) is None
    assert fed.call(ledger.at, shop, NIGHT + HOUR).decision.score == check(fed, shop)["score"]


def test_the_ledger_streams_as_whole_merchants(fed, monkeypatch):
    shops = [merchant() for _ in range(5)]
    send(fed, [sale for i, shop in enumerate(shops) for sale in trading(shop, i + 1)])
    monkeypatch.setattr(whole_merchants, "BATCH", 8)
    with fed.database() as connection:
        assert {*shops} <= {*whole_merchants.contents(connection).merchant_ids}
    with Database(database_url(Settings(**fed.settings))) as database:
        batches = list(whole_merchants.batches(database, shops))
    assert [batch["merchant"].rle().to_list() for batch in batches][1:] == [
        [{"len": 3 * (i + 1), "value": i}] for i in (2, 3, 4)
    ]
    assert all(batch.equals(batch.sort("merchant", "time")) for batch in batches)


def test_recent_rows_have_the_features_that_were_served(fed):
    send(fed, [*trading(shop := merchant(), 200, 1), payment(shop, ago(minutes=1), 5000)])
    sample = fed.call(fed.parts["ledger"].recent_rows, 30)
    rows = sample.rows.filter(merchant_id=shop)
    assert sample.merchants == sample.of_merchants
    assert rows["time"].min() > ago(days=30)
    served = check(fed, shop)["features"]
    assert {name: rows[-1, name] for name in served} == pytest.approx(served)
