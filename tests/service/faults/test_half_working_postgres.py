"""Postgres answers, but not as it should. Each fault clears, and nothing is restarted."""

import os
import shutil

import psycopg
import pytest

from tests.support.relay import Relay
from tests.support.rows import FRAUD
from tests.support.servers import Server, eventually
from tests.support.service import App, csrf_of, sign_in

pytestmark = pytest.mark.slow
HASTY = {"database_timeout_seconds": 2}
POOLER = """
[databases]
* = host=127.0.0.1 port={postgres} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
"""


class PgBouncer(Server):
    def __init__(self, path, postgres):
        super().__init__()
        self.path, self.account = path, postgres.account
        (self.folder / "pooler.ini").write_text(
            POOLER.format(postgres=postgres.port, port=self.port)
        )
        shutil.chown(self.folder, self.account.get("user", os.geteuid()))

    def start(self):
        self.launch([self.path, "pooler.ini"], **self.account)


def recovered(app, hits):
    """Everything is stored, and the next flag goes straight to the database."""
    eventually(lambda: app.metric("spool_records", state="waiting") == 0, 90)
    eventually(lambda: app.metric("database_up") == 1)
    assert [alert["hits"] for alert in app.alerts("m")] == [hits]
    return eventually(lambda: app.score(FRAUD)["degraded"] == [])


def test_a_replica_that_vanishes_in_a_transaction_blocks_no_other(bundle, postgres, tmp_path):
    url = postgres.new_database()
    with (
        Relay(postgres.port) as relay,
        App(tmp_path / "a", bundle, database_url=url, **HASTY) as survivor,
    ):
        with App(tmp_path / "b", bundle, database_url=relay.instead_of(url), **HASTY) as lost:
            relay.trigger = b"INSERT INTO decisions"
            assert lost.score(FRAUD, "m")["degraded"] == ["database"]
            shutil.rmtree(tmp_path / "b/data/spool")
        for _ in range(3):
            survivor.score(FRAUD, "m")
        assert any(link.silent for link in relay.links)
        recovered(survivor, 3)
        (alert,) = survivor.alerts("m")
        verdict = survivor.http.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "fraud"})
        assert verdict.is_success


def test_connections_that_go_silent_are_replaced(bundle, postgres, tmp_path):
    with Relay(postgres.port) as relay:
        url = relay.instead_of(postgres.new_database())
        with App(tmp_path, bundle, database_url=url, **HASTY) as app:
            app.score(FRAUD, "m")
            app.alerts("m")
            relay.silence()
            assert app.score(FRAUD, "m")["degraded"] == ["database"]
            eventually(lambda: app.http.get("/alerts").is_success, 90)
            recovered(app, 2)


def test_a_read_only_spell_is_reported_shows_alerts_and_passes(bundle, postgres, tmp_path):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    with (
        App(tmp_path, bundle, database_url=url, **HASTY) as app,
        psycopg.connect(postgres.url(), autocommit=True) as admin,
    ):
        app.score(FRAUD, "m")
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s",
            [name],
        )
        eventually(lambda: app.metric("database_up") == 0)
        assert app.score(FRAUD, "m")["degraded"] == ["database"]
        assert eventually(lambda: app.http.get("/alerts/1").json().get("reasons"))
        assert app.metric("database_up") == 0
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        recovered(app, 2)


def test_behind_a_pooler_in_transaction_mode_nothing_is_spooled(
    program, bundle, postgres, tmp_path
):
    with PgBouncer(program("pgbouncer", "apt-get install pgbouncer"), postgres) as pooler:
        url = postgres.new_database().replace(str(postgres.port), str(pooler.port), 1)
        with App(tmp_path, bundle, database_url=url) as app:
            for _ in range(30):
                assert app.score(FRAUD, "m")["degraded"] == []
                app.settle()
            recovered(app, 30)


def test_a_database_without_an_encoding_keeps_any_text(bundle, postgres, tmp_path):
    url = postgres.new_database("ENCODING SQL_ASCII TEMPLATE template0")
    with App(tmp_path, bundle, database_url=url) as app:
        assert app.score(FRAUD | {"mcc": "é"}, "ÉCOLE 店")["degraded"] == []
        assert app.alerts("", search="école")[0]["merchant_id"] == "ÉCOLE 店"


def test_signing_out_in_an_outage_clears_the_cookie(bundle, own_postgres, tmp_path):
    with App(tmp_path, bundle, database_url=own_postgres.new_database()) as app:
        app.add_user("ana")
        with app.client() as browser:
            sign_in(browser, "ana")
            csrf = csrf_of(browser.get("/"))
            with own_postgres.stopped():
                assert browser.post("/ui/logout", data={"csrf": csrf}).status_code == 303
            assert "periscore_session" not in browser.cookies
