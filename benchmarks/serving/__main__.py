"""python -m benchmarks.serving [peers | shapes | mixed | soak]. Needs Linux, two cores and wrk."""

import argparse
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

import polars as pl
from redis import Redis

import periscore as library
from benchmarks.markdown import heading, line
from benchmarks.serving.peers import MLServer, Uvicorn
from benchmarks.serving.rig import memory_mib, periscore, stores, wrk
from benchmarks.workloads import bundle_for, wide_table

FEATURES, MERCHANTS, CONNECTIONS = 182, 2000, 64
# The servers' latencies at one connection differ by less than a few rounds do.
ROUNDS = 11
COPY = "for i = ARGV[2], ARGV[3] do redis.call('COPY', ARGV[1] .. 0, ARGV[1] .. i) end"


def requests(features=FEATURES, flagged=0.01):
    """Bodies for distinct merchants, of which the given share is flagged."""
    table = wide_table(20 * MERCHANTS, features, seed=1).drop("label")
    flags = library.load(bundle_for(features)).score(table)["flagged"]
    count = round(flagged * MERCHANTS)
    rows = [
        *table.filter(flags)[:count].to_dicts(),
        *table.filter(~flags)[: MERCHANTS - count].to_dicts(),
    ]
    random.Random(0).shuffle(rows)
    return [{"merchant_id": f"m-{i}", "features": row} for i, row in enumerate(rows)]


def changed(bodies, change):
    return [body | {"features": dict(change(list(body["features"].items())))} for body in bodies]


def batches(bodies, size):
    return [{"items": bodies[i : i + size]} for i in range(0, len(bodies), size)]


def tables(bodies, size):
    """Batches that name their columns once."""
    items = [body | {"features": list(body["features"].values())} for body in bodies]
    return [batch | {"columns": list(bodies[0]["features"])} for batch in batches(items, size)]


def arrow_tables(bodies, size):
    table = pl.DataFrame(bodies, infer_schema_length=None)
    return [part.write_ipc_stream(None).getvalue() for part in table.iter_slices(size)]


