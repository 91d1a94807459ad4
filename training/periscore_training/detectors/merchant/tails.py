"""Putting unlike scores on one scale: how rarely an ordinary merchant reaches them in a month."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.values import Matrix

# A tail is fitted to at least this many merchant-months, or to the upper half of too few.
MIN_CASES = 20


class Rarity(nn.Module):
    """For each column, minus the logarithm of the share of merchant-months that exceed a value.

    The highest `share` of the `peaks` are taken to fall off exponentially. Their median sets the
    pace, so that a few hidden frauds among them change little.
    """

    slope: Tensor
    offset: Tensor

    def __init__(self, peaks: Matrix, share: float, least_scale: float) -> None:
        super().__init__()
        share = min(max(share, MIN_CASES / len(peaks)), 0.5)
        start, middle = np.quantile(peaks, [1 - share, 1 - share / 2], axis=0)
        slope = 1 / np.maximum((middle - start) / math.log(2), least_scale)
        self.register_buffer("slope", torch.from_numpy(slope).float())
        self.register_buffer("offset", torch.from_numpy(-math.log(share) - start * slope).float())

    def forward(self, values: Tensor) -> Tensor:
        return values * self.slope + self.offset
