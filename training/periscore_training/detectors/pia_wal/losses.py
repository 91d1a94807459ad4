"""PIA-WAL's equations, numbered as in the paper."""

import torch
from torch import Tensor, nn

from periscore_training.nn.sampling import by_weight, uniform


def normal_deviation(scores: Tensor) -> Tensor:
    """The first term of Eq. 4, and the last of Eq. 8: normal rows are pulled to zero."""
    return scores.abs().mean()


def fraud_deviation(scores: Tensor, margin: float, weights: Tensor) -> Tensor:
    """The second term of Eq. 4: frauds are pushed at least `margin` above zero."""
    return ((margin - scores).relu() * weights).sum() / weights.sum().clamp_min(1)


def peripheral_weights(scores: Tensor, margin: float) -> Tensor:
    """Eq. 5. Hard normal rows weigh most; those past the margin may be fraud and weigh nothing."""
    return scores.abs() * (scores.abs() < margin)


def balanced_sample(weights: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """Indices of rows, each accepted with chance tanh(weight) (Section 4.2).

    Drawing in proportion to that chance is the paper's rejection loop without the waiting.
    """
    return by_weight(weights.tanh(), count, rng)


def critic_loss(
    critic: nn.Module,
    real: Tensor,
    fake: Tensor,
    weights: Tensor,
    penalty: float,
    rng: torch.Generator,
) -> Tensor:
    """Eq. 6: the WGAN-GP critic's loss, each term weighted by its real row's peripheral weight."""
    between = torch.lerp(real, fake, uniform(rng, len(real), 1)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    on_fake, on_real = critic(torch.cat([fake, real])).view(2, -1)
    loss: Tensor = on_fake - on_real + penalty * (slope.norm(dim=1) - 1).square()
    return (weights * loss).mean()


def generator_loss(critic_scores: Tensor) -> Tensor:
    """Eq. 3."""
    return -critic_scores.mean()


def generator_quality(last_critic_loss: Tensor) -> Tensor:
    """Eq. 7."""
    return (-last_critic_loss.detach().abs()).exp()
