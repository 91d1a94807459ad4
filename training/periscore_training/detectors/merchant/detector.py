"""Three kinds of evidence, each with its own share of the false alerts.

A row's score is that of its strongest kind. So what labels never showed can still raise an alert.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from periscore_training.data.months import Months
from periscore_training.detectors.choice import Detector, Preset, train_detector
from periscore_training.detectors.merchant.extremes import Extremes
from periscore_training.detectors.merchant.settings import MerchantSettings
from periscore_training.detectors.merchant.surprises import (
    Change,
    Patterns,
    Surprises,
    train_patterns,
)
from periscore_training.detectors.merchant.tails import Rarity
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import in_chunks
from periscore_training.options import Options

TAIL_SHARE, LEAST_SCALE = 0.02, 0.05


class Blend(Detector):
    def __init__(self, general: Detector, patterns: Patterns, weight: float) -> None:
        super().__init__()
        self.general, self.patterns, self.weight = general, patterns, weight

    def members(self, raw: Tensor) -> Tensor:
        return self.general.members(raw).lerp(self.patterns(raw), self.weight)

    def forward(self, raw: Tensor) -> Tensor:
        score: Tensor = (1 - self.weight) * self.general(raw) + self.weight * self.patterns(
            raw
        ).mean(1)
        return score


class MerchantDetector(Detector):
    """`shares` go with `learned` and then with each of `unlearned`."""

    def __init__(
        self, run: TrainingRun, learned: Detector, unlearned: list[nn.Module], shares: list[float]
    ) -> None:
        super().__init__()
        self.learned, self.unlearned = learned, nn.ModuleList(unlearned)
        self.supervised = learned.supervised
        honest = run.split.honest or run.split.calibration
        raw = torch.from_numpy(honest.values).to(run.rng.device)
        scores = in_chunks(lambda rows: self._scores(learned(rows), rows), raw).cpu().numpy()
        self.rarity = Rarity(Months(honest).peaks(scores), TAIL_SHARE, LEAST_SCALE)
        self.rarity.offset += torch.tensor(shares).log()
        self.rarity.to(run.rng.device)

    def _scores(self, learned: Tensor, raw: Tensor) -> Tensor:
        return torch.stack([learned, *(part(raw) for part in self.unlearned)], 1)

    def members(self, raw: Tensor) -> Tensor:
        members = self.learned.members(raw).unbind(1)
        return torch.stack([self.rarity(self._scores(own, raw)).amax(1) for own in members], 1)

    def forward(self, raw: Tensor) -> Tensor:
        rarities: Tensor = self.rarity(self._scores(self.learned(raw), raw))
        return rarities.amax(1)


def train_merchant_detector(
    options: Options, run: TrainingRun, preset: Preset, settings: MerchantSettings
) -> Detector:
    forest = replace(
        preset.auto.forest, whole_share=settings.whole_share, column_share=settings.column_share
    )
    auto = replace(preset.auto, forest=forest, novelty_weight=0.0)
    learned = train_detector(options, run, replace(preset, auto=auto))
    labelled = run.split.frauds.merchants
    rest = 1 - settings.extremes_share - settings.change_share
    share = max(rest * labelled / (labelled + settings.half_trust), settings.imad_share)
    parts: dict[nn.Module, float] = {
        Extremes(run.features, run.split.ordinary): settings.extremes_share
    }
    if (surprises := Surprises(run.features).to(run.rng.device)).features:
        change = Change(surprises).to(run.rng.device)
        parts[change] = 1 - settings.extremes_share - share
        if labelled:
            patterns = train_patterns(run, change, settings.patterns, options.hidden_fraud)
            learned = Blend(learned, patterns, settings.pattern_weight)
    unlearned = [part.to(run.rng.device) for part in parts]
    return MerchantDetector(run, learned, unlearned, [share, *parts.values()])
