"""Whatever fails, an acknowledged transaction is scored, and no check gives a stale answer."""

import psycopg
import pytest

from periscore.database.tables.transactions import pending, transactions
from periscore.transactions import pending as queue
from tests.service.faults.test_half_working_postgres import PgBouncer
from tests.support.ledger import (
    ago,
    card_testing,
    check,
    payment,
    rows_in,
    send,
    trading,
    work_off,
)
from tests.support.relay import Relay
from tests.support.servers import Postgres, Redis, eventually
from tests.support.service import App, Service

pytestmark = pytest.mark.slow


def attack(merchant_id):
    return {"items": card_testing(merchant_id, ago(minutes=1))}


def test_work_that_a_killed_replica_had_taken_is_done_by_another(live_bundle, postgres, tmp_path):
    url = postgres.new_database()
    with Relay(postgres.port) as relay:
        with Service(tmp_path / "a", live_bundle, database_url=relay.instead_of(url)) as doomed:
            relay.trigger = b"INSERT INTO decisions"
            assert doomed.http.post("/transactions", json=attack("shop")).is_success
            eventually(lambda: relay.trigger is None)
            doomed.kill()
        with App(tmp_path / "b", live_bundle, database_url=url) as survivor:
            assert eventually(lambda: survivor.alerts("shop"), 90)
            eventually(lambda: not rows_in(survivor, pending), 90)


def test_a_replica_that_vanishes_while_storing_blocks_no_other(live_bundle, postgres, tmp_path):
    url, body = postgres.new_database(), attack("shop")
    with (
        Relay(postgres.port) as relay,
        App(tmp_path / "a", live_bundle, database_url=relay.instead_of(url)) as lost,
        App(tmp_path / "b", live_bundle, database_url=url) as survivor,
    ):
        relay.trigger = b"SET last_received"
        assert lost.http.post("/transactions", json=body).status_code == 503
        assert (
            eventually(
                lambda: survivor.http.post("/transactions", json=body).json().get("accepted")
            )
            == 20
        )
        assert check(survivor, "shop")["standing"] == check(lost, "shop")["standing"] == "review"


def test_without_the_database_nothing_is_accepted_or_allowed(live_bundle, postgres, tmp_path):
    with Postgres() as own, App(tmp_path, live_bundle, database_url=own.new_database()) as app:
        send(app, trading("shop", 10))
        assert check(app, "shop")["payouts"] == "allow"
        with own.stopped():
            assert app.http.post("/transactions", json=attack("shop")).status_code == 503
            assert app.http.get("/merchants/shop").status_code == 503
        eventually(lambda: app.http.post("/transactions", json=attack("shop")).is_success)
        assert eventually(lambda: app.alerts("shop"), 90)
        assert rows_in(app, transactions) == 50


def test_a_flag_that_a_read_only_database_refuses_is_503_until_it_is_stored(
    live_bundle, postgres, tmp_path, monkeypatch
):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    monkeypatch.setattr(queue, "any_due", lambda *_, **__: False)
    with (
        App(tmp_path, live_bundle, database_url=url) as app,
        psycopg.connect(postgres.url(), autocommit=True) as admin,
    ):
        send(app, trading("honest", 10) + attack("shop")["items"])
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        ending = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(ending, [name])
        assert app.http.post("/transactions", json=attack("other")).status_code == 503
        assert (
            eventually(lambda: app.http.get("/merchants/honest").json().get("payouts")) == "allow"
        )
        assert app.http.get("/merchants/shop").status_code == 503
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        monkeypatch.undo()
        assert (
            eventually(lambda: app.http.get("/merchants/shop").json().get("standing")) == "review"
        )
        eventually(lambda: app.http.post("/transactions", json=attack("other")).is_success)
        assert eventually(lambda: app.alerts("other"), 90)


def test_connections_that_go_silent_are_replaced(live_bundle, postgres, tmp_path):
    with Relay(postgres.port) as relay:
        url, body = relay.instead_of(postgres.new_database()), attack("shop")
        with App(tmp_path, live_bundle, database_url=url, database_timeout_seconds=2) as app:
            send(app, trading("shop", 10))
            work_off(app)
            relay.silence()
            eventually(lambda: app.http.post("/transactions", json=body).is_success, 90)
            assert eventually(lambda: app.http.get("/alerts").json().get("items"), 90)


def test_the_ledger_works_behind_a_pooler_in_transaction_mode(
    program, live_bundle, postgres, tmp_path
):
    with PgBouncer(program("pgbouncer", "apt-get install pgbouncer"), postgres) as pooler:
        url = postgres.new_database().replace(str(postgres.port), str(pooler.port), 1)
        with App(tmp_path, live_bundle, database_url=url) as app:
            for i in range(12):
                send(app, trading(f"é-{i}", 10) + attack(f"é-{i}")["items"])
                assert check(app, f"é-{i}")["standing"] == "review"
            work_off(app)


def test_losing_redis_loses_nothing_and_an_erasure_waits_for_it(live_bundle, stores, tmp_path):
    with Redis() as own, App(tmp_path, live_bundle, **stores | {"redis_url": own.url}) as app:
        send(app, trading("shop", 10))
        with own.stopped():
            send(app, [payment("shop", amount=400)])
            answer = check(app, "shop")
            assert (answer["money_at_risk"], answer["degraded"]) == (1000, [])
            assert app.http.delete("/merchants/shop").status_code == 503
        eventually(lambda: app.http.delete("/merchants/shop").status_code == 204)
