"""Three kinds of evidence, each with its own share of the false alerts.

A row's score is that of its strongest kind. So what labels never showed can still raise an alert.
"""

from dataclasses import replace
from functools import reduce

import torch
from torch import Tensor, nn

from periscore_training.data.measured import places
from periscore_training.detectors.choice import Detector, Preset, train_detector
from periscore_training.detectors.merchant.channel import Channel
from periscore_training.detectors.merchant.extremes import WATCHED, Extremes
from periscore_training.detectors.merchant.settings import MerchantSettings
from periscore_training.detectors.merchant.surprises import (
    Change,
    Patterns,
    Surprises,
    train_patterns,
)
from periscore_training.detectors.run import TrainingRun
from periscore_training.options import Options


class Learned(Detector):
    """What the labels teach: to `auto` from all the features, and to `patterns` from the surprises."""

    def __init__(
        self, general: Detector, patterns: Patterns, change: Change, settings: MerchantSettings
    ) -> None:
        super().__init__()
        self.general, self.patterns, self.change, self.settings = (
            general,
            patterns,
            change,
            settings,
        )

    def _blend(self, general: Tensor, patterns: Tensor, change: Tensor) -> Tensor:
        return (
            general + self.settings.pattern_weight * patterns + self.settings.change_weight * change
        )

    def members(self, raw: Tensor) -> Tensor:
        return self._blend(self.general.members(raw), self.patterns(raw), self.change(raw)[:, None])

    def forward(self, raw: Tensor) -> Tensor:
        return self._blend(self.general(raw), self.patterns(raw).mean(1), self.change(raw))


class MerchantDetector(Detector):
    def __init__(
        self, run: TrainingRun, fitted: Detector, share: float, others: dict[nn.Module, float]
    ) -> None:
        """`fitted` has learned the ordinary rows too well to be judged on them. The `others` have not."""
        super().__init__()
        held_out = run.split.honest or run.split.calibration
        self.fitted, self.supervised = fitted, fitted.supervised
        self.first = Channel(fitted, share, [held_out], run)
        self.others = nn.ModuleList(
            Channel(score, own, [held_out, run.split.fitted_months], run)
            for score, own in others.items()
        )

    def _strongest_other(self, raw: Tensor) -> Tensor:
        return reduce(torch.maximum, [channel(raw) for channel in self.others])

    def members(self, raw: Tensor) -> Tensor:
        members = self.first.rescaled(self.fitted.members(raw))
        return members.maximum(self._strongest_other(raw)[:, None])

    def forward(self, raw: Tensor) -> Tensor:
        return torch.maximum(self.first(raw), self._strongest_other(raw))


def train_merchant_detector(
    options: Options, run: TrainingRun, preset: Preset, settings: MerchantSettings
) -> Detector:
    auto = replace(
        preset.auto,
        forest=settings.forest,
        smooth_forest=settings.forest,
        network_weight=settings.network_weight,
        network_weight_in_gaps=0.0,
        novelty_weight=0.0,
    )
    fitted = train_detector(options, run, replace(preset, auto=auto))
    labelled = run.split.frauds.merchants
    share = max(
        settings.labels_share * labelled / (labelled + settings.half_trust), settings.imad_share
    )
    extremes_share = max(settings.extremes_share, (1 - share) * settings.extremes_part)
    others: dict[nn.Module, float] = {}
    if places(run.features, WATCHED):
        others[Extremes(run.features, run.split.fitted_months)] = extremes_share
    if (surprises := Surprises(run.features)).features:
        change = Change(surprises).to(run.rng.device)
        others[change] = 1 - share - extremes_share
        if labelled:
            patterns = train_patterns(run, change, settings.patterns, options.hidden_fraud)
            fitted = Learned(fitted, patterns, change, settings)
    return MerchantDetector(run, fitted, share, others) if others else fitted
