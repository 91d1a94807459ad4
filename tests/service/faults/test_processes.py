import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.load import Load
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import children, eventually
from tests.support.service import Service, cli, merchant

pytestmark = pytest.mark.slow


def workers_of(service):
    return [
        pid
        for pid in children(service.process.pid)
        if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


@pytest.mark.parametrize("embedded", [True, False])
def test_kill_9_loses_nothing_acknowledged(bundle, request, tmp_path, embedded):
    urls = {} if embedded else request.getfixturevalue("stores")
    with Service(tmp_path, bundle, **urls) as service:
        with Load(service.url) as load:
            service.kill()
            service.start()
            load.more()
        load.check_stored(service, exactly=False)
        assert service.metric("alerts", outcome="open") == len(service.alerts("")) > 0


def test_a_workers_death_loses_no_decision_and_no_count(bundle, stores, tmp_path):
    with Service(tmp_path, bundle, workers=2, **stores) as service:
        eventually(lambda: service.log.count("startup complete") == 2, 90)
        with Load(service.url, clients=6) as calm:
            calm.more()
        with Load(service.url) as load:
            os.kill(workers_of(service)[0], signal.SIGKILL)
            eventually(lambda: service.log.count("startup complete") == 3, 90)
            load.more()
        acknowledged = len(calm.acknowledged) + len(load.acknowledged)
        totals = set()
        for _ in range(6):
            with service.client(service.settings["api_key"]) as fresh:
                totals.add(
                    float(
                        re.search(
                            r'scores_total{result="flagged"} (\S+)', fresh.get("/metrics").text
                        )[1]
                    )
                )
        assert len(totals) == 1
        assert acknowledged <= totals.pop() <= acknowledged + 3
        load.check_stored(service, exactly=False)


def test_a_worker_that_dies_while_asked_for_its_health_is_replaced(bundle, stores, tmp_path):
    with Service(tmp_path, bundle, workers=2, **stores) as service:
        eventually(lambda: service.log.count("startup complete") == 2, 90)
        worker = workers_of(service)[0]
        os.kill(worker, signal.SIGSTOP)
        time.sleep(1.5)  # the supervisor asks twice a second
        os.kill(worker, signal.SIGKILL)
        assert eventually(lambda: service.log.count("startup complete") == 3, 90)


def test_workers_let_go_of_the_port_when_their_supervisor_is_killed(bundle, stores, tmp_path):
    def free():
        with suppress(OSError), socket.create_server(("127.0.0.1", service.port)):
            return True

    with Service(tmp_path, bundle, workers=2, **stores) as service:
        service.process.kill()
        assert eventually(free, 90)


def test_sigterm_answers_what_it_has_accepted(fragile, own_redis):
    with ThreadPoolExecutor(1) as pool, own_redis.frozen():
        pending = pool.submit(fragile.score, FRAUD, "last")
        eventually(lambda: own_redis.unread() or pending.done())
        assert fragile.stop() == 0
        assert pending.result()["flagged"]
    fragile.start()
    assert len(fragile.alerts("last")) == 1
    assert fragile.metric("flag_rate") == 1


def test_replicas_that_start_together_and_race_on_one_merchant_agree(bundle, stores, tmp_path):
    with ExitStack() as running, ThreadPoolExecutor(12) as pool:
        fresh = [Service(tmp_path / str(i), bundle, workers=1 + i, **stores) for i in range(2)]
        replicas = list(pool.map(running.enter_context, fresh))
        who, filled = merchant(), merchant()
        answers = pool.map(
            lambda i: replicas[i % 2].score(FRAUD, who, request_id=i // 4), range(80)
        )
        assert len({answer["id"] for answer in answers}) == 20
        assert [(alert["status"], alert["hits"]) for alert in replicas[0].alerts(who)] == [
            ("open", 20)
        ]
        parts = [{name: value} for name, value in ORDINARY.items()]
        list(pool.map(lambda i: replicas[i % 2].score(parts[i], filled), range(len(parts))))
        assert replicas[1].score({}, filled)["features"]["cached"] == len(ORDINARY)
        assert not any(
            '"error"' in replica.log or '"warning"' in replica.log for replica in replicas
        )


def test_several_workers_without_redis_are_refused(bundle, tmp_path):
    assert "PERISCORE_REDIS_URL" in cli(
        "serve", bundle, "--workers", 2, ok=False, data_dir=tmp_path
    )
