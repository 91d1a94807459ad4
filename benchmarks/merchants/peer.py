"""What a team builds in a day: LightGBM on the table as it is."""

import lightgbm
import polars as pl

NOT_FEATURES = ("merchant_id", "date", "time", "label", "periscore_listed")
SETTINGS = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "num_leaves": 8,
    "colsample_bytree": 0.3,
    "reg_lambda": 10,
    "min_child_weight": 0.1,
    "max_delta_step": 1,
}


def matrix(rows):
    return rows.drop(NOT_FEATURES, strict=False).cast(pl.Float32).to_numpy()


def peer_scores(trial, seed):
    trees = lightgbm.LGBMClassifier(**SETTINGS, random_state=seed, n_jobs=1, verbose=-1)
    trees.fit(matrix(trial.train), trial.train["label"].to_numpy())
    return trees.booster_.predict(matrix(trial.test), raw_score=True, num_threads=1)
