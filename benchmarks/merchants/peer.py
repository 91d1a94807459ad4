"""What a team builds in a day: LightGBM on the table as it is."""

import lightgbm
import polars as pl

from benchmarks.workloads import FEW_LABELS

NOT_FEATURES = ("merchant_id", "date", "time", "label", "periscore_listed")


def matrix(rows):
    return rows.drop(NOT_FEATURES, strict=False).cast(pl.Float32).to_numpy()


def peer_scores(trial, seed):
    trees = lightgbm.LGBMClassifier(**FEW_LABELS, random_state=seed, n_jobs=1, verbose=-1)
    trees.fit(matrix(trial.train), trial.train["label"].to_numpy())
    return trees.booster_.predict(matrix(trial.test), raw_score=True, num_threads=1)
