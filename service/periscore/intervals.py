"""95% intervals for shares."""

import math
from dataclasses import dataclass

from periscore.inference.manifest import Estimate

Z = 1.959964


def wilson(share: float, cases: float) -> Estimate:
    """Wilson's interval for a share of this many independent cases."""
    pull = Z * Z / cases
    centre = (share + pull / 2) / (1 + pull)
    reach = Z * math.sqrt(share * (1 - share) / cases + pull / cases / 4) / (1 + pull)
    return Estimate(value=share, low=max(centre - reach, 0.0), high=min(centre + reach, 1.0))


def gamma_quantile(mean: float, variance: float, z: float) -> float:
    """Wilson and Hilferty's approximation, at the normal quantile `z`."""
    if mean <= 0:
        return 0.0
    step = variance / (9 * mean * mean)
    return mean * max(1 - step + z * math.sqrt(step), 0.0) ** 3


def weighted_count(weights: list[float], next_weight: float) -> tuple[float, float, float]:
    """A total of rare weighted finds, with Fay and Feuer's interval, which allows for none."""
    total, variance = sum(weights), sum(weight * weight for weight in weights)
    high = gamma_quantile(total + next_weight, variance + next_weight**2, Z)
    return total, gamma_quantile(total, variance, -Z), high


@dataclass(frozen=True)
class Tally:
    """Sampled cases, with the sum of their weights and of their squared weights."""

    cases: int = 0
    weight: float = 0.0
    squares: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.cases + other.cases, self.weight + other.weight, self.squares + other.squares
        )


def weighted_share(hits: Tally, misses: Tally) -> Estimate | None:
    """Wilson's interval, for as many unweighted cases as would give the same variance."""
    if not (both := hits + misses).cases:
        return None
    share = hits.weight / both.weight
    spread = hits.squares * (1 - share) ** 2 + misses.squares * share**2
    if not spread:
        return wilson(share, both.weight**2 / both.squares)
    return wilson(share, share * (1 - share) * both.weight**2 / spread)
