"""Random rows and random gaps, drawn on the device that holds the data."""

import torch
from torch import Tensor


def uniform(rng: torch.Generator, *shape: int) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device)


def gaussian(rng: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)


def indices(rng: torch.Generator, below: int, count: int) -> Tensor:
    return torch.randint(below, (count,), generator=rng, device=rng.device)


def draw(rows: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """`count` of the rows, with replacement."""
    return rows[indices(rng, len(rows), count)]


def thin(known: Tensor, max_rate: float, rng: torch.Generator) -> Tensor:
    """Hide more cells of a 0/1 mask, each row at its own rate between 0 and `max_rate`."""
    return known * (uniform(rng, *known.shape) >= max_rate * uniform(rng, len(known), 1))


def by_weight(weights: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """Indices drawn with replacement, each in proportion to its weight."""
    cumulative = (weights.double() + 1e-12).cumsum(0)
    return torch.searchsorted(cumulative, uniform(rng, count).double() * cumulative[-1])
