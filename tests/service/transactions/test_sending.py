import json

import pytest
from sqlalchemy import select

from periscore.clock import now
from periscore.database.tables.transactions import ledger, transactions
from periscore.transactions import pending
from tests.support.ledger import ago, check, payment, rows_in, send, work_off
from tests.support.service import App, bearer, merchant

CARD = "4111111111111111"


def counts(receipt):
    return receipt["accepted"], receipt["duplicates"], len(receipt["rejected"])


def test_a_retry_is_a_duplicate_and_a_correction_replaces(fed):
    shop = merchant()
    first, second = payment(shop, amount=10.1), payment(shop, amount=5)
    assert counts(send(fed, [first, second, first])) == (2, 1, 0)
    assert counts(send(fed, [second, first])) == (0, 2, 0)
    assert counts(send(fed, [first | {"amount": 99}, first | {"amount": 30}])) == (1, 1, 0)
    assert check(fed, shop)["features"]["volume_24h"] == 35


def test_a_refund_with_its_payments_id_is_another_transaction(fed):
    sale = payment(shop := merchant(), amount=800)
    others = [{"amount": -5}, {"type": "dispute", "amount": 50}, {"type": "payout", "amount": -300}]
    assert counts(send(fed, [sale, *(sale | other for other in others)])) == (4, 0, 0)
    answer = check(fed, shop)
    assert answer["features"]["volume_24h"] == 800
    assert (answer["money_at_risk"], answer["not_paid_out"]) == (795, 495)


BAD = [
    ({"id": " "}, "id"),
    ({"id": "a\0b"}, "id"),
    ({"id": 10**300}, "id"),
    ({"merchant_id": "\ud800"}, "merchant_id"),
    ({"merchant_id": "m" * 257}, "merchant_id"),
    ({"time": "2027-01-02T09:00:00"}, "time"),
    ({"time": "02/01/2027"}, "time"),
    ({"time": "2999-01-01T00:00:00Z"}, "time"),
    ({"time": "0001-01-01"}, "time"),
    ({"time": 1_700_000_000}, "time"),
    ({"amount": "a lot"}, "amount"),
    ({"amount": "nan"}, "amount"),
    ({"amount": float("nan")}, "amount"),
    ({"amount": 1e13}, "amount"),
    ({"amount": True}, "amount"),
    ({"type": "fee"}, "type"),
    ({"status": "maybe"}, "status"),
    ({"channel": "a\0"}, "channel"),
    ({"payer": [CARD]}, "payer"),
    ({"staus": "declined"}, "staus"),
]


def test_a_bad_item_is_named_and_the_rest_are_kept(fed):
    shop = merchant()
    items = [*(payment(shop) | fault for fault, _ in BAD), 7, {"id": 1}, payment(shop)]
    receipt = fed.http.post("/transactions", content=json.dumps({"items": items})).json()
    assert [problem["index"] for problem in receipt["rejected"]] == list(range(len(BAD) + 2))
    for (_, field), problem in zip(BAD, receipt["rejected"], strict=False):
        assert problem["errors"][0]["field"] == field
    assert receipt["accepted"] == rows_in(fed, transactions, shop) == 1
    assert CARD not in json.dumps(receipt)


def test_other_spellings_of_a_transaction_are_the_same_transaction(fed):
    plain = {"id": "17", "merchant_id": merchant(), "time": "2026-01-02T09:00:00Z", "amount": 12.5}
    plain |= {"payer": "42", "currency": "EUR", "channel": "online", "country": "na", "mcc": "5812"}
    other = {"id": 17, "time": "2026-01-02 10:00:00+01:00", "amount": "12.50", "payer": 42}
    other |= {"currency": "eur ", "channel": "Online", "country": "NA", "mcc": 5812}
    other |= {"type": "payment", "status": "approved", "merchant_id": f" {plain['merchant_id']}"}
    send(fed, [plain])
    assert counts(send(fed, [plain | other])) == (0, 1, 0)


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ({"type": "dispute", "status": "declined"}, {"type": "Chargeback", "status": " DECLINED"}),
        ({"type": "payment", "status": "approved"}, {"type": "", "status": None}),
        ({"currency": "EUR", "mcc": "5812"}, {"currency": 978, "mcc": 5812.0}),
        ({"currency": "EUR", "time": "2026-01-02"}, {"currency": "€", "time": " 2026-01-02 "}),
    ],
)
def test_words_are_read_as_in_files(fed, plain, other):
    sale = payment(merchant())
    assert counts(send(fed, [sale | plain])) == (1, 0, 0)
    assert counts(send(fed, [sale | other])) == (0, 1, 0)


