"""Simulated tables of any shape, for timing. They say nothing about accuracy."""

from pathlib import Path

import numpy as np
import polars as pl

import periscore_training
from periscore.inference.frames import match, to_matrix

CACHE = Path(".benchmarks")
FACTORS = 12
# LightGBM, tuned for few labels, as the benchmarks run it.
FEW_LABELS = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "num_leaves": 8,
    "colsample_bytree": 0.3,
    "reg_lambda": 10,
    "min_child_weight": 0.1,
    "max_delta_step": 1,
}


def wide_table(rows, features, seed=0):
    """Heavy-tailed, correlated numbers with 3% gaps, one category, and 1 fraud in 1,330 rows."""
    shape, rng = np.random.default_rng(features), np.random.default_rng(seed)
    mixing = shape.normal(0, 0.25, (FACTORS, features - 1)).astype(np.float32)
    values = rng.standard_normal((rows, FACTORS), np.float32) @ mixing
    values += 0.5 * rng.standard_normal(values.shape, np.float32)
    fraud = np.arange(rows) % 1330 == 7
    kinds = shape.normal(0, 2, (5, features - 1)) * (shape.random((5, features - 1)) < 0.1)
    values[fraud] += kinds[rng.integers(5, size=fraud.sum())]
    values = (np.exp(values) * 10 ** shape.integers(0, 3, features - 1).astype(np.float32)).round(2)
    values[rng.random(values.shape, np.float32) < 0.03] = np.nan
    names = [f"feature_{i:03}" for i in range(features - 1)]
    return (
        pl.DataFrame(values, names, orient="row")
        .fill_nan(None)
        .with_columns(
            mcc=pl.Series(rng.integers(5800, 5820, rows)).cast(pl.String),
            label=fraud.astype(np.int8),
        )
    )


def table_file(rows, features, seed=0):
    path = CACHE / f"table-{rows}x{features}-{seed}.parquet"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        wide_table(rows, features, seed).write_parquet(path)
    return path


def bundle_for(features):
    """The default model, trained once on such a table."""
    path = CACHE / f"model-{features}"
    if not path.exists():
        periscore_training.train(wide_table(40_000, features), path)
    return path


def matrix_for(model, frame):
    found = match(model.columns.names, frame.columns, allow_absent=False)
    return to_matrix(frame, model.columns, found)
