from hashlib import sha256

from sqlalchemy import select, update

from periscore.database.tables import metadata
from periscore.database.tables.transactions import checkpoints, progress, transactions
from periscore.transactions import retention, whole_merchants
from tests.support.ledger import ago, card_testing, check, payment, rows_in, send, trading, work_off
from tests.support.service import App, merchant


def tables_naming(app, text):
    with app.database() as connection:
        contents = {
            name: connection.execute(select(t)).all() for name, t in metadata.tables.items()
        }
    return {name for name, rows in contents.items() if text in repr([tuple(row) for row in rows])}


def test_erasing_leaves_only_the_record_that_it_was_done(stores, live_bundle, tmp_path):
    shop, other = merchant(), merchant()
    with App(tmp_path, live_bundle, audit_sample=1000, **stores) as app:
        sent = trading(shop, 20) + card_testing(shop, ago(minutes=1))
        send(app, sent + trading(other, 2))
        app.http.put(f"/merchants/{shop}", json={"name": "Secret Ltd", "attributes": {"a": 1}})
        app.http.post(f"/merchants/{shop}/hold", json={"note": "Secret"})
        app.score({"volume_24h": 5}, shop)
        work_off(app)
        app.settle()
        assert {"alerts", "decisions", "ledger_checkpoints"} <= tables_naming(app, shop)
        for _ in range(2):
            assert app.http.delete(f"/merchants/{shop}").status_code == 204
        app.settle()
        assert tables_naming(app, shop) == set()
        assert tables_naming(app, sha256(shop.encode()).hexdigest()[:32]) == {
            "changes",
            "merchants",
        }
        assert tables_naming(app, "Secret") == set()
        files = b"".join(file.read_bytes() for file in tmp_path.rglob("*.db*"))
        assert b"Secret" not in files
        assert shop.encode() not in files
        assert app.http.get(f"/merchants/{shop}").status_code == 404
        assert app.http.get("/changes").json()["items"][0]["action"] == "erased"
        assert check(app, other)["money_at_risk"] == 120
        assert app.score({}, shop)["features"]["cached"] == 0
        assert send(app, sent)["duplicates"] == 0
        assert check(app, shop)["standing"] == "review"


def test_retention_keeps_what_features_and_open_alerts_need(fed, monkeypatch):
    _active, _dormant, suspect = shops = merchant(), merchant(), merchant()
    for shop, last in zip(shops, (0, 500, 0), strict=True):
        send(
            fed, [payment(shop, ago(days=last + age), payer=age % 40) for age in range(0, 300, 10)]
        )
    send(fed, card_testing(suspect, ago(minutes=1)))
    work_off(fed)
    before = [check(fed, shop)["features"] for shop in shops]
    monkeypatch.setattr(retention, "ROWS_AT_ONCE", 7)
    with fed.database() as connection:
        connection.execute(
            update(progress).where(progress.c.merchant_id.in_(shops)).values(trimmed=0)
        )
        while retention.expire(connection, days=195):
            pass
        connection.execute(checkpoints.delete().where(checkpoints.c.merchant_id.in_(shops)))
        complete_from = whole_merchants.contents(connection).complete_from
    assert [rows_in(fed, transactions, shop) for shop in shops] == [20 + 1, 10 + 1, 50]
    assert [check(fed, shop)["features"] for shop in shops] == before
    assert ago(days=102) < complete_from < ago(days=100)