@pytest.mark.parametrize("odd", ['a"b\\', "NULL", "{x,y}", "é/ü 😀", "line\nbreak", "%(x)s :y"])
def test_any_id_stays_as_it_is(fed, odd):
    shop = merchant() + odd
    assert counts(send(fed, [payment(shop, id=odd), payment(shop, id="b", channel=odd)])) == (
        2,
        0,
        0,
    )
    assert check(fed, shop)["features"]["txn_count_1h"] == 2
    with fed.database() as connection:
        ids = connection.scalars(select(transactions.c.id).filter_by(merchant_id=shop))
        assert set(ids) == {odd, "b"}


def test_a_table_is_taken_like_items(fed):
    shop, columns = merchant(), ["amount", "id", "time", "merchant_id"]
    sale = payment(shop)
    rows = [[sale[name] for name in columns], [1, "short"], ["x", "b", sale["time"], shop]]
    receipt = fed.http.post("/transactions", json={"columns": columns, "rows": rows}).json()
    assert counts(receipt) == (1, 0, 2)
    assert counts(send(fed, [sale])) == (0, 1, 0)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"items": {}},
        {"items": [{}] * 10_001},
        {"items": [], "columns": [], "rows": []},
        {"columns": ["id", "id"], "rows": []},
        {"columns": ["id", "merchant_id", "time", "amount", "label"], "rows": []},
        {"columns": [["id"]], "rows": []},
        {"columns": ["id"], "rows": []},
    ],
)
def test_a_body_of_another_shape_is_refused(fed, body):
    assert fed.http.post("/transactions", json=body).status_code == 422


def test_a_plain_date_is_a_local_day_without_an_hour(fed):
    send(fed, [payment(shop := merchant(), "2026-07-01")])
    answer = check(fed, shop)
    assert answer["as_of"] == "2026-06-30T22:00:00Z"
    assert (answer["features"]["txn_count_1d"], answer["features"]["night_share_1d"]) == (1, None)


def test_an_unknown_currency_is_kept_and_shows_as_degraded(fed):
    shop = merchant()
    send(fed, [payment(shop, ago(days=3), 100, currency="USD")])
    assert check(fed, shop)["degraded"] == []
    send(fed, [payment(shop, ago(days=2), 9000, currency="XTS"), payment(shop, amount=7)])
    answer = check(fed, shop)
    assert (answer["features"]["txn_count_7d"], answer["features"]["volume_7d"]) == (3, 57)
    assert answer["degraded"] == ["currency"]
    work_off(fed)
    assert fed.metric("degraded_total", cause="currency") > 0


def test_metrics_count_transactions_and_tell_how_the_feed_is(fed):
    def totals():
        results = ("accepted", "duplicate", "rejected")
        return [fed.metric("transactions_total", result=result) for result in results]

    before, sale = totals(), payment(merchant())
    send(fed, [sale, sale, sale, {}])
    assert [after - earlier for after, earlier in zip(totals(), before, strict=True)] == [1, 2, 1]
    work_off(fed)
    with fed.database() as connection:
        feed = pending.feed(connection)
    assert (feed.pending, feed.oldest_pending) == (0, None)
    assert ago(minutes=10) < feed.last_received <= now()


def test_sending_needs_the_score_scope_and_erasing_the_admin_scope(fed):
    keys = {
        scope: fed.cli("keys", "create", merchant(), "--scope", scope)
        for scope in ("score", "alerts")
    }
    body = {"items": [payment(shop := merchant())]}
    assert (
        fed.http.post("/transactions", json=body, headers=bearer(keys["alerts"])).status_code == 403
    )
    assert (
        fed.http.post("/transactions", json=body, headers=bearer(keys["score"])).status_code == 200
    )
    assert fed.http.get(f"/merchants/{shop}", headers=bearer(keys["alerts"])).status_code == 403
    assert fed.http.delete(f"/merchants/{shop}", headers=bearer(keys["score"])).status_code == 403


def test_payers_are_hashed_with_one_key_that_can_move_out_of_the_database(tmp_path):
    def stored_payer(folder, **settings):
        with App(tmp_path / folder, **settings) as app:
            send(app, [payment("shop", now(), payer=CARD)])
            with app.database() as connection:
                (payer,) = set(connection.scalars(select(transactions.c.payer)))
                return payer, connection.scalar(select(ledger.c.payer_key))

    payer, key = stored_payer("one")
    assert stored_payer("two")[0] != payer
    assert stored_payer("one", payer_key=key) == (payer, None)
    assert not any(CARD.encode() in file.read_bytes() for file in tmp_path.rglob("*.db*"))
    for wrong in ("another key", None):
        with App(tmp_path / "one", payer_key=wrong) as app:
            refusal = app.http.post("/transactions", json={"items": [payment("shop")]})
            assert refusal.status_code == 503
            assert "PERISCORE_PAYER_KEY" in refusal.text
