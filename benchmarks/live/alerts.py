"""From a transaction's acknowledgement to its alert."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.live.timing import seconds
from benchmarks.live.workload import LARGE, add_history, post, sale
from benchmarks.markdown import line
from tests.support.servers import eventually

RATE, TICK = 500, 0.02
HUGE_SALE = 1e6
# Whatever the model makes of a huge sale, this rule opens an alert.
RULE = {
    "name": "Huge",
    "when": [{"feature": "volume_24h", "op": ">=", "value": HUGE_SALE}],
    "then": "alert",
}


def alerts(service, connection, merchants, duration, *, beside=()):
    """Every fifth request has a huge sale, by a merchant that has no alert yet."""
    alerted = {name for (name,) in connection.execute("SELECT merchant_id FROM alerts")}
    attackers = random.sample(sorted({*merchants} - alerted), int(duration / TICK / 5))
    ordinary = sorted({*merchants} - {*attackers})
    acknowledged, seen, started = {}, {}, time.perf_counter()

    def send(tick):
        time.sleep(max(started + tick * TICK - time.perf_counter(), 0))
        items = [sale(name) for name in (*random.choices(ordinary, k=int(RATE * TICK)), *beside)]
        attack = [] if tick % 5 else [attackers[tick // 5]]
        post(
            service.http,
            items + [sale(name, amount=HUGE_SALE, status="approved") for name in attack],
        )
        acknowledged.update(dict.fromkeys(attack, time.perf_counter()))

    with ThreadPoolExecutor(8) as threads:
        sending = threads.map(send, range(5 * len(attackers)))
        while len(seen) < len(attackers) and time.perf_counter() < started + duration + 60:
            waiting = [name for name in list(acknowledged) if name not in seen]
            found = connection.execute(
                "SELECT merchant_id FROM alerts WHERE merchant_id = ANY(%s)", [waiting]
            )
            seen.update({name: time.perf_counter() for (name,) in found})
            time.sleep(TICK)
        list(sending)
    waits = [seen[name] - acknowledged[name] for name in attackers]
    label = "Acknowledgement to alert" + (", beside a large merchant" if beside else "")
    line(
        f"{label}, median and p99 s",
        "{:.2f}, {:.2f}".format(*np.quantile(waits, [0.5, 0.99])),
        "",
        "",
    )


def large(service, connection, merchants, options):
    """Its summary is first made during the run, and it trades 50 times a second."""
    add_history(connection, LARGE, 1, options.large, days=30, payers=10**9)
    alerts(service, connection, merchants, options.seconds, beside=[LARGE])
    eventually(lambda: service.http.get(f"/merchants/{LARGE}").is_success, 300)
    post(service.http, [sale(LARGE)])
    line(
        "A check of the large merchant, ms",
        f"{seconds(service.http.get, f'/merchants/{LARGE}') * 1000:.0f}",
        "",
        "",
    )
