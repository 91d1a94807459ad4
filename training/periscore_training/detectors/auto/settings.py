"""The default model's hyperparameters: one set for every table."""

from dataclasses import dataclass

from periscore_training.nn.learner import LearnerSettings


@dataclass(frozen=True)
class NetworkSettings:
    """The loss is logistic, as if there were `rarity` ordinary rows for each fraud.

    A high rarity spends the network on the very top of the ranking, where alerts are.
    """

    learner: LearnerSettings = LearnerSettings(hidden=16)
    rarity: float = 1000.0
    l2: float = 0.012
    learning_rate: float = 6e-3
    frauds: int = 64
    ordinary: int = 192
    epochs: int = 5
    min_steps: int = 40
    steps: int = 160


@dataclass(frozen=True)
class ForestSettings:
    """One small boosted model a fold. `hard` ordinary rows all take part, and `easy` ones by lot.

    With `random_splits` each column offers one threshold, drawn by chance. `directions` is the
    number of principal components that the trees may split on besides the columns.
    """

    rounds: int = 100
    learning_rate: float = 0.1
    leaves: int = 8
    l2: float = 2.0
    column_share: float = 0.4
    min_leaf_rows: int = 20
    min_leaf_hessian: float = 0.1
    random_splits: bool = False
    directions: int = 0
    hard: int = 2000
    easy: int = 15_000
    fraud_copies: int = 2000
    fraud_weight: float = 2.0
    max_hidden_share: float = 0.7
    whole_share: float = 0.2


# Random thresholds average into a smooth border, which lets trees grow deeper on few frauds.
SMOOTH_FOREST = ForestSettings(
    rounds=70,
    learning_rate=0.15,
    leaves=16,
    l2=0.3,
    column_share=1.0,
    min_leaf_rows=1,
    min_leaf_hessian=0.001,
    random_splits=True,
    directions=16,
    whole_share=0.5,
)


@dataclass(frozen=True)
class AutoSettings:
    """The score is the log of a sum of two likelihood ratios.

    One blends the forest's and the network's. The network reads imputed values, so its weight
    grows with the share of features that are missing. The other is `novelty_weight` times the row's
    rarity among ordinary rows to the power `novelty_power`, and stands for kinds of fraud that no
    label showed: it decides only where the labels have little to say.

    `smooth_forest` takes the place of `forest` on a table of mostly numbers.
    """

    network: NetworkSettings = NetworkSettings()
    forest: ForestSettings = ForestSettings()
    smooth_forest: ForestSettings = SMOOTH_FOREST
    network_weight: float = 0.25
    network_weight_in_gaps: float = 0.4
    novelty_weight: float = 0.015
    novelty_power: float = 0.7
