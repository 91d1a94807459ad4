import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import eventually
from tests.support.service import KEY, Service

HEAD = f"POST /score HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {KEY}\r\n".encode()
SLOTS = 4
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def strict(bundle, postgres, redis_server, tmp_path_factory):
    urls = {"database_url": postgres.new_database(), "redis_url": redis_server.url}
    folder = tmp_path_factory.mktemp("strict")
    with Service(folder, bundle, read_timeout_seconds=1, max_requests=SLOTS, **urls) as service:
        yield service


def raw(service, data):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(data)
        return connection.recv(4096).decode()


def crowd(service, redis_server, meanwhile=lambda: None):
    """The answers to twelve requests, sent while those that get a slot cannot finish."""
    body = {"merchant_id": "m", "features": ORDINARY}
    with ThreadPoolExecutor(12) as pool, redis_server.frozen():
        pending = [pool.submit(service.http.post, "/score", json=body) for _ in range(12)]
        eventually(lambda: sum(future.done() for future in pending) >= 12 - SLOTS)
        meanwhile()
    return [future.result() for future in pending]


def peak_mib(service):
    with open(f"/proc/{service.process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def test_an_oversized_body_is_refused_before_it_is_sent(strict):
    assert " 413 " in raw(strict, HEAD + b"content-length: 1048577\r\n\r\n")


@pytest.mark.parametrize(("route", "mib"), [("/score", 2), ("/labels", 2), ("/score/batch", 17)])
def test_an_oversized_stream_is_refused(strict, route, mib):
    assert strict.http.post(route, content=iter([b" " * 2**20] * mib)).json()["status"] == 413


def test_bodies_that_would_swell_are_refused_in_little_memory(strict):
    for item in (b"[],", b"0,", b"{},"):
        body = b'{"items": [' + item * 5_000_000 + b"0]}"
        assert strict.http.post("/score/batch", content=body).status_code == 422
    too_many = strict.http.post("/score/batch", json={"items": [{"merchant_id": 1}] * 1001})
    assert too_many.json()["errors"][0]["field"] == "items"
    assert peak_mib(strict) < 300


def test_an_object_of_countless_members_is_refused_in_bounded_memory(strict):
    def details(count):
        members = json.dumps(dict.fromkeys(range(count), 0))
        assert strict.http.post("/score/batch", content=members).status_code == 422
        items = [members, f'{{"merchant_id": 1, "features": {members}}}']
        body = f'{{"items": [{items[0]}]}}', f'{{"items": [{items[1]}]}}'
        return [
            strict.http.post("/score/batch", content=b).json()["items"][0]["detail"] for b in body
        ]

    assert details(50_001) == [
        f"{field}: must have at most 50,000 members" for field in ("body", "features")
    ]
    assert details(1_000_000) == ["body: must be at most 1,048,576 bytes"] * 2
    assert peak_mib(strict) < 350


@pytest.mark.parametrize("part", [b"POST /sco", HEAD + b'content-length: 99\r\n\r\n{"mer'])
def test_a_request_that_stalls_is_told_so(strict, part):
    assert " 408 " in raw(strict, part)


def test_endless_headers_are_cut_off(strict):
    assert " 431 " in raw(strict, HEAD + b"x: " + b"y" * 66_000)


def test_clients_that_hang_up_leak_nothing(strict, redis_server):
    body = json.dumps({"merchant_id": "gone", "features": FRAUD}).encode()
    whole = HEAD + b"content-length: %d\r\n\r\n" % len(body) + body
    for data in [whole, whole[:-9], HEAD.replace(b"POST /score", b"GET /alerts") + b"\r\n"] * 30:
        with socket.create_connection(("127.0.0.1", strict.port)) as connection:
            connection.sendall(data)
    # A new connection queues behind the abandoned ones, where a kept-alive one would overtake them.
    assert " 200 " in raw(strict, b"GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n")
    eventually(lambda: sum(answer.is_success for answer in crowd(strict, redis_server)) == SLOTS)
    assert strict.score(FRAUD)["degraded"] == []
    with strict.database() as connection:
        busy = (
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND state = 'idle in transaction'"
        )
        eventually(
            lambda: (
                connection.exec_driver_sql(f"SELECT pg_stat_clear_snapshot(), ({busy})").one()[1]
                == 0
            )
        )
    assert '"error"' not in strict.log


def test_overload_is_shed_while_probes_answer(strict, redis_server):
    def probe():
        for route in ("/healthz", "/readyz", "/metrics"):
            assert strict.http.get(route).is_success

    shed = [answer for answer in crowd(strict, redis_server, probe) if not answer.is_success]
    assert [(r.status_code, r.headers["retry-after"]) for r in shed] == [(503, "1")] * (12 - SLOTS)
    assert not strict.score(ORDINARY)["flagged"]


def test_stuck_dashboard_queries_do_not_hold_up_scoring(bundle, stores, tmp_path):
    with Service(tmp_path, bundle, **stores) as service, ThreadPoolExecutor(8) as pool:
        with service.database() as connection:
            connection.exec_driver_sql("LOCK TABLE users")
            pages = [pool.submit(service.http.get, "/") for _ in range(8)]
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            eventually(lambda: connection.exec_driver_sql(waiting).scalar() >= 4)
            assert service.score(FRAUD)["degraded"] == []
            assert not any(page.done() for page in pages)
        assert all(page.result().is_success for page in pages)


def test_a_request_that_offers_an_upgrade_keeps_its_body(strict):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAEA"}
    body = json.dumps({"merchant_id": "java", "features": ORDINARY}).encode()
    for content in (body, iter([body[:9], body[9:]]), body):  # on one connection
        answer = strict.http.post("/score", content=content, headers=offer)
        assert answer.json()["features"]["sent"] == len(ORDINARY)
    head = HEAD + b"connection: upgrade\r\nupgrade: h2c\r\ncontent-length: %d\r\n\r\n" % len(body)
    assert " 200 " in raw(strict, head + body)


def test_an_idle_connection_outlasts_uvicorns_own_five_seconds(strict):
    with closing(HTTPConnection("127.0.0.1", strict.port, timeout=30)) as connection:
        for pause in (7, 0):
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b'{"status":"ok"}'
            time.sleep(pause)


def test_abandoned_batches_stop_explaining(strict, redis_server):
    def finished():
        return strict.metric("request_duration_seconds_count", route="/score/batch")

    items = [{"merchant_id": f"left-{i}", "features": ORDINARY, "explain": True} for i in range(99)]
    body, before = json.dumps({"items": items}).encode(), finished()
    head = HEAD.replace(b"/score", b"/score/batch") + b"content-length: %d\r\n\r\n" % len(body)
    with redis_server.frozen():
        with socket.create_connection(("127.0.0.1", strict.port)) as connection:
            connection.sendall(head + body)
        assert " 200 " in raw(strict, b"GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n")
    assert strict.http.post("/score/batch", content=body).is_success
    assert finished() == before + 1


@pytest.mark.parametrize("ending", [b"", b"connection: close\r\n"])
def test_an_answer_without_a_body_is_sent(strict, ending):
    assert " 200 " in raw(strict, b"HEAD /static/theme.css HTTP/1.1\r\nhost: x\r\n%b\r\n" % ending)
