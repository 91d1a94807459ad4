"""A small simulated table with a planted cause."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from periscore.decisions.record import Record
from tests.support.service import merchant

ORDINARY = {
    "txn_count": 35,
    "volume": 1400.0,
    "payers": 28,
    "refund_rate": 0.02,
    "night_share": 0.1,
    "decline_rate": 0.05,
    "age": 400,
    "online": True,
    "mcc": "5812",
}
FRAUD = {**ORDINARY, "refund_rate": 0.7, "night_share": 0.9, "decline_rate": 0.8}
CAUSES = ["refund_rate", "night_share", "decline_rate"]


def merchants(rows=12_000, frauds=90, seed=0):
    """Each fraud is an ordinary row with one of three rates raised, which `cause` names."""
    rng, total = np.random.default_rng(seed), rows + frauds
    count = np.ceil(rng.lognormal(3.5, 0.8, total))
    table = {
        "txn_count": count,
        "volume": count * rng.lognormal(3.7, 0.2, total),
        "payers": np.ceil(count * rng.uniform(0.7, 0.9, total)),
        "refund_rate": rng.beta(1, 40, total),
        "night_share": rng.beta(3, 25, total),
        "decline_rate": rng.beta(2, 35, total),
        "age": np.where(rng.random(total) < 0.1, np.nan, rng.integers(1, 900, total)),
        "online": rng.random(total) < 0.6,
        "mcc": rng.choice(["5812", "5411", "0742", "7995"], total, p=[0.5, 0.3, 0.1, 0.1]),
    }
    cause = [None] * rows + [CAUSES[i % 3] for i in range(frauds)]
    for i in range(rows, total):
        table[cause[i]][i] = rng.uniform(0.45, 0.95)
    ids = {"merchant_id": [f"shop-{seed}-{i:05}" for i in range(total)]}
    truth = {
        "label": (np.arange(total) >= rows).astype(int),
        "cause": pl.Series(cause, dtype=pl.String),
    }
    return pl.DataFrame(ids | table | truth, nan_to_null=True)[rng.permutation(total)]


def record(merchant_id, at=None, score=3.0, **fields):
    at = at or datetime.now(UTC)
    defaults = {"id": merchant(), "model": "model", "p_value": 0.001, "flagged": True, "chance": 1}
    blank = {"degraded": [], "cached": [], "features": {"txn_count": 1.0}, "as_of": at}
    return Record(merchant_id=merchant_id, received_at=at, score=score, **defaults | blank | fields)
