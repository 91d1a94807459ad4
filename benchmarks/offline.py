"""python -m benchmarks.offline [train | score | features]: whole commands, timed, with peak memory."""

import argparse
import shlex
import subprocess
import sys
import time
from importlib.util import find_spec

import polars as pl

import periscore
from benchmarks.markdown import heading, line
from benchmarks.workloads import CACHE, bundle_for, matrix_for, table_file
from periscore.inference.graph import offline_threads

FEATURES = 182
OUT = CACHE / "out.parquet"
# A small launcher, because a child's peak memory starts from its parent's.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(name, *command):
    started = time.monotonic()
    launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    kib = int(subprocess.check_output(launch, stderr=subprocess.DEVNULL))
    line(name, f"{time.monotonic() - started:.1f} s", f"{kib / 2**20:.2f} GiB")


def train(options):
    imports = "import torch, lightgbm, onnx" + (", onnxscript" if find_spec("onnxscript") else "")
    subprocess.run([sys.executable, "-c", imports], check=True)  # so that the disk is not timed
    timed(f"`{imports}`", sys.executable, "-c", imports)
    for shape in options.shapes:
        rows, features = map(int, shape.split("x"))
        arguments = ["train", table_file(rows, features), "--out", CACHE / "trained"]
        timed(f"`train`, {rows:,} rows of {features:,} features", *options.command, *arguments)


def score(options):
    bundle, table = bundle_for(FEATURES), table_file(options.rows, FEATURES)
    model, frame = periscore.load(bundle), pl.read_parquet(table)
    matrix, started = matrix_for(model, frame), time.monotonic()
    model.graph(matrix, offline_threads())
    line(f"The graph alone, {options.rows:,} rows", f"{time.monotonic() - started:.1f} s", "")
    frame.write_csv(text := table.with_suffix(".csv"))
    for name, path in (
        (f"{options.rows:,} rows of Parquet", table),
        (f"{options.rows:,} rows of CSV", text),
        ("2,000 rows of Parquet", table_file(2000, FEATURES)),
    ):
        timed(f"`score`, {name}", *options.command, "score", bundle, path, "--out", OUT)


def features(options):
    for merchants in options.merchants:
        path = CACHE / f"transactions-{merchants}.parquet"
        if not path.exists():
            simulate = ["simulate", "--merchants", merchants, "--out", path]
            timed(f"`simulate`, {merchants:,} merchants", *options.command, *simulate)
        count = pl.scan_parquet(path).select(pl.len()).collect().item()
        for words in (["features"], ["features", "--live"]):
            name = f"`{' '.join(words)}`, {count:,} transactions"
            timed(name, *options.command, *words, path, "--out", OUT)


def main():
    parts = {part.__name__: part for part in (train, score, features)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="all of them if left out")
    parser.add_argument(
        "--shapes", nargs="+", default=["2000x182", "40000x182"], help="ROWSxFEATURES to train on"
    )
    parser.add_argument("--rows", type=int, default=273_000, help="to score")
    parser.add_argument("--merchants", nargs="+", type=int, default=[200, 2000], help="to simulate")
    parser.add_argument(
        "--command",
        type=shlex.split,
        default=[sys.executable, "-m", "periscore"],
        help="how to start Periscore, to time another install",
    )
    options = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    heading("Work", "Time", "Peak memory")
    for name in [options.part] if options.part else parts:
        parts[name](options)


if __name__ == "__main__":
    main()
