"""The three models, each a function from raw values to an uncalibrated score."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from periscore_training.detectors.auto.forest import Forest, is_mostly_numbers, train_forest
from periscore_training.detectors.auto.network import train_network
from periscore_training.detectors.auto.settings import AutoSettings
from periscore_training.detectors.imad import settings as imad
from periscore_training.detectors.imad.networks import Imputer
from periscore_training.detectors.pia_wal import settings as pia_wal
from periscore_training.detectors.pia_wal.training import train_pia_wal
from periscore_training.detectors.run import SAMPLE_ROWS, TrainingRun
from periscore_training.nn.encoding import missing_share
from periscore_training.nn.layers import Polyline, in_chunks
from periscore_training.nn.learner import Learner
from periscore_training.options import Options

# The shares of ordinary rows at which novelty is turned into rarity.
TAIL_SHARES = (1.0, 0.5, 0.2, 0.05, 0.01, 0.002, 0.0005)


@dataclass(frozen=True)
class Preset:
    imad: imad.ImadSettings
    pia_wal: pia_wal.PiaWalSettings
    auto: AutoSettings = AutoSettings()


PRESETS = {
    "default": Preset(imad.ImadSettings(), pia_wal.PiaWalSettings()),
    "paper": Preset(imad.PAPER, pia_wal.PAPER),
}


class Detector(nn.Module):
    """`forward` gives one score a row. `members` gives one a row and fold, for estimates."""

    supervised = True

    def members(self, raw: Tensor) -> Tensor:
        scores: Tensor = self(raw)
        return scores[:, None]


class ImadDetector(Detector):
    supervised = False

    def __init__(self, run: TrainingRun, local: float) -> None:
        super().__init__()
        self.imad, self.novelty = run.imad, run.novelty if local else None
        sample = run.pool[:SAMPLE_ROWS]
        self.norm_weight = (1 - local) / max(float(self.imad(sample).mean()), 1e-6)
        self.novelty_weight = local / float(self.novelty(sample).mean()) if self.novelty else 0.0

    def forward(self, raw: Tensor) -> Tensor:
        filled = self.imad.imputer(raw)
        score: Tensor = self.norm_weight * self.imad(filled)
        return score + self.novelty_weight * self.novelty(filled) if self.novelty else score


class PiaWalDetector(Detector):
    def __init__(self, imputer: Imputer, learner: Learner) -> None:
        super().__init__()
        self.imputer, self.learner = imputer, learner

    def members(self, raw: Tensor) -> Tensor:
        scores: Tensor = self.learner(self.imputer(raw))
        return scores

    def forward(self, raw: Tensor) -> Tensor:
        return self.members(raw).mean(1)


class AutoDetector(Detector):
    def __init__(
        self, run: TrainingRun, network: Learner, forest: Forest, settings: AutoSettings
    ) -> None:
        super().__init__()
        self.imputer, self.novelty = run.imputer, run.novelty
        self.network, self.forest, self.settings = network, forest, settings
        shares = torch.tensor(TAIL_SHARES, device=run.rng.device)
        distances = in_chunks(self.novelty, run.pool[-SAMPLE_ROWS:])
        self.log_rarity = Polyline(distances.quantile(1 - shares), -shares.log())

    def _blend(self, raw: Tensor, forest: Tensor, *, pooled: bool) -> Tensor:
        settings, filled = self.settings, self.imputer(raw)
        network = self.network(filled).mean(1, keepdim=True) if pooled else self.network(filled)
        gaps = missing_share(raw)[:, None]
        weight = settings.network_weight + settings.network_weight_in_gaps * gaps
        known: Tensor = forest + weight * (network - forest)
        if not settings.novelty_weight:
            return known
        log_rarity = self.log_rarity(self.novelty(filled))[:, None]
        unknown: Tensor = math.log(settings.novelty_weight) + settings.novelty_power * log_rarity
        return unknown + softplus(known - unknown)

    def members(self, raw: Tensor) -> Tensor:
        return self._blend(raw, self.forest.members(raw), pooled=False)

    def forward(self, raw: Tensor) -> Tensor:
        return self._blend(raw, self.forest(raw)[:, None], pooled=True).view(-1)


def train_detector(options: Options, run: TrainingRun, preset: Preset) -> Detector:
    if options.model == "imad" or not len(run.frauds):
        return ImadDetector(run, preset.imad.local)
    if options.model == "pia-wal":
        return PiaWalDetector(run.imputer, train_pia_wal(run, preset.pia_wal))
    network = train_network(run, preset.auto.network, options.hidden_fraud)
    suspicion = in_chunks(PiaWalDetector(run.imputer, network).members, run.ordinary)
    trees = preset.auto.smooth_forest if is_mostly_numbers(run) else preset.auto.forest
    forest = train_forest(run, suspicion, trees, options.hidden_fraud)
    return AutoDetector(run, network, forest, preset.auto)
