"""python -m benchmarks.one_row: a row's score and reasons beside LightGBM's, and how true they are."""

import argparse
import statistics
import time
from pathlib import Path
from unittest.mock import patch

import lightgbm
import numpy as np
import polars as pl

import periscore
from benchmarks.markdown import heading, line
from benchmarks.workloads import FEW_LABELS, bundle_for, matrix_for, wide_table
from periscore.inference import reasons

ROWS, ROUNDS, PEER_ROWS = 200, 7, 20_000


def print_times(model, frame, booster):
    """Each is the median of interleaved rounds, so that a slow spell falls on all alike."""
    dicts = frame.select(model.columns.names).to_dicts()
    rows, matrix = [model.columns.bind(row)[0] for row in dicts], matrix_for(model, frame)
    alone = matrix[:, None]
    work = {
        "LightGBM's `predict`": (lambda row: booster.predict(row, num_threads=1), alone),
        "The graph": (model.graph, alone),
        "The graph, in batches of 50": (model.graph, np.array_split(matrix, ROWS // 50)),
        "`load(path).score(dict)`": (model.score, dicts),
        "LightGBM's `pred_contrib`": (
            lambda row: booster.predict(row, pred_contrib=True, num_threads=1),
            alone,
        ),
        "Reasons, with their sentences": (lambda row: reasons.explain(model, row), rows),
    }
    times = {name: [] for name in work}
    for _ in range(ROUNDS):
        for name, (function, inputs) in work.items():
            started = time.process_time()
            for given in inputs:
                function(given)
            times[name].append((time.process_time() - started) / len(rows) * 1e6)
    heading("One flagged row", "CPU time")
    for name, own in times.items():
        line(name, f"{statistics.median(own):.0f} µs")


def agreement(model, matrix):
    """The share of the three strongest values that are the same when every value is probed."""

    def strongest():
        return [set(np.argsort(-reasons.effects(model, row))[:3]) for row in matrix]

    found = strongest()
    with patch.object(reasons, "PROBED", matrix.shape[1]):
        return np.mean([len(a & b) / 3 for a, b in zip(found, strongest(), strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=182)
    parser.add_argument("--bundle", type=Path, help="instead of one trained on a simulated table")
    parser.add_argument("--table", type=Path, help="labelled rows for that bundle, as Parquet")
    options = parser.parse_args()
    model = periscore.load(options.bundle or bundle_for(options.features))
    frame = (
        pl.read_parquet(options.table) if options.table else wide_table(40_000, options.features, 1)
    )
    sample = frame.sample(min(len(frame), PEER_ROWS), seed=0)
    peer = lightgbm.LGBMClassifier(**FEW_LABELS, n_jobs=1, verbosity=-1)
    peer.fit(matrix_for(model, sample), sample["label"].to_numpy())
    flagged = model.score(frame)["flagged"]
    groups = {"Flagged": frame.filter(flagged)[:ROWS], "Others": frame.filter(~flagged)[:ROWS]}
    print_times(model, groups["Flagged"], peer.booster_)
    print()
    heading("Rows", "Top three reasons that stay when every value is probed")
    for name, rows in groups.items():
        line(name, f"{agreement(model, matrix_for(model, rows)):.1%}")


if __name__ == "__main__":
    main()
