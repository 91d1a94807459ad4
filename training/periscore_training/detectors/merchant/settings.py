"""The merchant model's hyperparameters: one set for every table of measures."""

from dataclasses import dataclass

from periscore_training.detectors.auto.settings import ForestSettings
from periscore_training.nn.learner import LearnerSettings


@dataclass(frozen=True)
class PatternSettings:
    """The loss is logistic, as if there were `rarity` ordinary rows for each fraud."""

    learner: LearnerSettings = LearnerSettings(hidden=24, bins=0)
    rarity: float = 1000.0
    l2: float = 0.02
    learning_rate: float = 0.03
    steps: int = 200
    hard: int = 4000
    easy: int = 4000


@dataclass(frozen=True)
class MerchantSettings:
    """Each `share` is of the false alerts.

    Labels get up to `labels_share`, and half of that at `half_trust` fraudulent merchants. Without
    any, ImAD gets `imad_share` in their place. The extremes get `extremes_part` of what is left, and
    at least `extremes_share`. The change from the merchant's past gets the rest.
    """

    # Gaps in the measures say that a merchant is new or quiet, so the trees seldom see made-up ones.
    forest: ForestSettings = ForestSettings(
        rounds=200, leaves=4, l2=5.0, column_share=0.15, whole_share=0.8
    )
    network_weight: float = 0.2
    patterns: PatternSettings = PatternSettings()
    general_weight: float = 0.5
    pattern_weight: float = 0.35
    change_weight: float = 0.16
    labels_share: float = 0.935
    half_trust: float = 1.0
    imad_share: float = 0.02
    extremes_share: float = 0.06
    extremes_part: float = 0.2
