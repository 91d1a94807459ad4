"""python -m benchmarks.live [intake] [current] [check] [alerts] [large]

One worker has a core. The load and Postgres share the other.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np
import orjson
import psycopg

from benchmarks.live import peers
from benchmarks.live.workload import DAYS, LARGE, add_history, post, sale, trained_model
from benchmarks.markdown import heading, line
from benchmarks.serving import rig
from periscore.inference.bundle import Bundle
from periscore.inference.scorer import Scorer
from periscore.transactions.times import present
from tests.support.servers import eventually

PARTS = ("intake", "current", "check", "alerts", "large")
BATCH, PLAIN_BATCH = 5000, 200
RATE, TICK = 500, 0.02
# A merchant gets a new checkpoint about once in this many transactions.
ROUNDS = 18
# So many transactions make the history of a merchant that only trades in the runs for alerts.
QUIET = 20
HUGE_SALE = 1e6
# Whatever the model makes of a huge sale, this rule opens an alert.
RULE = {
    "name": "Huge",
    "when": [{"feature": "volume_24h", "op": ">=", "value": HUGE_SALE}],
    "then": "alert",
}


def connect(service):
    return psycopg.connect(service.settings["database_url"], autocommit=True, options="-c jit=off")


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def wait_for_queue(connection):
    while connection.execute("SELECT 1 FROM ledger_pending ORDER BY id LIMIT 1").fetchone():
        time.sleep(0.01)


def in_parallel(work, clients, bodies):
    def share(i):
        for body in bodies[i :: len(clients)]:
            work(clients[i], body)

    with ThreadPoolExecutor(len(clients)) as threads:
        list(threads.map(share, range(len(clients))))


def intake(service, batches):
    """The worker may score some of what it has taken while it takes more."""
    heading("Batches of 5,000", "Connections", "Periscore, rows/s", "Bare COPY, rows/s", "Ratio")
    kinds = {
        "History, whole merchants": lambda run, i: sale(
            f"{run}-{i // 600}", time.time() - (700 - i % 600) * 8640
        ),
        "Live, over 20,000 merchants": lambda run, i: sale(f"{run}-{random.randrange(20_000)}"),
    }
    with connect(service) as one, connect(service) as two:
        one.execute(peers.TABLE)
        for run, (kind, make) in enumerate(kinds.items()):
            for clients in ([one], [one, two]):
                items = [make(f"{run}-{len(clients)}", i) for i in range(batches * BATCH)]
                split = [items[i : i + BATCH] for i in range(0, len(items), BATCH)]
                theirs = seconds(
                    in_parallel, peers.copy, clients, list(map(peers.as_copied, split))
                )
                bodies = [orjson.dumps({"items": part}) for part in split]
                ours = seconds(in_parallel, post, [service.http] * len(clients), bodies)
                rates = (f"{len(items) / taken:,.0f}" for taken in (ours, theirs))
                line(kind, len(clients), *rates, f"{theirs / ours:.2f}")
                one.execute("DELETE FROM ledger_pending")
                time.sleep(1)
        size, rows = one.execute(
            "SELECT pg_total_relation_size('transactions'), count(*) FROM transactions"
        ).fetchone()
    print(
        f"\nA transaction with a 24-character id takes {size / rows:.0f} bytes, indexes included.\n"
    )


def current(service, connection, merchants, scorer):
    """From the moment that the worker takes the first of them."""
    taken, leased = 0.0, "SELECT max(due) > %s OR count(*) = 0 FROM ledger_pending"
    for moment in np.linspace(time.time() - 3600, time.time(), ROUNDS):
        for start in range(0, len(merchants), 2 * BATCH):
            post(
                service.http, [sale(name, moment) for name in merchants[start : start + 2 * BATCH]]
            )
            while not connection.execute(leased, [present()]).fetchone()[0]:
                time.sleep(0.005)
            taken += seconds(wait_for_queue, connection)
    some = random.sample(merchants, min(len(merchants), 5 * PLAIN_BATCH))
    groups = [some[i : i + PLAIN_BATCH] for i in range(0, len(some), PLAIN_BATCH)]
    plain = len(some) / sum(seconds(peers.plain_scores, connection, scorer, g) for g in groups)
    ours = ROUNDS * len(merchants) / taken
    line(
        "Merchants brought up to date a second",
        f"{ours:,.0f}",
        f"{plain:,.0f}",
        f"{ours / plain:.1f}",
    )


def check(service, connection, merchants):
    """Ours is the whole request, with the model. The plain build's is its query alone."""
    ours, plain = [], []
    for name in random.choices(merchants, k=300):
        post(service.http, [sale(name)])
        ours.append(
            seconds(lambda path: service.http.get(path).raise_for_status(), f"/merchants/{name}")
        )
        plain.append(seconds(peers.plain_features, connection, [name]))
    times = (f"{median(each) * 1000:.1f}" for each in (ours, plain))
    line("A check after a transaction, median ms", *times, f"{median(ours) / median(plain):.1f}")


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--merchants", type=int, default=1500)
    parser.add_argument(
        "--trading", type=int, default=20_000, help="merchants in the runs for alerts"
    )
    parser.add_argument("--a-day", type=int, default=10, help="each merchant's transactions")
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--large", type=int, default=1_000_000, help="the large one's transactions")
    parser.add_argument("--seconds", type=int, default=10)
    options, model = parser.parse_args(), trained_model()
    with rig.stores() as (postgres, redis):
        if "intake" in options.parts:
            with rig.periscore(model, postgres, redis) as service:
                intake(service, options.batches)
        if {*options.parts} == {"intake"}:
            return
        with rig.periscore(model, postgres, redis) as service, connect(service) as connection:
            service.http.post("/rules", json=RULE).raise_for_status()
            rows = options.merchants * DAYS * options.a_day
            merchants = add_history(connection, "m-", options.merchants, rows, DAYS, payers=300)
            heading("Work", "Periscore", "The plain build", "Ratio")
            first = len(merchants) / seconds(wait_for_queue, connection)
            line("Merchants summarised from 60 days a second", f"{first:,.0f}", "", "")
            size = connection.execute(
                "SELECT pg_total_relation_size('ledger_checkpoints')"
            ).fetchone()[0]
            line(
                "A merchant's checkpoint on disk, KB", f"{size / len(merchants) / 1000:.0f}", "", ""
            )
            if "current" in options.parts:
                current(service, connection, merchants, Scorer(Bundle.read(model)))
            if "check" in options.parts:
                check(service, connection, merchants)
            if (quiet := options.trading - len(merchants)) > 1 and {"alerts", "large"} & {
                *options.parts
            }:
                merchants += add_history(connection, "q-", quiet, quiet * QUIET, DAYS, payers=300)
                wait_for_queue(connection)
            if "alerts" in options.parts:
                alerts(service, connection, merchants, options.seconds)
            if "large" in options.parts:
                large(service, connection, merchants, options)
            line("The worker's memory at the end, MiB", f"{rig.memory_mib(service):.0f}", "", "")


if __name__ == "__main__":
    main()
