from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import update

from periscore.database.tables.decisions import decisions
from periscore.database.tables.transactions import checkpoints, pending
from periscore.transactions import merchant_batch, scoring, unsummarised
from periscore.transactions import pending as queue
from periscore.transactions.pending import Lane
from tests.support.ledger import (
    ago,
    card_testing,
    check,
    end_leases,
    payment,
    rows_in,
    send,
    trading,
    work_off,
)
from tests.support.servers import eventually
from tests.support.service import merchant


def test_an_attack_opens_an_alert_without_anyone_asking(fed):
    shop = merchant()
    send(fed, card_testing(shop, ago(minutes=1)))
    (alert,) = eventually(lambda: fed.alerts(shop))
    answer = check(fed, shop)
    assert (answer["standing"], answer["alert"], answer["flagged"]) == ("review", alert["id"], True)
    assert answer["reasons"][0]["feature"] == "declined_count_1h"
    assert "20" in answer["reasons"][0]["text"]


def test_a_check_explains_an_ordinary_merchant_only_when_asked(fed):
    send(fed, [payment(shop := merchant(), amount=40_000)])
    assert check(fed, shop)["reasons"] == []
    assert check(fed, shop, explain="true")["reasons"][0]["feature"] == "volume_24h"
    refusal = fed.http.get(f"/merchants/{shop}?explain=maybe")
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, "explain")


def test_a_check_right_after_an_attack_already_shows_its_alert(fed):
    shop = merchant()
    send(fed, trading(shop, 10))
    assert check(fed, shop)["standing"] == "clear"
    send(fed, [payment(shop, amount=200_000)])
    answer = check(fed, shop)
    assert (answer["standing"], answer["money_at_risk"]) == ("review", 200_600)
    assert fed.alerts(shop)[0]["money_at_risk"] == 200_600


@pytest.mark.parametrize("late", [False, True])
def test_an_attack_that_is_over_when_it_arrives_is_still_found(fed, late):
    shop = merchant()
    ordinary, attack = trading(shop, 10), card_testing(shop, ago(hours=20))
    if late:
        send(fed, ordinary)
        work_off(fed)
    send(fed, ordinary + attack)
    answer = check(fed, shop)
    assert (answer["flagged"], answer["standing"]) == (False, "review")


@pytest.mark.slow
def test_a_file_that_never_stops_arriving_is_scored_all_the_same(fed):
    def send_table(items):
        rows = [list(item.values()) for item in items]
        fed.http.post(
            "/transactions", json={"columns": [*items[0]], "rows": rows}
        ).raise_for_status()

    send_table(card_testing(shop := merchant(), ago(hours=5)))
    again = [payment(merchant())]
    eventually(lambda: send_table(again) or fed.alerts(shop))


def test_history_counts_in_features_and_opens_no_alert(fed):
    shop = merchant()
    send(fed, card_testing(shop, ago(hours=49)))
    work_off(fed)
    assert check(fed, shop)["flagged"]
    send(fed, [payment(shop)])
    work_off(fed)
    assert check(fed, shop)["features"]["txn_count_7d"] == 21
    assert fed.alerts(shop) == []


def test_a_flagged_merchant_that_trades_on_stores_few_decisions(fed):
    shop, start = merchant(), ago(minutes=5)
    send(fed, [payment(shop, start, 200_000)])
    for second in range(1, 12):
        send(fed, [payment(shop, start + timedelta(seconds=second))])
        assert check(fed, shop)["flagged"]
    work_off(fed)
    stored = rows_in(fed, decisions, shop)
    assert 1 <= stored <= 2  # the clock may have passed an hour
    send(fed, [payment(shop, amount=200_000)])
    assert check(fed, shop)["score"] == pytest.approx(fed.alerts(shop)[0]["score"])
    assert rows_in(fed, decisions, shop) == stored + 1


def test_a_correction_that_moves_a_transaction_leaves_no_trace_at_its_old_time(fed):
    shop = merchant()
    sales = trading(shop, 40)
    send(fed, sales)
    work_off(fed)
    assert rows_in(fed, checkpoints, shop) == 1
    before = check(fed, shop)["features"]["txn_count_30d"]
    send(fed, [sales[-30] | {"time": sales[-1]["time"]}])
    assert check(fed, shop)["features"]["txn_count_30d"] == before
    send(fed, [sale | {"time": ago(days=200).isoformat()} for sale in sales[-5:]])
    work_off(fed)
    assert check(fed, shop)["features"]["txn_count_30d"] == before - 5


