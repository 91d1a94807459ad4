"""The two protocols: which rows train, which test, and where the threshold lies."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from periscore_training.evaluation.outcomes import MERCHANT, moments, outcomes

LABELLED_MERCHANTS = 70
FIRST_DAY, FIRST_TEST_DAY = datetime(2026, 3, 15), datetime(2026, 5, 10)  # noqa: DTZ001
REAL_RATE, SIMULATED_RATE = 0.05, 0.01


@dataclass(frozen=True)
class Trial:
    """The threshold alerts `rate` of honest test merchants: each calendar month, or else ever."""

    train: pl.DataFrame
    test: pl.DataFrame
    starts: pl.DataFrame
    money: pl.DataFrame
    rate: float
    monthly: bool

    def scored(self, scores):
        return self.test.select(
            MERCHANT, moments(self.test), score=pl.Series(scores).fill_nan(None)
        )

    def honest(self, scores):
        """Each honest merchant's highest score, in each period."""
        month = (pl.col("time") - pl.duration(microseconds=1)).dt.truncate("1mo")
        return (
            self.scored(scores)
            .join(self.starts, MERCHANT, "anti")
            .group_by(MERCHANT, period=month if self.monthly else pl.lit(0))
            .agg(pl.col("score").max().fill_null(-np.inf))
        )

    def threshold(self, scores, rate):
        return self.honest(scores)["score"].quantile(1 - rate, "higher")

    def outcomes(self, scores):
        flags = self.scored(scores).filter(pl.col("score") > self.threshold(scores, self.rate))
        return outcomes(self.starts, flags, self.money)

    def result(self, scores):
        """Caught and stopped, in percent."""
        found = self.outcomes(scores)
        return {name: 100 * found[name].mean() for name in ("caught", "stopped")}


def read_frauds(path):
    """When each fraud starts, and its money: fraudulent payments and refunds that went through."""
    frauds = pl.scan_parquet(path).filter(label=1).collect()
    frauds = frauds.with_columns(moments(frauds))
    money = frauds.filter(status="approved")
    if "type" in money.columns:
        money = money.filter(pl.col("type").is_in(["payment", "refund"]))
    starts = frauds.group_by(MERCHANT).agg(pl.col("time").min()).sort(MERCHANT)
    return starts, money.select(MERCHANT, "time", "amount")


def drawn(merchants, count, seed):
    merchants = merchants.unique().sort()
    return merchants[np.random.default_rng(seed).permutation(len(merchants))[:count]]


def among(merchants):
    return pl.col(MERCHANT).is_in(merchants.implode())


def real_accounts(table, transactions, seed):
    """Half of the ordinary accounts and 70 scams train, and the rest test."""
    starts, money = read_frauds(transactions)
    ordinary = table.filter(~among(starts[MERCHANT]))[MERCHANT].unique()
    scams = drawn(starts[MERCHANT], LABELLED_MERCHANTS, seed)
    trains = among(drawn(ordinary, len(ordinary) // 2, seed)) | among(scams)
    test, starts = table.filter(~trains), starts.filter(~trains)
    return Trial(table.filter(trains), test, starts, money, REAL_RATE, monthly=False)


def simulated(table, transactions, seed):
    """Rows before 10 May train, with 70 fraudulent merchants. Frauds that start later test."""
    starts, money = read_frauds(transactions)
    table = table.filter(moments(table) > FIRST_DAY)
    later = moments(table) > FIRST_TEST_DAY
    earlier_frauds = starts.filter(pl.col("time") < FIRST_TEST_DAY)[MERCHANT]
    labelled = drawn(table.filter(~later, label=1)[MERCHANT], LABELLED_MERCHANTS, seed)
    train = table.filter(~later, ~among(earlier_frauds) | among(labelled))
    test, starts = (
        table.filter(later, ~among(earlier_frauds)),
        starts.filter(~among(earlier_frauds)),
    )
    return Trial(train, test, starts, money, SIMULATED_RATE, monthly=True)
