"""Boosted trees that learn from randomly blanked copies of the rows."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import lightgbm
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from periscore.inference.graph import offline_threads
from periscore.inference.values import Matrix
from periscore.progress import counted
from periscore_training.blanking import blanked
from periscore_training.data.split import FOLDS, Split
from periscore_training.detectors.auto.settings import ForestSettings
from periscore_training.detectors.auto.suspects import trusted
from periscore_training.detectors.auto.tree_columns import TreeColumns
from periscore_training.detectors.auto.tree_nodes import TreeEnsemble, tree_attributes
from periscore_training.detectors.run import TrainingRun

HARD_COPIES, MAX_EASY_COPIES = 2, 3
MAX_FRAUD_ROWS = 20_000
# These bind only on tables of many hundred columns.
MAX_COLUMNS_A_TREE, MAX_EASY_CELLS = 200, 12_000_000
SURVEYED_ROWS, MANY_VALUES = 2000, 3


class Forest(nn.Module):
    """Log likelihood ratios from raw values. Member `k` never saw the frauds of fold `k`."""

    def __init__(
        self, boosters: Sequence[lightgbm.Booster], priors: Sequence[float], columns: TreeColumns
    ) -> None:
        super().__init__()
        self._boosters, self._priors, self._columns = boosters, priors, columns

    def members(self, raw: Tensor) -> Tensor:
        table = self._columns.table(raw)
        with ThreadPoolExecutor(offline_threads()) as pool:
            logits = list(
                pool.map(lambda b: b.predict(table, raw_score=True, num_threads=1), self._boosters)
            )
        return torch.from_numpy(np.array(logits).T - self._priors).to(raw)

    def forward(self, raw: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return self.members(raw).mean(1)
        trees = tree_attributes(self._boosters, self._columns.learned, self._columns.width)
        columns = self._columns(raw)
        logit: Tensor = TreeEnsemble.apply(torch.cat([columns, -columns], 1), trees)
        return logit.view(-1) - float(np.mean(self._priors))


def ordinary_sample(
    ranking: NDArray[np.intp], settings: ForestSettings, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Rows and weights that stand for all ordinary rows, given in order of suspicion."""
    hard, easy = np.split(ranking, [min(settings.hard, len(ranking) // 10)])
    drawn = np.resize(rng.permutation(easy), min(settings.easy, MAX_EASY_COPIES * len(easy)))
    weights = np.repeat(
        [1 / HARD_COPIES, len(easy) / len(drawn)], [HARD_COPIES * len(hard), len(drawn)]
    )
    return np.concatenate([np.tile(hard, HARD_COPIES), drawn]), weights


def with_gaps(rows: Matrix, settings: ForestSettings, rng: np.random.Generator) -> Matrix:
    rates = rng.uniform(0, settings.max_hidden_share, len(rows))
    rates[rng.random(len(rows)) < settings.whole_share] = 0
    return blanked(rows, rates, rng)


def train_member(
    split: Split,
    fold: int,
    ranking: NDArray[np.intp],
    columns: TreeColumns,
    settings: ForestSettings,
    rng: np.random.Generator,
) -> tuple[lightgbm.Booster, float]:
    """A booster, and the log odds of fraud in what it learned from."""
    easy = min(settings.easy, MAX_EASY_CELLS // len(columns.learned))
    chosen, weights = ordinary_sample(ranking, replace(settings, easy=easy), rng)
    frauds = split.frauds[split.folds != fold]
    count = min(max(settings.fraud_copies, 3 * len(frauds)), MAX_FRAUD_ROWS)
    copies = frauds.values[np.resize(rng.permutation(len(frauds)), count)]
    # A merchant's rows are alike, so they are worth less than as many merchants.
    mass = settings.fraud_weight * math.sqrt(len(frauds) * frauds.merchants)
    rows = np.vstack([split.ordinary.values[chosen], copies])
    rows = with_gaps(rows, settings, rng)
    rows = columns.table(torch.from_numpy(rows))
    parameters = {
        "objective": "binary",
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.leaves,
        "lambda_l2": settings.l2,
        "feature_fraction": min(settings.column_share, MAX_COLUMNS_A_TREE / rows.shape[1]),
        "extra_trees": settings.random_splits,
        "min_data_in_leaf": settings.min_leaf_rows,
        "min_sum_hessian_in_leaf": settings.min_leaf_hessian,
        "max_delta_step": 1,
        "seed": int(rng.integers(2**31)),
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(
        rows,
        np.arange(len(rows)) >= len(chosen),
        weight=np.append(weights, np.full(count, mass / count)),
        params=parameters,
    )
    return lightgbm.train(parameters, data, settings.rounds), math.log(mass / weights.sum())


def is_mostly_numbers(run: TrainingRun) -> bool:
    """Whether most encoded columns take many values, and are not categories or yes and no."""
    encoder = run.imputer.encoder
    numbers = run.split.ordinary.values[:SURVEYED_ROWS, encoder.source[: encoder.numbers].tolist()]
    steps = (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)
    return int((steps + 1 >= MANY_VALUES).sum()) > encoder.width / 2


def train_forest(
    run: TrainingRun, suspicion: Tensor, settings: ForestSettings, hidden_fraud: float
) -> Forest:
    """`suspicion` has a score for each ordinary row and fold, so that no hard row is sampled away."""
    columns = TreeColumns(run.imputer.encoder, run.ordinary[:SURVEYED_ROWS], settings.directions)
    ranking = suspicion.mean(1).argsort(descending=True, stable=True).cpu().numpy()
    kept = trusted(suspicion, hidden_fraud).cpu().numpy()[ranking]

    def member(fold: int) -> tuple[lightgbm.Booster, float]:
        rng = np.random.default_rng([run.rng.initial_seed(), fold])
        return train_member(run.split, fold, ranking[kept[:, fold]], columns, settings, rng)

    with ThreadPoolExecutor(offline_threads()) as pool:
        trained = counted(pool.map(member, range(FOLDS)), "Training the trees", FOLDS, run.report)
        boosters, priors = zip(*trained, strict=True)
    return Forest(boosters, priors, columns)
