"""The terms of ImAD's objective, and the two latent distributions that it aims at."""

import math

import torch
from torch import Tensor

from periscore_training.nn.sampling import gaussian, uniform

SINKHORN_ROUNDS = 8


def inner_radius(latent: int, deviation: float) -> float:
    """The edge of the normal region. For 128 dimensions it is the authors' 8.45."""
    # The chi distribution is close to N(sqrt(d), 1/2); 8.45 lies 7.9 deviations out.
    return deviation * (math.sqrt(latent) + 7.9 * math.sqrt(0.5))


def gaussian_between(
    count: int, latent: int, deviation: float, low: float, high: float, rng: torch.Generator
) -> Tensor:
    """Gaussian points whose norm lies between two radii.

    The norm is drawn from the chi density on a grid, since rejection would stall a GPU.
    """
    grid = torch.linspace(max(low, 1e-6), high, 256, device=rng.device)
    log_density = (latent - 1) * grid.log() - (grid / deviation).square() / 2
    chosen = torch.searchsorted(log_density.softmax(0).cumsum(0), uniform(rng, count, 1))
    direction = torch.nn.functional.normalize(gaussian(rng, count, latent), dim=1)
    return direction * grid[chosen.clamp_max(len(grid) - 1)]


def sinkhorn_loss(points: Tensor, targets: Tensor, epsilon: float) -> Tensor:
    """The cost of the entropic transport plan between two samples of one size.

    The plan is found without gradients, in the log domain, while the blur shrinks to `epsilon`.
    At the optimum the gradient through the cost alone is the whole gradient.
    """
    cost = points.square().sum(1, keepdim=True) - 2 * points @ targets.T + targets.square().sum(1)
    with torch.no_grad():
        start = cost.std().clamp_min(epsilon)
        column = torch.zeros_like(cost[:1])
        for round_ in range(1, SINKHORN_ROUNDS + 1):
            blur = start * (epsilon / start) ** (round_ / SINKHORN_ROUNDS)
            row = -blur * soft_maximum((column - cost) / blur, 1)
            column = -blur * soft_maximum((row - cost) / blur, 0)
        plan = ((row + column - cost) / blur).clamp_min(-30).exp()
    return (plan * cost).sum() / len(targets)


def soft_maximum(values: Tensor, dim: int) -> Tensor:
    """logsumexp without underflow, which is many times slower on a CPU."""
    top = values.amax(dim, keepdim=True)
    return top + (values - top).clamp_min_(-30).exp_().sum(dim, keepdim=True).log_()


def squared_error(estimate: Tensor, truth: Tensor, cells: Tensor | float = 1.0) -> Tensor:
    """The squared Frobenius norm of the error on the chosen cells, per row."""
    return ((estimate - truth).square() * cells).sum(1).mean()
