"""`POST /transactions` beside bare COPY."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import orjson

from benchmarks.live import peers
from benchmarks.live.timing import connect, seconds, wait_for_queue
from benchmarks.live.workload import post, sale
from benchmarks.markdown import heading, line

BATCH = 5000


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
        for connection in (one, two):
            first = [sale("warm-up") for _ in range(BATCH)]
            peers.copy(connection, peers.as_copied(first))
            post(service.http, first)
        wait_for_queue(one)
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