def peers(postgres, redis, seconds, count):
    """The median of interleaved rounds. Peers get the category as its code, already looked up."""
    bundle, bodies = bundle_for(FEATURES), requests()
    columns = library.load(bundle).columns
    coded = [
        b | {"features": b["features"] | {"mcc": columns.code(FEATURES - 1, b["features"]["mcc"])}}
        for b in bodies
    ]
    tensor = {"name": "features", "shape": [1, FEATURES], "datatype": "FP32"}
    tensors = [{"inputs": [tensor | {"data": list(body["features"].values())}]} for body in coded]
    others = {
        "MLServer, inference only": (MLServer(bundle, redis.url), tensors),
        "Plain FastAPI, inference only": (Uvicorn("plain", bundle, redis.url), coded),
        "FastAPI with a Redis hash": (Uvicorn("with_redis", bundle, redis.url), coded),
        "Empty ASGI app": (Uvicorn("empty", bundle, redis.url), coded),
    }
    with ExitStack() as running:
        service = running.enter_context(periscore(bundle, postgres, redis))
        targets = {"Periscore": (service.url + "/score", bodies)}
        targets |= {
            name: (running.enter_context(peer).url, own) for name, (peer, own) in others.items()
        }
        time.sleep(2)  # MLServer listens before its model is loaded
        rounds = {name: [] for name in targets}
        for warm_up in [True] + [False] * count:
            for name, target in targets.items():
                busy = wrk(*target, CONNECTIONS, 1 if warm_up else seconds, service.key)
                if not warm_up:
                    alone = wrk(*target, 1, max(seconds // 2, 1), service.key)
                    rounds[name].append((busy["rate"], busy["p99"], alone["p50"]))
        results = {name: list(map(median, zip(*own, strict=True))) for name, own in rounds.items()}
        heading(
            "Server",
            "Requests/s",
            "Periscore's ratio",
            "p99 at 64 connections",
            "p50 at 1 connection",
        )
        for name, (rate, p99, p50) in results.items():
            line(
                name,
                f"{rate:,.0f}",
                f"{results['Periscore'][0] / rate:.2f}",
                f"{p99:.1f} ms",
                f"{p50 * 1000:,.0f} µs",
            )
        degraded = sum(
            service.metric("degraded_total", cause=cause) for cause in ("cache", "database")
        )
        print(
            f"\nReady in {service.ready_seconds:.1f} s; {memory_mib(service):.0f} MiB; "
            f"{degraded:.0f} degraded"
        )


def shapes(postgres, redis, seconds, only):
    usual, rng = requests(), random.Random(0)
    anyone = [body | {"merchant_id": "m-MERCHANT"} for body in usual]
    cases = {
        "182 features": {},
        "10 features": {"features": 10, "bodies": requests(10)},
        "2,000 features": {"features": 2000, "bodies": requests(2000)},
        "Shuffled keys": {"bodies": changed(usual, lambda items: rng.sample(items, len(items)))},
        "10 sent, the rest cached": {"bodies": changed(usual, lambda items: items[:10])},
        "All from the cache": {"bodies": changed(usual, lambda _: [])},
        "`explain`": {"bodies": [body | {"explain": True} for body in usual]},
        "20% flagged": {"bodies": requests(flagged=0.2)},
        "Batches of 100": {"bodies": batches(usual, 100), "rows": 100},
        "Batches of 1,000": {"bodies": batches(usual, 1000), "rows": 1000},
        "Tables of 100": {"bodies": tables(usual, 100), "rows": 100},
        "Tables of 1,000": {"bodies": tables(usual, 1000), "rows": 1000},
        "Arrow tables of 100": {"bodies": arrow_tables(usual, 100), "rows": 100},
        "Arrow tables of 1,000": {"bodies": arrow_tables(usual, 1000), "rows": 1000},
        "Two workers, sharing the cores with wrk": {"workers": 2},
        "A million merchants in the cache": {"bodies": anyone, "merchants": 1_000_000},
    }
    heading("Requests", "Rows/s", "p99 under load", "p50 at 1 connection", "Memory")
    for name, case in cases.items():
        if not re.search(only, name):
            continue
        rows, merchants, features = (
            case.get("rows", 1),
            case.get("merchants", 0),
            case.get("features", FEATURES),
        )
        with periscore(bundle_for(features), postgres, redis, case.get("workers", 1)) as service:
            fill_cache(service, usual if features == FEATURES else case["bodies"], redis, merchants)
            target = (
                service.url + ("/score/batch" if rows > 1 else "/score"),
                case.get("bodies", usual),
            )
            busy = wrk(*target, 4 if rows > 1 else CONNECTIONS, seconds, service.key, merchants)
            time.sleep(1)  # what wrk left in flight
            alone = wrk(*target, 1, max(seconds // 2, 1), service.key, merchants)
            line(
                name,
                f"{busy['rate'] * rows:,.0f}",
                f"{busy['p99']:,.0f} ms",
                f"{alone['p50']:.2f} ms",
                f"{memory_mib(service):.0f} MiB",
            )


def mixed(postgres, redis, seconds):
    """What a caller of `/score` sees while another sends the largest batches."""
    bodies = requests()
    with periscore(bundle_for(FEATURES), postgres, redis) as service, ThreadPoolExecutor() as pool:
        batch = pool.submit(
            wrk, service.url + "/score/batch", batches(bodies, 1000), 1, seconds, service.key
        )
        single = wrk(service.url + "/score", bodies, 1, seconds, service.key)
        print(f"/score: p50 {single['p50']:.1f} ms, p99 {single['p99']:.1f} ms")
        print(f"Batches beside it: {batch.result()['rate'] * 1000:,.0f} rows/s")


def fill_cache(service, bodies, redis, merchants):
    """The bodies' merchants through the API, and any more as copies made inside Redis."""
    for batch in batches(bodies, 200):
        service.http.post("/score/batch", json=batch | {"cache_only": True}).raise_for_status()
    if merchants:
        with Redis.from_url(redis.url, socket_timeout=60) as client:
            for start in range(1, merchants, 100_000):
                client.eval(COPY, 0, "periscore:features:m-", start, start + 99_999)
            each = client.info("memory")["used_memory"] / merchants
        print(f"Redis holds {each:,.0f} bytes a merchant", file=sys.stderr)


def soak(postgres, redis, seconds):
    """Ten minutes by default, over 100,000 merchants."""
    bodies = [body | {"merchant_id": "m-MERCHANT"} for body in requests()]
    heading("Minute", "Requests/s", "Memory")
    with periscore(bundle_for(FEATURES), postgres, redis) as service:
        for step in range(1, 11):
            result = wrk(
                service.url + "/score", bodies, CONNECTIONS, 10 * seconds, service.key, 100_000
            )
            line(
                f"{step * seconds / 6:g}",
                f"{result['rate']:,.0f}",
                f"{memory_mib(service):.0f} MiB",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "part", nargs="?", default="peers", choices=["peers", "shapes", "mixed", "soak"]
    )
    parser.add_argument("--seconds", type=int, default=6, help="the length of one measurement")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of the peers")
    parser.add_argument("--only", default="", help="only the shapes whose names match this")
    options = parser.parse_args()
    parts = {
        "peers": partial(peers, count=options.rounds),
        "shapes": partial(shapes, only=options.only),
        "mixed": mixed,
        "soak": soak,
    }
    with stores() as running:
        parts[options.part](*running, options.seconds)