def begin_scoring(app, shop):
    """A replica that has read a merchant, and made a checkpoint. Calling the result saves it."""
    setup = app.parts["ledger"].setup
    with app.database() as connection:
        queue.add(connection, {shop: 0})
        batch = merchant_batch.read_batch(connection, [shop], setup)
    batch.few.advance(setup.recipe, batch.begins, [0])
    assert batch.merchants[0].made
    return partial(merchant_batch.save, part=batch.few, setup=setup)


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_transaction_that_arrives_while_its_merchant_is_scored_is_not_lost(fed, overtaken):
    shop = merchant()
    send(fed, trading(shop, 10))
    save = begin_scoring(fed, shop)
    send(fed, [payment(shop, ago(days=5), 1000)])
    if overtaken:
        work_off(fed)
    with fed.database() as connection:
        save(connection)
    assert check(fed, shop)["money_at_risk"] == 1600
    work_off(fed)
    assert check(fed, shop)["money_at_risk"] == 1600


def test_a_merchant_that_is_erased_while_it_is_scored_stays_erased(fed):
    shop = merchant()
    send(fed, trading(shop, 10))
    save = begin_scoring(fed, shop)
    assert fed.http.delete(f"/merchants/{shop}").status_code == 204
    with fed.database() as connection:
        save(connection)
    assert rows_in(fed, checkpoints, shop) == 0
    assert fed.http.get(f"/merchants/{shop}").status_code == 404


def test_an_entry_without_transactions_leaves_the_queue(fed):
    with fed.database() as connection:
        queue.add(connection, {merchant(): 0})
    eventually(lambda: end_leases(fed) or not rows_in(fed, pending))


def test_a_merchant_that_cannot_be_scored_holds_up_no_other(fed, monkeypatch):
    broken, shop = merchant(), merchant()
    advance = unsummarised.Unsummarised.advance

    def failing(self, *arguments):
        assert broken not in [m.merchant_id for m in self.merchants]
        return advance(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(unsummarised.Unsummarised, "advance", failing)
        send(fed, card_testing(broken, ago(minutes=1)) + card_testing(shop, ago(minutes=1)))
        eventually(lambda: fed.alerts(shop))
        assert fed.http.get(f"/merchants/{broken}").status_code == 500
    eventually(lambda: end_leases(fed) or fed.alerts(broken))


@pytest.mark.slow
def test_a_large_merchant_is_read_in_parts_and_gives_the_same_answer(fed, monkeypatch):
    small, large = merchant(), merchant()
    sent = [*trading(small, 100, 2), *card_testing(small, ago(hours=30))]
    send(fed, sent)
    work_off(fed)
    expected = check(fed, small)
    monkeypatch.setattr(scoring, "MANY_UNSUMMARISED", 150)
    monkeypatch.setattr(unsummarised, "PART", 40)
    monkeypatch.setattr("periscore.transactions.progress.FEW_TRANSACTIONS", 50)
    send(fed, [transaction | {"merchant_id": large} for transaction in sent])
    eventually(lambda: end_leases(fed) or not rows_in(fed, pending, large))
    assert fed.alerts(large)
    assert rows_in(fed, checkpoints, large) == 2
    assert check(fed, large)["features"] == expected["features"]
    for age in (ago(days=3), ago(days=85)):
        send(fed, [payment(shop, age, 77) for shop in (small, large)])
        assert check(fed, large)["features"] == check(fed, small)["features"]


def test_a_large_merchant_that_trades_on_keeps_its_turn_and_goes_to_one_worker(connection):
    for turn in range(3):
        queue.add(connection, {"large": 0})
        queue.set_aside(connection, ["large"])
        if turn < 2:
            connection.execute(update(pending).values(due=0))
    assert queue.take(connection, Lane.LARGE, 1) == ["large"]
    assert queue.take(connection, Lane.LARGE, 1) == []


def test_files_and_history_wait_apart_from_live_traffic(connection):
    queue.add(connection, {"old": 0, "new": unsummarised.END})
    queue.add(connection, {"file": unsummarised.END}, Lane.BULK)
    assert queue.take(connection, Lane.LIVE, 10) == ["new"]
    assert queue.take(connection, Lane.LIVE, 10) == []
    assert [queue.take(connection, Lane.BULK, 1) for _ in range(3)] == [["file"], ["old"], []]
    assert queue.feed(connection).pending == 3
