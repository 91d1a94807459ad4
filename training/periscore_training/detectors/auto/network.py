"""PIA-WAL's learner, trained with a logistic loss so that it gives a log likelihood ratio."""

import math

import torch
from torch.nn.functional import softplus

from periscore_training.detectors.auto.settings import NetworkSettings
from periscore_training.detectors.auto.suspects import trusted
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import WIDE, anneal, descend, in_chunks
from periscore_training.nn.learner import Batches, Learner
from periscore_training.nn.sampling import by_weight

# The penalty is meant for this many frauds, and weakens when there are more to learn from.
USUAL_FRAUDS = 70
# Over the ordinary rows, in an epoch.
MAX_PASSES = 4


def train_network(run: TrainingRun, settings: NetworkSettings, hidden_fraud: float) -> Learner:
    """Half of each ordinary batch is peripheral rows, weighted back so that the loss is unbiased."""
    rng, pool, members = run.rng, run.pool, settings.learner.members
    learner = run.new_learner(settings.learner)
    batches = Batches(run.imputer, run.frauds, run.folds, settings.learner, rng)
    optimizer = torch.optim.Adam(learner.parameters(), settings.learning_rate, fused=True)
    l2 = settings.l2 * min(1.0, USUAL_FRAUDS / run.split.frauds.merchants) ** 0.5
    most = round(settings.steps * min(1, WIDE / pool.shape[1]))
    steps = max(min(MAX_PASSES * run.worth // settings.ordinary, most), settings.min_steps)
    prior, total = math.log(settings.rarity), settings.epochs * steps
    odds = torch.ones(len(pool), device=rng.device)
    kept = torch.ones(len(pool), members, device=rng.device)
    for epoch in range(settings.epochs):
        if epoch:
            suspicion = in_chunks(learner, pool)
            kept = trusted(suspicion, hidden_fraud).float()
            doubt = (suspicion.mean(1) - prior).sigmoid() * kept.mean(1) + 1e-12
            odds = (doubt / doubt.mean() + 1) / 2
        drawn = by_weight(odds, steps * settings.ordinary, rng).view(steps, -1)
        for step, chosen in enumerate(drawn, epoch * steps):
            anneal(optimizer, settings.learning_rate, step / total)
            frauds, seen_by = batches.frauds(settings.frauds)
            logits = learner(batches.filled(torch.cat([frauds, run.ordinary[chosen]]))) - prior
            missed = (softplus(-logits[: len(frauds)]) * seen_by).sum() / seen_by.sum()
            false = (softplus(logits[len(frauds) :]) * kept[chosen] / odds[chosen, None]).mean()
            size = learner.hidden_weight.square().sum() + learner.output_weight.square().sum()
            descend(optimizer, missed + settings.rarity * false + l2 * size / members, max_norm=3.0)
            run.report("Training the network", step + 1, total)
    return learner.requires_grad_(False)
