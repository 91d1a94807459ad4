"""python -m benchmarks.live [intake] [current] [check] [alerts] [large]

One worker has a core. The load and Postgres share the other.
"""

import argparse
import random
import time
from statistics import median

import numpy as np

from benchmarks.live import peers
from benchmarks.live.alerts import RULE, alerts, large
from benchmarks.live.intake import intake
from benchmarks.live.timing import connect, seconds, wait_for_queue
from benchmarks.live.workload import DAYS, add_history, post, sale, trained_model
from benchmarks.markdown import heading, line
from benchmarks.serving import rig
from periscore.inference.bundle import Bundle
from periscore.inference.scorer import Scorer
from periscore.transactions.times import present

PARTS = ("intake", "current", "check", "alerts", "large")
POSTED_AT_ONCE, PLAIN_BATCH = 10_000, 200
# A merchant gets a new checkpoint about once in this many transactions.
ROUNDS = 18
# So many transactions make the history of a merchant that only trades in the runs for alerts.
QUIET = 20


def current(service, connection, merchants, scorer):
    """From the moment that the worker takes the first of them."""
    taken, leased = 0.0, "SELECT max(due) > %s OR count(*) = 0 FROM ledger_pending"
    for moment in np.linspace(time.time() - 3600, time.time(), ROUNDS):
        for start in range(0, len(merchants), POSTED_AT_ONCE):
            post(
                service.http,
                [sale(name, moment) for name in merchants[start : start + POSTED_AT_ONCE]],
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
