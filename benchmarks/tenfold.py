"""python -m benchmarks.tenfold: a user's whole job, at one size and at ten times that."""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir

import polars as pl

from benchmarks.live.timing import connect, seconds, wait_for_queue
from benchmarks.markdown import heading, line
from tests.support.servers import Postgres, Redis
from tests.support.service import PERISCORE, Service, environment

RULE = {
    "name": "Large",
    "when": [{"feature": "volume_24h", "op": ">", "value": 5000}],
    "then": "alert",
}
FEATURES = "features sales.csv --rates rates.csv"
OFFLINE = {
    "`features`, from CSV": f"{FEATURES} --out daily.parquet",
    "`features --live`": f"{FEATURES} --live --out live.parquet",
    "`features --live --frauds`": f"{FEATURES} --live --frauds caught.csv --out listed.parquet",
    "`train`, live rows": "train live.parquet --out model",
    "`train`, only the day of the catch": "train listed.parquet --out other",
    "`evaluate --against`": "evaluate model live.parquet --against other",
    "`score --reasons`": "score model live.parquet --reasons --out scores.parquet",
}
WITH_A_SERVICE = {
    "`push --all-days`": "push daily.parquet --all-days --url {url}",
    "`labels import`, one for each merchant": "labels import labels.csv",
    "`export`": "export --out export.parquet",
    "`train --from-service`": "train --from-service",
}


def run(command, settings=None):
    arguments, own = [*PERISCORE, *command.split()], environment(**settings or {})
    done = subprocess.run(arguments, env=own, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr


def offline(merchants, seed):
    size = f"--merchants {merchants} --fraud-share 0.1 --seed {seed} --recent"
    files = "--out sales.csv --frauds frauds.csv --rates rates.csv"
    yield "`simulate`", seconds(run, f"simulate {size} {files}")
    everyone = pl.scan_csv("sales.csv").select("merchant_id").unique().collect()
    frauds = pl.read_csv("frauds.csv")
    frauds.select("merchant_id", "date").write_csv("caught.csv")
    label = pl.when(pl.col("kind").is_null()).then(pl.lit("legitimate")).otherwise(pl.lit("fraud"))
    known = everyone.join(frauds, "merchant_id", "left")
    known.select("merchant_id", label=label, as_of="first_date").write_csv("labels.csv")
    for name, command in OFFLINE.items():
        yield name, seconds(run, command)


def served(service):
    def ask(method, path, **options):
        return seconds(lambda: service.http.request(method, path, **options).raise_for_status())

    yield "`ingest`", seconds(run, f"ingest sales.csv --url {service.url}", service.settings)
    with connect(service) as connection:
        yield "Until every merchant is summarised", seconds(wait_for_queue, connection)
    yield "A rule's preview", ask("POST", "/rules/preview", json=RULE)
    for name, command in WITH_A_SERVICE.items():
        yield name, seconds(run, command.format(url=service.url), service.settings)
    yield "The alerts as a workbook", ask("GET", "/ui/alerts.xlsx?status=all")
    yield "Erasing a merchant", ask("DELETE", "/merchants/m-0001")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--merchants", type=int, default=200, help="each trades for 90 days")
    parser.add_argument("--seed", type=int, default=41)
    options, times = parser.parse_args(), defaultdict(list)
    sizes = (options.merchants, 10 * options.merchants)

    def note(steps):
        for name, taken in steps:
            times[name].append(taken)
            print(f"{name}: {taken:.2f} s", file=sys.stderr)

    with Postgres() as postgres, Redis() as redis:
        for merchants in sizes:
            redis.flush()
            stores = {"database_url": postgres.new_database(), "redis_url": redis.url}
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                note(offline(merchants, options.seed))
                with Service(folder, "model", **stores) as service:
                    note(served(service))
    heading("Work", *(f"{merchants:,} merchants" for merchants in sizes))
    for name, both in times.items():
        line(name, *(f"{taken:.2g} s" if taken < 10 else f"{taken:.0f} s" for taken in both))


if __name__ == "__main__":
    main()
