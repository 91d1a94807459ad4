"""The merchant model's hyperparameters: one set for every table of measures."""

from dataclasses import dataclass

from periscore_training.nn.learner import LearnerSettings


@dataclass(frozen=True)
class PatternSettings:
    """The loss is logistic, as if there were `rarity` ordinary rows for each fraud."""

    learner: LearnerSettings = LearnerSettings(hidden=12, bins=0)
    rarity: float = 1000.0
    l2: float = 0.02
    learning_rate: float = 0.03
    steps: int = 200
    hard: int = 4000
    easy: int = 4000


@dataclass(frozen=True)
class MerchantSettings:
    """Each `share` is of the false alerts, and the labels get the rest.

    Labels at `half_trust` merchants get half of that, and the change from the merchant's past the
    other half. Without labels, ImAD gets `imad_share`.
    """

    patterns: PatternSettings = PatternSettings()
    pattern_weight: float = 0.5
    extremes_share: float = 0.15
    change_share: float = 0.05
    imad_share: float = 0.03
    half_trust: float = 4.0
    whole_share: float = 0.8
    column_share: float = 0.15
