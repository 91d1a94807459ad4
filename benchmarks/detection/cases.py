"""The protocols: which rows train, which test, and which cells are blanked."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from periscore_training.evaluation.metrics import auroc, average_precision, false_positives_at

PAPER_SETS = ["creditcard", "celeba", "census", "nb15"]
SETS = [*PAPER_SETS, "campaign", "ethereum", "vehicle_claims"]
SMALL_SETS = ["wilt", "magic_gamma", "cardiotocography", "steel_faults", "yeast", "mnist"]
NUMERIC_SETS = ["creditcard", "celeba", "campaign", "ethereum"]
IMAD_SETS = {"arrhythmia 20%": 0.2, "arrhythmia 50%": 0.5, "titanic": 0.0}
LABELS, UNSEEN_ATTACKS, HIDDEN_FRAUD = 70, 740, 0.02


@dataclass(frozen=True)
class Case:
    """`train` has a `label` column. `test` has only features, and `fraud` is their truth."""

    train: pl.DataFrame
    test: pl.DataFrame
    fraud: np.ndarray
    seed: int

    def views(self):
        """The test rows whole, with cells blanked at random, and with a third of the columns."""
        rng = np.random.default_rng(self.seed)
        gone = rng.permutation(self.test.columns)[: self.test.width // 3].tolist()
        return {
            "complete": self.test,
            "20%": blank(self.test, 0.2, rng),
            "50%": blank(self.test, 0.5, rng),
            "columns": self.test.with_columns(pl.when(False).then(pl.col(gone))),
        }

    def measure(self, scores):
        return {
            "ap": 100 * average_precision(self.fraud, scores),
            "auroc": 100 * auroc(self.fraud, scores),
            "fp80": max(false_positives_at(0.8, self.fraud, scores), 1),
        }


def blank(frame, rate, rng):
    return frame.with_columns(
        pl.when(pl.Series(rng.random(len(frame)) >= rate)).then(pl.col(name)).alias(name)
        for name in frame.columns
        if name != "label"
    )


def shuffled(folder, name, seed):
    table = pl.read_parquet(folder / f"{name}.parquet")
    table = table[np.random.default_rng(seed).permutation(len(table))]
    return table.filter(pl.col("label") == 0), table.filter(pl.col("label") == 1)


def case_of(train, test, seed):
    train, test = (pl.concat(rows).drop("attack_cat", strict=False) for rows in (train, test))
    return Case(train, test.drop("label"), test["label"].to_numpy() == 1, seed)


def fifth(rows):
    return rows[: len(rows) // 5], rows[len(rows) // 5 :]


def standard(folder, name, seed):
    """A stratified 80/20 split. Training gets every normal row and 70 frauds."""
    (test_normal, normal), (test_frauds, frauds) = map(fifth, shuffled(folder, name, seed))
    return case_of([normal, frauds[:LABELS]], [test_normal, test_frauds], seed)


def unseen(folder, name, seed):
    """Only one kind of attack is labelled, and only the other kinds are tested."""
    normal, attacks = shuffled(folder, name, seed)
    test_normal, normal = fifth(normal)
    known = pl.col("attack_cat") == "Generic"
    return case_of(
        [normal, attacks.filter(known)[:LABELS]],
        [test_normal, attacks.filter(~known)[:UNSEEN_ATTACKS]],
        seed,
    )


def hidden(folder, name, seed):
    """A pool with 2% fraud in it, and the same pool clean. It shrinks if frauds run short."""
    (test_normal, normal), (test_frauds, frauds) = map(fifth, shuffled(folder, name, seed))
    per_normal = HIDDEN_FRAUD / (1 - HIDDEN_FRAUD)
    spare = frauds[LABELS:][: round(len(normal) * per_normal)]
    normal = normal[: round(len(spare) / per_normal)]
    clean = case_of([normal, frauds[:LABELS]], [test_normal, test_frauds], seed)
    unlabelled = spare.select(clean.train.columns).with_columns(pl.col("label") * 0)
    return replace(clean, train=pl.concat([clean.train, unlabelled])), clean


def unsupervised(folder, name, seed):
    """ImAD's protocol: the anomalies and as many normal rows are tested, and the rest train."""
    rng = np.random.default_rng(seed)
    table = blank(pl.read_parquet(folder / f"{name.split()[0]}.parquet"), IMAD_SETS[name], rng)
    anomalies, normal = table.filter(pl.col("label") == 1)[:100], table.filter(pl.col("label") == 0)
    normal = normal[rng.permutation(len(normal))]
    return case_of([normal[len(anomalies) :]], [normal[: len(anomalies)], anomalies], seed)
