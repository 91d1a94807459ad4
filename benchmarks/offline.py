"""python -m benchmarks.offline [train | score | features]: whole commands, timed, with peak memory."""

import subprocess
import sys
import time

import polars as pl

import periscore
from benchmarks.markdown import heading, line
from benchmarks.workloads import CACHE, bundle_for, table_file
from periscore.inference.frames import match, to_matrix
from periscore.inference.graph import offline_threads
from tests.support.service import PERISCORE

ROWS, FEATURES = 273_000, 182
OUT = CACHE / "out.parquet"
# A small launcher, because a child's peak memory starts from its parent's.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(name, *arguments):
    started = time.monotonic()
    command = [sys.executable, "-c", LAUNCHER, *PERISCORE, *map(str, arguments)]
    kib = int(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    line(name, f"{time.monotonic() - started:.1f} s", f"{kib / 2**20:.2f} GiB")


def repeated(path, times):
    copy = path.with_stem(f"{path.stem}-times-{times}")
    if not copy.exists():
        pl.scan_parquet([path] * times).sink_parquet(copy)
    return copy


def train():
    table = table_file(ROWS, FEATURES)
    for name, path in (
        ("1,000", table_file(1000, FEATURES)),
        ("273,000", table),
        ("2,730,000", repeated(table, 10)),
    ):
        timed(f"`train`, {name} rows", "train", path, "--out", CACHE / "trained")


def score():
    bundle, table = bundle_for(FEATURES), table_file(ROWS, FEATURES)
    model, frame = periscore.load(bundle), pl.read_parquet(table)
    matrix = to_matrix(
        frame, model.columns, match(model.columns.names, frame.columns, allow_absent=False)
    )
    started = time.monotonic()
    for start in range(0, 64_000, 32):
        model.graph(matrix[start : start + 32])
    line(
        "The graph alone, batches of 32, one core",
        f"{(time.monotonic() - started) / 64_000 * 1e6:.1f} µs a row",
        "",
    )
    started = time.monotonic()
    for _ in range(10):
        model.graph(matrix, offline_threads())
    line("The graph alone, 2,730,000 rows", f"{time.monotonic() - started:.1f} s", "")
    frame.write_csv(text := table.with_suffix(".csv"))
    for name, path in (
        ("2,730,000 rows of Parquet", repeated(table, 10)),
        ("273,000 rows of Parquet", table),
        ("273,000 rows of CSV", text),
        ("1,000 rows of Parquet", table_file(1000, FEATURES)),
    ):
        timed(f"`score`, {name}", "score", bundle, path, "--out", OUT)
    rows = frame.drop("label").head(2000).to_dicts()
    started = time.monotonic()
    for row in rows:
        model.score(row)
    line("`load(path).score(dict)`", f"{(time.monotonic() - started) / len(rows) * 1e6:.0f} µs", "")


def features():
    for merchants in (200, 40_000):
        path = CACHE / f"transactions-{merchants}.parquet"
        if not path.exists():
            timed(
                f"`simulate`, {merchants:,} merchants",
                "simulate",
                "--merchants",
                merchants,
                "--out",
                path,
            )
        count = pl.scan_parquet(path).select(pl.len()).collect().item()
        timed(f"`features`, {count:,} transactions", "features", path, "--out", OUT)


if __name__ == "__main__":
    CACHE.mkdir(exist_ok=True)
    heading("Work", "Time", "Peak memory")
    for part in (train, score, features):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
