"""python -m benchmarks.merchants DATA_FOLDER"""

import argparse
import json
import re
from pathlib import Path
from statistics import mean

from benchmarks.markdown import heading, line
from benchmarks.merchants.jobs import EVERYWHERE, JOBS, run
from benchmarks.merchants.sources import Source


def pair(results):
    if not results:
        return ""
    return " / ".join(f"{mean(r[name] for r in results):.0f}" for name in ("caught", "stopped"))


def print_tables(results):
    heading("Caught / stopped, %", *EVERYWHERE)
    for job in JOBS:
        line(job, *(pair(results[name, job]) for name in EVERYWHERE))
    for part, spell in (
        ("alerted", lambda shares: f"{mean(shares):.1f}"),
        ("attacks", lambda shares: f"{mean(shares):.0f}"),
        ("kinds", pair),
    ):
        for name in EVERYWHERE:
            found = {job: [r[part] for r in results[name, job] if part in r] for job in JOBS}
            if found := {job: seeds for job, seeds in found.items() if seeds}:
                print()
                heading(f"{name}: {part}", *found)
                for key in next(iter(found.values()))[0]:
                    line(key, *(spell([seed[key] for seed in seeds]) for seeds in found.values()))


def main():
    parser = argparse.ArgumentParser(description="Print the merchant tables as Markdown.")
    parser.add_argument("data", type=Path, help="the folder that holds scam_accounts.parquet")
    parser.add_argument("--jobs", default="", help="run those whose 'source: job' matches this")
    parser.add_argument("--seeds", type=int, default=3, help="draws of the real accounts")
    parser.add_argument("--first-seed", type=int, default=0, help="develop on 100 and up")
    parser.add_argument("--simulation", type=int, default=7, help="develop on another seed")
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks/merchants"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in EVERYWHERE:
        source = Source(name, options.simulation, options.data, options.cache)
        for title, job in JOBS.items():
            repeated = name == "real" and "paper" not in title
            results[name, title] = []
            for seed in range(
                options.first_seed, options.first_seed + max(options.seeds * repeated, 1)
            ):
                path = source.path(re.sub(r"\W+", "-", f"{title} {seed}")).with_suffix(".json")
                wanted = name in job.sources and re.search(options.jobs, f"{name}: {title}")
                if wanted and not path.exists():
                    path.write_text(json.dumps(run(job, source, seed)))
                if path.exists():
                    results[name, title].append(json.loads(path.read_text()))
    print_tables(results)


if __name__ == "__main__":
    main()
