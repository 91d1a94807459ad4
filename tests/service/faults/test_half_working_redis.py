"""Redis answers, but has missed writes or refuses them."""

import pytest
import redis

from tests.support.relay import Relay
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import Redis, eventually, free_port
from tests.support.service import App

pytestmark = pytest.mark.slow
AGE = {"age": ORDINARY["age"]}


@pytest.fixture
def server(redis_server):
    with Redis() as own, redis.Redis.from_url(own.url) as own.client:
        yield own


def back_up(*apps):
    return eventually(lambda: all(app.metric("cache_up") == 1 for app in apps))


def test_what_was_sent_in_an_outage_is_cached_after_it(bundle, server, tmp_path):
    with (
        App(tmp_path / "a", bundle, redis_url=server.url) as app,
        App(tmp_path / "b", bundle, redis_url=server.url) as other,
    ):
        app.score(ORDINARY, "m")
        server.client.save()
        with server.stopped():
            missed = app.score(FRAUD, "m")
        back_up(app, other)
        answer = other.score(AGE, "m")
        assert (answer["score"], answer["degraded"]) == (missed["score"], [])


def test_values_from_an_old_snapshot_are_degraded_until_sent_again(bundle, server, tmp_path):
    with App(tmp_path, bundle, redis_url=server.url) as app:
        app.score(ORDINARY, "m")
        server.client.save()
        app.score(FRAUD, "m")
    with server.stopped():
        pass
    with App(tmp_path, bundle, redis_url=server.url) as app:
        assert [app.score(AGE, "m")["degraded"] for _ in range(2)] == [["cache"]] * 2
        app.score(FRAUD, "m")
        assert app.score(AGE, "m")["degraded"] == []


@pytest.mark.parametrize("how", ["overflows", "is lost with its worker"])
def test_a_backlog_that_is_not_written_casts_doubt(bundle, server, tmp_path, how):
    settings = {"redis_url": server.url, "memory_cache_mib": 1}
    with App(tmp_path / "b", bundle, **settings) as other:
        other.score(ORDINARY, "m")
        with App(tmp_path / "a", bundle, **settings) as app:
            server.client.config_set("maxmemory", 1)
            for batch in range(2 if how == "overflows" else 0):
                items = [{"merchant_id": f"{batch}-{i}", "features": ORDINARY} for i in range(1000)]
                app.http.post("/score/batch", json={"items": items})
            assert app.score(FRAUD, "m")["degraded"] == ["cache"]
            if how == "overflows":
                server.client.config_set("maxmemory", 0)
                back_up(app, other)
                assert other.score(AGE, "m")["degraded"] == ["cache"]
                return
        server.client.config_set("maxmemory", 0)
        with App(tmp_path / "a", bundle, **settings) as restarted:
            back_up(restarted, other)
            assert other.score(AGE, "m")["degraded"] == ["cache"]


def test_at_maxmemory_it_is_down_and_says_so_once(bundle, server, tmp_path, caplog):
    with App(tmp_path, bundle, redis_url=server.url) as app:
        server.client.config_set("maxmemory", 1)
        eventually(lambda: app.metric("cache_up") == 0)  # with no request to find out
        eventually(lambda: server.client.info("errorstats")["errorstat_OOM"]["count"] > 4)
        assert (app.score(FRAUD, "m")["degraded"], app.metric("cache_up")) == (["cache"], 0)
        server.client.config_set("maxmemory", 0)
        back_up(app)
        assert app.score(AGE, "m")["flagged"]
    assert caplog.messages.count("The cache is unavailable") == 1


def test_after_a_failover_it_finds_the_new_primary(bundle, server, tmp_path):
    with (
        Redis() as promoted,
        Relay(server.port) as address,
        App(tmp_path, bundle, redis_url=address.instead_of(server.url)) as app,
    ):
        app.score(ORDINARY, "m")
        server.client.replicaof("127.0.0.1", free_port())
        assert (app.score(FRAUD, "m")["degraded"], app.metric("cache_up")) == (["cache"], 0)
        address.target = promoted.port
        back_up(app)
        answer = app.score(AGE, "m")
        assert (answer["flagged"], answer["degraded"]) == (True, [])
