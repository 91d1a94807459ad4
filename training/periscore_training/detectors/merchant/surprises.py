"""Scores from the surprises: the measures' distances from the merchant's own past."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from periscore.features.catalogue import WINDOWED
from periscore.inference.manifest import Feature
from periscore_training.detectors.auto.suspects import trusted
from periscore_training.detectors.merchant.norms import Norms
from periscore_training.detectors.merchant.settings import PatternSettings
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import anneal, descend, in_chunks
from periscore_training.nn.learner import Learner, LearnerSettings

# Fraud makes other measures rise. A fall in them is more often a quiet week.
EITHER_WAY = ("avg_ticket",)
# These largely repeat others, and would make one change count twice.
WEIGHTS = {"volume": 0.0, "max_ticket": 0.0, "repeat_payer_share": 0.0, "txn_count": 0.5}
# Sooner windows are noisier.
WINDOW_WEIGHTS = {"1h": 0.25, "24h": 0.5}
# An honest accident moves one measure far, and fraud moves several. So none counts for more than this.
MOST_COUNTED, MOST_LEARNED = 3.0, 6.0


class Surprises(nn.Module):
    """The table's surprises, with zero for missing ones."""

    places: Tensor

    def __init__(self, features: Sequence[Feature]) -> None:
        super().__init__()
        found = {
            place: WINDOWED[feature.name]
            for place, feature in enumerate(features)
            if feature.name in WINDOWED and WINDOWED[feature.name].form == "surprise"
        }
        self.features = list(found.values())
        self.register_buffer("places", torch.tensor(list(found), dtype=torch.long))

    def forward(self, raw: Tensor) -> Tensor:
        values = raw.index_select(1, self.places)
        return values.masked_fill(values.isnan(), 0.0)

    def has_past(self, raw: Tensor) -> Tensor:
        """A column of 1 for each row that has any surprise, and 0 for the others."""
        return 1 - raw.index_select(1, self.places).isnan().float().amin(1, keepdim=True)


class Change(nn.Module):
    """How many measures have moved, and how far. It needs no labels.

    A merchant with no past is measured from the norms of its trade.
    """

    floor: Tensor
    weights: Tensor

    def __init__(self, surprises: Surprises, norms: Norms) -> None:
        super().__init__()
        self.surprises, self.norms, features = surprises, norms, surprises.features
        floor = [-math.inf if f.measure.name in EITHER_WAY else 0.0 for f in features]
        weights = [
            WEIGHTS.get(f.measure.name, 1) * WINDOW_WEIGHTS.get(f.window, 1) for f in features
        ]
        self.register_buffer("floor", torch.tensor(floor).clamp_min(-1e3))
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float32))

    def forward(self, raw: Tensor) -> Tensor:
        distances = self.surprises(raw) + self.norms(raw) * (1 - self.surprises.has_past(raw))
        moved: Tensor = distances.maximum(self.floor) / MOST_COUNTED
        return ((moved * moved).tanh() * self.weights).sum(1)


class Patterns(nn.Module):
    """Small networks that learn which surprises come together in fraud, one for each fold.

    Trees need many frauds to learn a sum of weak signs, which is a network's plainest form.
    """

    def __init__(self, surprises: Surprises, settings: LearnerSettings, run: TrainingRun) -> None:
        super().__init__()
        self.surprises = surprises
        self.learner = Learner(self.inputs(run.ordinary[:1]), 0, settings, run.rng)

    def inputs(self, raw: Tensor) -> Tensor:
        """With squares, as the evidence in a normal deviate grows so."""
        bounded = (self.surprises(raw) / MOST_LEARNED).tanh() * (MOST_LEARNED / 2)
        sides = torch.cat([bounded, -bounded], 1).relu()
        return torch.cat([bounded, sides * sides / 2], 1)

    def forward(self, raw: Tensor) -> Tensor:
        """A log likelihood ratio for each row and member."""
        scores: Tensor = self.learner(self.inputs(raw))
        return scores


def train_patterns(
    run: TrainingRun, change: Change, settings: PatternSettings, hidden_fraud: float
) -> Patterns:
    """On the frauds, the most changed ordinary rows, and a weighted sample of the others."""
    members = settings.learner.members
    patterns = Patterns(change.surprises, settings.learner, run)
    ranking = in_chunks(change, run.ordinary).argsort(descending=True, stable=True)
    hard, easy = ranking.tensor_split([min(settings.hard, len(ranking) // 2)])
    drawn = easy[:: len(easy) // settings.easy + 1]
    weight = torch.cat([torch.ones_like(hard), torch.full_like(drawn, len(easy) // len(drawn))])
    weight = (weight / weight.sum())[:, None]
    ordinary = patterns.inputs(run.ordinary[torch.cat([hard, drawn])])
    step = len(run.frauds) // settings.hard + 1
    frauds = patterns.inputs(run.frauds[::step])
    seen_by = (run.folds[::step, None] != torch.arange(members, device=weight.device)).float()
    learner, prior = patterns.learner, math.log(settings.rarity)
    optimizer = torch.optim.Adam(learner.parameters(), settings.learning_rate)
    for step in range(settings.steps):
        anneal(optimizer, settings.learning_rate, step / settings.steps)
        missed = (softplus(prior - learner(frauds)) * seen_by).sum() / seen_by.sum()
        logits = learner(ordinary) - prior
        kept = trusted(logits.detach(), hidden_fraud) if hidden_fraud else 1
        false = (softplus(logits) * weight * kept).sum() / members
        size = learner.hidden_weight.square().sum() + learner.output_weight.square().sum()
        descend(optimizer, missed + settings.rarity * false + settings.l2 * size / members)
        run.report("Learning patterns of surprise", step + 1, settings.steps)
    return patterns.requires_grad_(False)
