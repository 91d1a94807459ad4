"""Algorithm 1 of the PIA-WAL paper, behind the ImAD imputer."""

import math

import torch
from torch import Tensor

from periscore_training.detectors.pia_wal.gan import WeightedGan
from periscore_training.detectors.pia_wal.losses import (
    fraud_deviation,
    normal_deviation,
    peripheral_weights,
)
from periscore_training.detectors.pia_wal.settings import PiaWalSettings
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import anneal, descend, in_chunks
from periscore_training.nn.learner import Batches, Learner
from periscore_training.nn.sampling import by_weight, indices


def score_loss(
    learner: Learner,
    rows: Tensor,
    seen_by: Tensor,
    quality: Tensor | None,
    settings: PiaWalSettings,
) -> Tensor:
    """Eq. 8 on frauds, normal rows and generated rows, in that order. Without the last, Eq. 4."""
    frauds, normal, *generated = learner(rows).split(settings.batch)
    loss = normal_deviation(normal) + fraud_deviation(frauds, settings.margin, seen_by)
    if quality is not None:
        loss += quality * normal_deviation(generated[0])
    return loss + settings.l2 * learner.hidden_weight.square().sum() / settings.learner.members


def train_pia_wal(run: TrainingRun, settings: PiaWalSettings) -> Learner:
    rng, size, pool = run.rng, settings.batch, run.pool
    learner = run.new_learner(settings.learner)
    batches = Batches(run.imputer, run.frauds, run.folds, settings.learner, rng)
    gan = WeightedGan(pool, settings.gan, rng)
    optimizer = torch.optim.RMSprop(learner.parameters(), settings.learning_rate, 0.9, 1e-7)
    steps = settings.steps or math.ceil(len(run.ordinary) / size)
    total, losses, quality = settings.epochs * steps, [], None
    for epoch in range(settings.epochs):
        normal = indices(rng, len(run.ordinary), steps * size).view(steps, size)
        if epoch:
            scores = in_chunks(learner, pool).mean(1)
            hard, hardness = (
                round(settings.hard_share * size),
                scores.clamp(0, settings.margin) ** 3,
            )
            normal[:, :hard] = by_weight(hardness, steps * hard, rng).view(steps, hard)
            if settings.gan.steps:
                weights = peripheral_weights(scores, settings.margin)
                quality = gan.fit(weights if settings.peripheral else torch.ones_like(weights))
                quality = quality if settings.quality else torch.ones_like(quality)
        spent = torch.zeros((), device=rng.device)
        for step, chosen in enumerate(normal, epoch * steps):
            anneal(optimizer, settings.learning_rate, step / total * settings.annealed)
            frauds, seen_by = batches.frauds(size)
            generated = None if quality is None else gan.generate(size)
            rows = batches.filled(torch.cat([frauds, run.ordinary[chosen]]), generated)
            loss = score_loss(learner, rows, seen_by, quality, settings)
            descend(optimizer, loss, max_norm=1.0)
            spent += loss.detach()
            run.report("Training PIA-WAL", step + 1, total)
        losses.append(float(spent))
        if settings.patience and epoch - losses.index(min(losses)) >= settings.patience:
            break
    return learner.requires_grad_(False)
