"""python -m benchmarks.detection DATA_FOLDER"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.detection.jobs import JOBS, run
from benchmarks.detection.tables import print_tables

IMAD_SEEDS = 10


def main():
    parser = argparse.ArgumentParser(description="Print the detection tables as Markdown.")
    parser.add_argument("data", type=Path, help="the folder of Parquet tables")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0, help="develop on 100 and up")
    parser.add_argument(
        "--jobs",
        nargs="*",
        default=["peers", "auto", "pia_wal", "ours"],
        help="run the jobs whose names contain one of these; `parts` leaves out each part in turn",
    )
    parser.add_argument("--resume", action="store_true", help="keep Periscore's results too")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks/detection"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    wanted = [
        (job, name, seed, options.cache / f"{job.__name__}-{name}-{seed}.json")
        for job, (names, many) in JOBS.items()
        for seed in range(
            options.first_seed, options.first_seed + (IMAD_SEEDS if many else options.seeds)
        )
        for name in names
    ]
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as pool:
        running = [
            pool.submit(run, job, options.data, name, seed, path)
            for job, name, seed, path in wanted
            if any(word in job.__name__ for word in options.jobs)
            and not (path.exists() and (options.resume or job.__name__.endswith("peers")))
        ]
        for future in running:
            future.result()
    print_tables(
        (job.__name__.split("_")[0], name, seed, *key.split("|"), value)
        for job, name, seed, path in wanted
        if path.exists()
        for key, value in json.loads(path.read_text()).items()
    )


if __name__ == "__main__":
    main()
