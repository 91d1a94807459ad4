"""Three kinds of evidence, each with its own share of the false alerts.

A row's score is that of its strongest kind. So what labels never showed can still raise an alert.
"""

from dataclasses import replace
from functools import reduce

import torch
from torch import Tensor, nn

from periscore_training.data.measured import places
from periscore_training.detectors.choice import Detector, Preset, train_detector
from periscore_training.detectors.merchant.channel import Channel, Evidence
from periscore_training.detectors.merchant.extremes import WATCHED, Extremes
from periscore_training.detectors.merchant.groups import new_merchants, outer_quarters
from periscore_training.detectors.merchant.norms import Norms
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
    """What the labels teach: to `auto` from all the features, and to `patterns` from the surprises.

    It is a weighted mean, so that a merchant with no past, which `auto` judges alone, scores as high.
    """

    def __init__(
        self, general: Detector, patterns: Patterns, change: Change, settings: MerchantSettings
    ) -> None:
        super().__init__()
        self.general, self.patterns, self.change = general, patterns, change
        self.settings = settings

    def _blend(self, raw: Tensor, general: Tensor, patterns: Tensor) -> Tensor:
        settings = self.settings
        with_past = (
            settings.general_weight * general
            + settings.pattern_weight * patterns
            + settings.change_weight * self.change(raw)[:, None]
        )
        blend: Tensor = general + self.change.surprises.has_past(raw) * (with_past - general)
        return blend

    def members(self, raw: Tensor) -> Tensor:
        return self._blend(raw, self.general.members(raw), self.patterns(raw))

    def forward(self, raw: Tensor) -> Tensor:
        patterns = self.patterns(raw).mean(1, keepdim=True)
        return self._blend(raw, self.general(raw)[:, None], patterns).view(-1)


class MerchantDetector(Detector):
    """The first channel's score is `fitted`."""

    def __init__(self, fitted: Detector, first: Channel, others: list[Channel]) -> None:
        super().__init__()
        self.fitted, self.supervised = fitted, fitted.supervised
        self.first, self.others = first, nn.ModuleList(others)

    def _strongest(self, first: Tensor, raw: Tensor) -> Tensor:
        return reduce(torch.maximum, [first, *(channel(raw) for channel in self.others)])

    def members(self, raw: Tensor) -> Tensor:
        return self._strongest(self.first.rescaled(self.fitted.members(raw).T, raw), raw).T

    def forward(self, raw: Tensor) -> Tensor:
        return self._strongest(self.first(raw), raw)


def train_general(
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
    return train_detector(options, run, replace(preset, auto=auto))


def train_merchant_detector(
    options: Options, run: TrainingRun, preset: Preset, settings: MerchantSettings
) -> Detector:
    split, features, labelled = run.split, run.features, run.split.frauds.merchants
    held_out = split.honest or split.calibration
    everyone = [held_out, split.fitted_months]
    groups = [*new_merchants(features), *outer_quarters(features, held_out)]
    trust = labelled / (labelled + settings.half_trust)
    share = max(settings.labels_share * trust, settings.imad_share)
    extremes_share = max(settings.extremes_share, (1 - share) * settings.extremes_part)
    fitted, others = train_general(options, run, preset, settings), []
    if places(features, WATCHED):
        others.append(Evidence(Extremes(features, split.fitted_months), extremes_share, everyone))
    if (surprises := Surprises(features)).features:
        norms = Norms(features, surprises.features, run.ordinary)
        change = Change(surprises, norms).to(run.rng.device)
        others.append(Evidence(change, 1 - share - extremes_share, everyone, groups))
        if labelled:
            patterns = train_patterns(run, change, settings.patterns, options.hidden_fraud)
            fitted = Learned(fitted, patterns, change, settings)
    run.report("Sharing out the alerts", 0, None)
    first = Channel(Evidence(fitted, share, [held_out], groups), split.promise)
    channels = [Channel(evidence, split.promise) for evidence in others]
    return MerchantDetector(fitted, first, channels).to(run.rng.device)
