"""ImAD's training loop."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from periscore.progress import Report
from periscore_training.detectors.imad.losses import (
    gaussian_between,
    inner_radius,
    sinkhorn_loss,
    squared_error,
)
from periscore_training.detectors.imad.networks import Imad
from periscore_training.detectors.imad.settings import ImadSettings
from periscore_training.nn.encoding import Encoder
from periscore_training.nn.layers import WIDE, anneal, descend
from periscore_training.nn.sampling import draw, thin

ROOMY_ROWS, ROOMY_FEATURES = 3000, 64


def objective(
    model: Imad, raw: Tensor, settings: ImadSettings, rng: torch.Generator
) -> dict[str, Tensor]:
    """Each weighted term of the objective on one batch of normal rows."""
    encoder, count, latent = model.imputer.encoder, len(raw), settings.latent
    radius = inner_radius(latent, settings.normal_deviation)
    targets = gaussian_between(count, latent, settings.normal_deviation, 0, radius, rng)
    values, known = encoder(raw)
    shown = thin(known, settings.max_hidden_share, rng)
    known_cells, shown_cells = encoder.widen(known), encoder.widen(shown)
    filled, estimate = model.imputer.impute(values, shown)
    projected = model.projector(filled)
    rebuilt = model.reconstructor(projected)
    terms = {
        "sinkhorn": sinkhorn_loss(projected, targets, settings.sinkhorn_epsilon),
        "imputation": settings.beta * squared_error(estimate, values, shown_cells),
        "reconstruction": settings.lambda_ * squared_error(rebuilt, values, known_cells),
        # Copying the input satisfies the published imputation loss. This term does not allow it.
        "recovery": settings.recovery * squared_error(estimate, values, known_cells - shown_cells),
    }
    if settings.pseudo_abnormal:
        shell = gaussian_between(count, latent, 1.0, radius, 2 * radius, rng)
        pseudo = model.reconstructor(shell)
        filled, estimate = model.imputer.impute(pseudo, shown)
        terms["pseudo_abnormal"] = settings.alpha * squared_error(model.projector(filled), shell)
        terms["pseudo_imputation"] = settings.beta * squared_error(estimate, pseudo, shown_cells)
    return terms


def count_steps(rows: int, width: int, settings: ImadSettings) -> int:
    steps = settings.epochs * math.ceil(rows / settings.batch)
    if settings.max_steps:
        steps = min(steps, round(settings.max_steps * min(1, WIDE / width)))
    return max(steps, settings.min_steps)


def train_imad(
    encoder: Encoder,
    ordinary: Tensor,
    worth: int,
    settings: ImadSettings,
    rng: torch.Generator,
    report: Report,
) -> Imad:
    if len(ordinary) >= ROOMY_ROWS and encoder.features <= ROOMY_FEATURES:
        settings = replace(settings, imputer=settings.roomy_imputer)
    model = Imad(encoder, settings, rng)
    steps = count_steps(worth, encoder.width, settings)
    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
    for step in range(steps):
        anneal(optimizer, settings.learning_rate, step / steps * settings.annealed)
        terms = objective(model, draw(ordinary, settings.batch, rng), settings, rng)
        descend(optimizer, torch.stack(list(terms.values())).sum())
        report("Training ImAD", step + 1, steps)
    return model.requires_grad_(False)
